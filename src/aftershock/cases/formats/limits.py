"""How large a file may be, and how far it may grow as it is read."""

from aftershock.errors import UserError

MEGABYTE = 1_000_000
MAX_BYTES = 200 * MEGABYTE
MAX_CASES = 1_000_000
MAX_DEPTH = 50

GROWTH = 100
ALWAYS_ALLOWED = 50 * MEGABYTE
NEVER_ALLOWED = 1000 * MEGABYTE
# About what a cell, a step or a list item takes, beside its text.
ITEM_BYTES = 32

SPLIT_IT = "Split it into several files."


def check_size(name: str, content: bytes) -> None:
    if len(content) > MAX_BYTES:
        raise UserError(f"{name} is over the limit of {MAX_BYTES // MEGABYTE} MB", SPLIT_IT)


def check_count(name: str, cases: int) -> None:
    if cases > MAX_CASES:
        raise UserError(f"{name} is over the limit of {MAX_CASES:,} cases", SPLIT_IT)


def check_depth(place: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise UserError(f"{place}: the nesting is over the limit of {MAX_DEPTH} levels")


class Budget:
    """Compression, aliases and outlines let a small file stand for a vast one."""

    def __init__(self, name: str, size: int) -> None:
        self._name = name
        self._limit = min(max(GROWTH * size, ALWAYS_ALLOWED), NEVER_ALLOWED)
        self._spent = 0

    def spend(self, size: int, cause: str) -> None:
        self._spent += size
        if self._spent > self._limit:
            limit = f"{self._limit // MEGABYTE:,} MB"
            raise UserError(f"{self._name} grows past its limit of {limit} {cause}")
