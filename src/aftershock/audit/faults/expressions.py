"""Faults in an expression."""

import ast
import copy
from collections.abc import Iterator
from typing import Any

from aftershock.audit.faults.model import Splice
from aftershock.audit.faults.source import Source

OPPOSITES: dict[type[ast.AST], Any] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.BitOr: ast.BitAnd,
    ast.BitAnd: ast.BitOr,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.GtE,
    ast.LtE: ast.Gt,
    ast.Gt: ast.LtE,
    ast.GtE: ast.Lt,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}


def in_expression(source: Source, node: ast.AST, value_kind: str) -> Iterator[Splice]:
    """`value_kind` is what to call the change of a literal here."""
    match node:
        case ast.JoinedStr():
            # Before Python 3.12, the positions of its parts are wrong.
            yield source.replace(value_kind, node, f"('x' + {source.text(node)})")
            return
        case ast.Constant():
            yield source.replace(value_kind, node, repr(_other_value(node.value)))
        case ast.BinOp() | ast.BoolOp() if type(node.op) in OPPOSITES:
            swapped = copy.copy(node)
            swapped.op = OPPOSITES[type(node.op)]()
            yield source.replace("swap-operator", node, f"({ast.unparse(swapped)})")
        case ast.Compare(ops=[operator]):
            opposite = ast.Compare(node.left, [OPPOSITES[type(operator)]()], node.comparators)
            yield source.replace("swap-operator", node, ast.unparse(opposite))
        case ast.List() | ast.Set() | ast.Tuple() if len(node.elts) > 1:
            yield from (source.drop("remove-element", each) for each in node.elts)
        case ast.Call():
            yield from (source.drop("remove-argument", each) for each in node.keywords)
    for child in ast.iter_child_nodes(node):
        yield from in_expression(source, child, value_kind)


def _other_value(value: object) -> object:
    # A string only ever grows: an empty one could turn a path into its parent folder.
    match value:
        case bool():
            return not value
        case int() | float() | complex():
            return value + 1
        case str():
            return value + "x"
        case bytes():
            return value + b"x"
    return True
