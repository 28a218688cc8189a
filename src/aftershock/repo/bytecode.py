"""Keep Python from running an old version of a file that Aftershock takes for the new one."""

import glob
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def remove_stale_bytecode(root: Path, paths: Iterable[str]) -> None:
    """Bytecode is checked by size and whole seconds, so it survives a quick same-size edit."""
    for source in (root / path for path in paths if path.endswith(".py")):
        with suppress(OSError):
            written = source.stat().st_mtime
            for cached in source.parent.glob(f"__pycache__/{glob.escape(source.stem)}.*.pyc"):
                if int(written) <= cached.stat().st_mtime <= written:
                    cached.unlink()
