"""Do a piece of preparation again only when what it was made from has changed."""

import shutil
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path


def digest(*inputs: object) -> str:
    return sha256(repr(inputs).encode()).hexdigest()[:10]


def keep_current(stamp: Path, version: str, make: Callable[[], object]) -> None:
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != version:
        stamp.unlink(missing_ok=True)
        make()
        write(stamp, version)


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
