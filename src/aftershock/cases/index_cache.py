"""Indexes on disk. All in them can be derived again, so a fault here costs only time."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

from aftershock.cases.formats import MAX_BYTES, load_cases
from aftershock.cases.formats.features import is_feature
from aftershock.cases.index import FORMAT, CaseIndex

KEPT = 4


def cached_index(folder: Path, key: str, build: Callable[[], CaseIndex]) -> CaseIndex:
    """`key` must change whenever the cases do. A folder keeps its few latest indexes."""
    file = _file(folder, key)
    if index := _read(file):
        return index
    index = build()
    _write(file, index)
    return index


def index_files(folder: Path, paths: Sequence[Path]) -> CaseIndex:
    """The cases in some files and folders, which are parsed only when their content is new."""

    def build() -> CaseIndex:
        imported = load_cases(paths)
        return CaseIndex.build(imported.cases, imported.notices)

    key = _content_key(paths)
    if key is None:
        return build()
    file = _file(folder, key)
    if index := _read(file):
        return index
    index = build()
    # A file may have been saved again meanwhile.
    if key == _content_key(paths):
        _write(file, index)
    return index


def _content_key(paths: Sequence[Path]) -> str | None:
    """None for what cannot be read twice, such as a pipe, or should not be read at all."""
    parts = []
    try:
        for path in paths:
            below = (each for each in path.rglob("*") if is_feature(each.name))
            for file in sorted(below) if path.is_dir() else [path]:
                if not file.is_file() or file.stat().st_size > MAX_BYTES:
                    return None
                with file.open("rb") as stream:
                    parts.append(f"{path} {file} {file_digest(stream, 'sha256').hexdigest()}")
    except OSError:
        return None
    return "\n".join(parts)


def _file(folder: Path, key: str) -> Path:
    versions = f"{FORMAT} {version('aftershock')} {version('PyStemmer')}"
    return folder / f"cases-{sha256(os.fsencode(f'{versions} {key}')).hexdigest()[:32]}.npz"


def _read(file: Path) -> CaseIndex | None:
    with suppress(OSError, BadZipFile, EOFError, KeyError, TypeError, ValueError):
        with file.open("rb") as stream:
            index = CaseIndex.load(stream)
        with suppress(OSError):
            file.touch()
        return index
    return None


def _write(file: Path, index: CaseIndex) -> None:
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            draft = Path(scratch, file.name)
            with draft.open("wb") as stream:
                index.save(stream)
            draft.replace(file)
        by_age = sorted(file.parent.glob("cases-*.npz"), key=lambda each: each.stat().st_mtime_ns)
        for old in by_age[:-KEPT]:
            old.unlink()
