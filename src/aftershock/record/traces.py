"""What the recorder keeps while tests run."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from types import CodeType

    from aftershock.outline.model import Memo

    Work = set["Code | Spill | str"]

# id() raises an audit event, and hash() of a code object reads all of it.
identity = object.__hash__

CO_NEWLOCALS = 0x2
CO_COROUTINE = 0x80
# Generators, coroutines and async generators.
CO_RESUMABLE = 0x20 | CO_COROUTINE | 0x200
# Before 3.14, each line event searches the code's whole table of lines. This many bytes of that
# are about a thousand lines of data.
LONG_LINE_TABLE = 20_000


class Code:
    """One code object of the project. Sets of lines are bitmaps."""

    __slots__ = (
        "calls",
        "check_at",
        "code",
        "entry",
        "ever",
        "first_caller",
        "is_constructor",
        "is_long",
        "is_module",
        "is_silent",
        "kept",
        "last",
        "last_caller",
        "lines",
        "memos",
        "on_entry",
        "path",
        "streak",
        "thread",
    )

    def __init__(self, code: CodeType, path: str) -> None:
        self.code = code
        self.path = path
        self.entry = 1 << code.co_firstlineno
        # Lines run since the last boundary, and ever. Bit 0 says only that the code ran.
        self.lines = 0
        self.ever = 0
        # The thread in which it first ran since the last boundary.
        self.thread = 0
        self.is_module = False
        self.is_constructor = code.co_name in ("__init__", "__post_init__")
        self.is_long = len(code.co_linetable) > LONG_LINE_TABLE
        # Entries since the last boundary, and whether there were so many that they go unreported.
        self.calls = 0
        self.is_silent = False
        # The lines that an entry stands for; see Monitor.
        self.on_entry = self.entry
        # The lines of its latest boundary, how many in a row had the same, and when to look again.
        self.last = 0
        self.streak = 0
        self.check_at = 0
        self.memos: Sequence[Memo] = ()
        # The trace that takes what runs beneath this function, if a global or a cache keeps it.
        self.kept: tuple[Trace, ...] = ()
        self.first_caller: Trace | None = None
        self.last_caller: Trace | None = None

    def all_lines(self) -> int:
        lines = self.entry
        for line in {line for _, _, line in self.code.co_lines() if line}:
            lines |= 1 << line
        return lines


class Spill:
    """The work that may have filled an attribute of one name, on any object; see Flood."""

    __slots__ = ("work",)

    def __init__(self) -> None:
        self.work: Work = set()


class Trace:
    """All that one test, fixture or import-time statement did."""

    __slots__ = ("facts", "inherited", "is_ending", "kind", "lines", "name", "unit", "uses")

    def __init__(self, kind: str, name: str = "", unit: int = -1) -> None:
        self.kind = kind
        self.name = name
        self.unit = unit
        # Whether it is a fixture's, whose teardown has begun.
        self.is_ending = False
        self.lines: dict[str, int] = {}
        self.facts: set[str] = set()
        self.uses: set[Trace] = set()
        # Functions and facts of work that was done elsewhere, or beneath a memo.
        self.inherited: Work = set()

    def is_empty(self) -> bool:
        return not (self.lines or self.facts or self.uses or self.inherited)

    def settle(self) -> None:
        spilt = (each.work for each in self.inherited if isinstance(each, Spill))
        for work in self.inherited.union(*spilt):
            if isinstance(work, str):
                self.facts.add(work)
            elif isinstance(work, Code):
                self.add_lines(work.path, work.ever | work.entry)
        self.inherited = set()

    def add_lines(self, path: str, lines: int) -> None:
        self.lines[path] = self.lines.get(path, 0) | lines


def nested_code(roots: Iterable[CodeType]) -> Iterator[CodeType]:
    pending = list(roots)
    while pending:
        code = pending.pop()
        yield code
        pending += (each for each in code.co_consts if type(each) is type(code))
