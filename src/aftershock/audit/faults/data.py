"""Faults in a file that is not Python."""

import re
from collections.abc import Iterator
from itertools import islice
from posixpath import splitext

from aftershock.audit.faults.model import Area, Fault, Splice
from aftershock.audit.scratch import Edit

MOST_OF_A_KIND = 200


def splices_in_data(content: bytes) -> Iterator[Splice]:
    if content:
        yield Splice("empty-file", 0, len(content), b"")
    if b"\0" in content:
        middle = len(content) // 2
        yield Splice("flip-byte", middle, middle + 1, bytes([content[middle] ^ 0xFF]))
        return
    for number in _matches(rb"\d{1,18}", content):
        yield Splice("change-number", *number.span(), b"%d" % (int(number[0]) + 1))
    for word in _matches(rb"[A-Za-z]{2,}", content):
        yield Splice("change-word", *word.span(), word[0] + b"x")
    for line in _matches(rb"(?m)^[ \t]*\S.*\n", content):
        yield Splice("delete-line", *line.span(), b"")


def _matches(pattern: bytes, content: bytes) -> Iterator[re.Match[bytes]]:
    return islice(re.finditer(pattern, content), MOST_OF_A_KIND)


def _deleted(kind: str, path: str, content: bytes) -> Fault:
    return Fault(Area.DATA, kind, 1, content, Edit(path, None))


def _duplicated(kind: str, path: str, content: bytes) -> Fault:
    stem, suffix = splitext(path)
    return Fault(Area.DATA, kind, 1, None, Edit(f"{stem}_seeded{suffix}", content))


WHOLE_FILE_FAULTS = {"delete-file": _deleted, "add-file": _duplicated}
