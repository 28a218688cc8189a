"""Python source that can be edited by node, leaving all other bytes as they are."""

import ast
import codecs
import warnings
from itertools import accumulate

from aftershock.audit.faults.model import Splice

Located = ast.expr | ast.stmt | ast.keyword | ast.arg | ast.alias
Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse(content: bytes) -> ast.Module | None:
    """None unless it compiles, and is UTF-8, in whose bytes a node's columns are counted."""
    with warnings.catch_warnings(action="ignore"):
        try:
            content.decode()
            compile(content, "<fault>", "exec", dont_inherit=True)
            return ast.parse(content)
        except (SyntaxError, ValueError, RecursionError):
            return None


class Source:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._newline = "\r\n" if b"\r\n" in content else "\n"
        self._line_starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
        if content.startswith(codecs.BOM_UTF8):
            self._line_starts[0] = len(codecs.BOM_UTF8)

    def text(self, node: Located) -> str:
        return self._content[self._start(node) : self._end(node)].decode(errors="replace")

    def replace(self, kind: str, node: Located, text: str) -> Splice:
        return Splice(kind, self._start(node), self._end(node), text.encode())

    def swap(self, kind: str, first: Located, second: Located) -> Splice:
        between = self._content[self._end(first) : self._start(second)]
        text = self.text(second).encode() + between + self.text(first).encode()
        return Splice(kind, self._start(first), self._end(second), text)

    def delete(self, kind: str, statement: ast.stmt, *, is_alone: bool) -> Splice:
        """`is_alone` says that its block would be left empty."""
        decorators = getattr(statement, "decorator_list", ())
        line_start = self._line_starts[min(each.lineno for each in (statement, *decorators)) - 1]
        start = line_start + statement.col_offset
        end, line_end = self._end(statement), self._line_end(statement)
        shares_line = self._content[line_start:start].strip() or b";" in self._content[end:line_end]
        if is_alone or shares_line:
            return Splice(kind, start, end, b"pass")
        return Splice(kind, line_start, line_end, b"")

    def delete_lines(self, kind: str, node: Located) -> Splice:
        return Splice(kind, self._line_starts[node.lineno - 1], self._line_end(node), b"")

    def drop(self, kind: str, node: Located) -> Splice:
        """Take an entry out of a list, with the comma after it."""
        end = self._end(node)
        rest = self._content[end : self._line_end(node)]
        if rest.startswith(b","):
            end += len(rest) - len(rest[1:].lstrip(b" "))
        return Splice(kind, self._start(node), end, b"")

    def insert_after(self, kind: str, statement: ast.stmt, line: str) -> Splice:
        indent = self._content[self._line_starts[statement.lineno - 1] : self._start(statement)]
        end = self._line_end(statement)
        newline = self._newline.encode()
        return Splice(kind, end, end, newline + indent + line.encode() + newline)

    def _start(self, node: Located) -> int:
        return self._line_starts[node.lineno - 1] + node.col_offset

    def _end(self, node: Located) -> int:
        return self._line_starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)

    def _line_end(self, node: Located) -> int:
        return self._line_starts[node.end_lineno or node.lineno]
