"""Which statements differ between two versions of a module, by the standard library alone."""

import ast
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

Block = ast.stmt | ast.ExceptHandler | ast.match_case


class Statement(NamedTuple):
    # Its text without layout or inner statements, after the definitions and blocks around it.
    key: str
    lines: frozenset[int]


def changed_lines(old: bytes, new: bytes) -> tuple[set[int], set[int]]:
    """The lines of the statements that went, and of those that came."""
    before, after = list(_statements(old)), list(_statements(new))
    old_keys, new_keys = ([each.key for each in side] for side in (before, after))
    gone: set[int] = set()
    come: set[int] = set()
    for kind, i, j, k, m in SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes():
        if kind != "equal":
            gone.update(*(each.lines for each in before[i:j]))
            come.update(*(each.lines for each in after[k:m]))
    return gone, come


def _statements(source: bytes) -> Iterator[Statement]:
    try:
        body = ast.parse(source).body
    except SyntaxError:
        return
    pending: list[tuple[str, Block]] = [("", node) for node in reversed(body)]
    while pending:
        place, node = pending.pop()
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue
        inner: list[tuple[str, Block]] = []
        for field, value in list(ast.iter_fields(node)):
            if isinstance(value, list) and value and isinstance(value[0], Block):
                inner += [(f"{place}{getattr(node, 'name', '')}.{field}/", e) for e in value]
                setattr(node, field, [])
        lines = frozenset(each.lineno for each in ast.walk(node) if hasattr(each, "lineno"))
        yield Statement(place + ast.dump(node), lines)
        pending += reversed(inner)
