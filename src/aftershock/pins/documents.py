"""YAML as text with line numbers, so that 007, `no` and 1234e56 stay what was typed."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from aftershock.errors import UserError

MAX_BYTES = 20_000_000
MAX_DEPTH = 20
YAML_ADVICE = "Indent with plain spaces, and put quotes around a value that starts with * or #"
NOTHING = ("", "~", "null")


class Mistake(UserError):
    """Something wrong on a line of a YAML file."""

    def __init__(self, line: int, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.line = line


def line_of(node: Node) -> int:
    return _line_at(node.start_mark)


def read(file: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(limit + 1)
    except OSError as error:
        raise UserError(f"cannot read {file}: {error.strerror}") from None
    if len(content) > limit:
        raise UserError(f"{file} is over the limit of {limit // 10**6} MB")
    return content


def parse(content: bytes) -> Node | None:
    try:
        depth = 0
        # The composer recurses, in C.
        for event in yaml.parse(content, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise Mistake(_line_at(event.start_mark), f"it is nested over {MAX_DEPTH} deep")
        node: Node | None = yaml.compose(content, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        line = _line_at(error.problem_mark)
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise Mistake(line, f"it is not valid YAML ({problem}). {YAML_ADVICE}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise Mistake(line, f"it is not plain UTF-8 text ({error.reason})") from None
    return node


def fields(node: Node, known: Collection[str], aliases: Mapping[str, str]) -> dict[str, Node]:
    if not isinstance(node, MappingNode):
        raise Mistake(line_of(node), f"expected keys such as `{next(iter(known))}:` here")
    found = {}
    for key, value in node.value:
        name = text(key).lower()
        name = aliases.get(name, name)
        if name not in known:
            close = get_close_matches(name, known, n=1)
            hint = f"Did you mean `{close[0]}`" if close else f"The keys are {', '.join(known)}"
            raise Mistake(line_of(key), f"`{text(key)}` is no key here. {hint}")
        if name in found:
            raise Mistake(line_of(key), f"`{name}` is given twice. Start each entry with a dash")
        found[name] = value
    return found


def entries(root: Node | None, key: str, *others: str) -> dict[str, list[Node]]:
    """The lists of a file, which may leave out the first key and be a bare list."""
    if root is None or _is_nothing(root):
        return {}
    lists = {key: root} if isinstance(root, SequenceNode) else fields(root, (key, *others), {})
    for name, node in lists.items():
        if not isinstance(node, SequenceNode) and not _is_nothing(node):
            raise Mistake(line_of(node), f"`{name}` must be a list, with a dash before each entry")
    return {name: items(node) for name, node in lists.items()}


def items(node: Node | None) -> list[Node]:
    if node is None or _is_nothing(node):
        return []
    return list(node.value) if isinstance(node, SequenceNode) else [node]


def text(node: Node | None) -> str:
    if node is None or _is_nothing(node):
        return ""
    if not isinstance(node, ScalarNode):
        raise Mistake(line_of(node), "expected one value here. Put quotes around it if it is one")
    return str(node.value).strip()


def texts(node: Node | None) -> list[str]:
    return [value for item in items(node) if (value := text(item))]


def words(node: Node | None) -> list[str]:
    """A list, or one line with commas. Those within a pytest id's brackets stay."""
    if isinstance(node, ScalarNode) and "[" not in node.value:
        return [word for each in text(node).split(",") if (word := each.strip())]
    return texts(node)


def dump(document: object) -> str:
    return yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None)


def _line_at(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1


def _is_nothing(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style and node.value in NOTHING
