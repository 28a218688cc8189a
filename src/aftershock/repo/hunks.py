"""A file's change as a unified diff, for people and models to read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aftershock.repo.diffs import FileChange
from aftershock.repo.edits import Edit, split_lines


class DiffLine(NamedTuple):
    # An added line has no old number, and a removed line no new one.
    old: int | None
    new: int | None
    text: str

    @property
    def sign(self) -> str:
        return "+" if self.old is None else "-" if self.new is None else " "


def hunks(change: FileChange, context: int = 3) -> list[list[DiffLine]]:
    groups: list[list[Edit]] = []
    for edit in change.edits:
        if groups and edit.old.start - groups[-1][-1].old.stop <= 2 * context:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    old, new = split_lines(change.old_content), split_lines(change.new_content)
    return [list(_lines(group, old, new, context)) for group in groups]


def _lines(
    edits: Sequence[Edit], old: Sequence[str], new: Sequence[str], context: int
) -> Iterator[DiffLine]:
    def unchanged(numbers: range, shift: int) -> Iterator[DiffLine]:
        return (DiffLine(number, number + shift, old[number - 1]) for number in numbers)

    position = max(1, edits[0].old.start - context)
    for edit in edits:
        yield from unchanged(range(position, edit.old.start), edit.new.start - edit.old.start)
        yield from (DiffLine(number, None, old[number - 1]) for number in edit.old)
        yield from (DiffLine(None, number, new[number - 1]) for number in edit.new)
        position = edit.old.stop
    end = min(position + context, len(old) + 1)
    yield from unchanged(range(position, end), edits[-1].new.stop - position)
