"""Imported coverage data: the lines of one commit that each test ran."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from aftershock.baseline.model import LINES, SUMMARY, decode, decode_lines, encode, encode_lines

# The number, beside those of the tests, of all that ran outside a test's own call.
SHARED = -1


class Contents(NamedTuple):
    commit: str
    tests: Sequence[str]
    # The files that were measured, whether any of them ran or not.
    files: Sequence[str]
    # Whether a line is credited to every test that ran it, and not only to the first.
    is_exhaustive: bool


class Coverage:
    def __init__(self, parts: Mapping[str, bytes]) -> None:
        self.parts = parts

    @classmethod
    def of(cls, contents: Contents, rows: Mapping[str, Mapping[int, Sequence[int]]]) -> "Coverage":
        """`rows` has, by file, each distinct bitmap of lines and the tests that ran just those."""
        lines = {LINES + path: encode_lines(each) for path, each in rows.items() if each}
        return cls({SUMMARY: encode(contents), **lines})

    @cached_property
    def contents(self) -> Contents:
        return Contents._make(decode(self.parts, SUMMARY))

    def lines(self, path: str) -> list[tuple[int, list[int]]]:
        return decode_lines(self.parts, path)
