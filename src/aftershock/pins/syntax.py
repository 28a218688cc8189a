"""Declarations, as tree-sitter finds them."""

from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from aftershock.pins.grammars import Grammar
from aftershock.pins.model import Span
from aftershock.pins.symbols import Symbol, SymbolKind, name_parts, nest

# What belongs to a declaration although the grammar puts it around it, or before it.
WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "template_declaration", "ambient_declaration"}
)
PREFIXES = frozenset({"attribute_item", "decorator"})
# Between a prefix and its declaration. Each step back through a run of them takes longer.
MAX_COMMENTS = 100
KINDS = {kind.value: kind for kind in SymbolKind}


def parse_symbols(grammar: Grammar, content: bytes) -> list[Symbol]:
    language, query = _load(grammar)
    tree = Parser(language).parse(content)
    found: dict[int, tuple[int, int, Symbol]] = {}
    function = range(0)
    for _, captures in QueryCursor(query).matches(tree.root_node):
        # Most matches are local variables, so those are dropped before any work is spent on them.
        if "value" in captures and captures["value"][0].start_byte in function:
            continue
        names = captures.pop("owner", []) + captures.pop("name")
        [(kind, [node])] = captures.items()
        if kind == "function" and node.start_byte not in function:
            function = range(node.start_byte, node.end_byte)
        # A constant that holds a function or a class matches as both.
        if kind == "value" and names[-1].id in found:
            continue
        parts = tuple(part for name in names for part in name_parts(_text(name, content)))
        row, column = node.end_point
        lines = Span(_first_node(node).start_point[0] + 1, row + (column > 0))
        found[names[-1].id] = (node.start_byte, node.end_byte, Symbol(parts, KINDS[kind], lines))
    return nest(found.values())


@cache
def _load(grammar: Grammar) -> tuple[Language, Query]:
    language = Language(getattr(import_module(grammar.module), grammar.loader)())
    return language, Query(language, grammar.query)


def _text(name: Node, content: bytes) -> str:
    # C hides a name beneath its pointers, parameters and initial value.
    while name.type.endswith("declarator") and name.named_child_count:
        name = name.child_by_field_name("declarator") or name.named_children[-1]
    return content[name.start_byte : name.end_byte].decode(errors="replace")


def _first_node(node: Node) -> Node:
    while (parent := node.parent) is not None and parent.type in WRAPPERS:
        node = parent
    before = node.prev_named_sibling
    comments = 0
    while before is not None and (before.type in PREFIXES or before.is_extra):
        if not before.is_extra:
            node = before
        elif (comments := comments + 1) > MAX_COMMENTS:
            break
        before = before.prev_named_sibling
    return node
