"""Which lines differ between two texts, for any number of pairs in one run of git."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from aftershock.errors import UserError
from aftershock.repo.repository import start_git

HEADER = re.compile(rb"^(?:diff --git a/a/(\d+) |@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.M)


class Edit(NamedTuple):
    """Line numbers, from 1. An empty range starts at the line that follows the gap."""

    old: range
    new: range


def find_edits(pairs: Sequence[tuple[bytes, bytes]]) -> list[list[Edit]]:
    """Git compares copies outside any repository, where no setting or attribute applies."""
    found: list[list[Edit]] = [[] for _ in pairs]
    differing = {}
    for number, (old, new) in enumerate(pairs):
        if old == new:
            continue
        if old and new:
            differing[number] = (old, new)
        else:
            found[number].append(Edit(_every_line(old), _every_line(new)))
    edits: list[Edit] = []
    for header in HEADER.finditer(_compare(differing) if differing else b""):
        if header[1]:
            edits = found[int(header[1])]
        else:
            edits.append(Edit(_lines(header[2], header[3]), _lines(header[4], header[5])))
    return found


def split_lines(content: bytes) -> list[str]:
    """Numbered as git and editors number them, which `str.splitlines` does not."""
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if content else []


def _compare(pairs: dict[int, tuple[bytes, bytes]]) -> bytes:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {
        "GIT_DIR": os.devnull,
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
    }
    settings = ["-c", f"core.attributesFile={os.devnull}"]
    options = ["--no-index", "--text", "--no-renames", "--unified=0"]
    with tempfile.TemporaryDirectory(prefix="aftershock-") as scratch:
        for side, name in enumerate("ab"):
            (folder := Path(scratch, name)).mkdir()
            for number, pair in pairs.items():
                (folder / str(number)).write_bytes(pair[side])
        done = start_git(Path(scratch), [*settings, "diff", *options, "a", "b"], environment)
    if done.returncode != 1 or not done.stdout:
        raise UserError("git diff failed", output=done.stderr.decode(errors="replace").splitlines())
    return done.stdout


def _every_line(content: bytes) -> range:
    return range(1, content.removesuffix(b"\n").count(b"\n") + 2 if content else 1)


def _lines(start: bytes, count: bytes | None) -> range:
    length = 1 if count is None else int(count)
    first = int(start) + (length == 0)
    return range(first, first + length)
