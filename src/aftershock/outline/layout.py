"""The little of an outline that the recorder needs, small because it lives as long as a run."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

from aftershock.outline.model import DOC, HINTS, Memo, Outline


class Layout(NamedTuple):
    # From each of these lines on, the module-level unit and the innermost import-time unit.
    starts: Sequence[int]
    statements: Sequence[int]
    definitions: Sequence[int]
    memos: Sequence[Memo]
    # The statement after which no other can begin, if there is one.
    last: int

    @classmethod
    def of(cls, outline: Outline) -> "Layout":
        last = max((unit.end for unit in outline.units), default=0)
        statements, definitions = [-1] * (last + 2), [-1] * (last + 2)
        for index in outline.import_time:
            unit = outline.units[index]
            if unit.kind not in (DOC, HINTS):
                for line in range(unit.start, unit.end + 1):
                    # Of the statements that share a line, the first stands for all.
                    if definitions[line] == unit.parent:
                        definitions[line] = index
                        statements[line] = statements[line] if unit.owner else index
        starts = [n for n, index in enumerate(definitions) if not n or index != definitions[n - 1]]
        final = max(statements)
        is_last = final >= 0 and outline.units[final].parent < 0
        return cls(
            starts,
            [statements[n] for n in starts],
            [definitions[n] for n in starts],
            outline.memos,
            final if is_last else -1,
        )

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Layout":
        layout = cls._make(fields)
        return layout._replace(memos=list(map(Memo._make, fields[3])))

    def statement_at(self, line: int) -> int:
        return self.statements[bisect_right(self.starts, line) - 1]

    def definition_at(self, line: int) -> int:
        return self.definitions[bisect_right(self.starts, line) - 1]
