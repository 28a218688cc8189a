"""Charge all that the project's code does to the trace of whoever it is done for."""

from __future__ import annotations

import _thread
import marshal
import os
import sys

from aftershock import facts
from aftershock.record.memos import MemoWatch
from aftershock.record.observer import Observer
from aftershock.record.places import THIRD_PARTY
from aftershock.record.tracers import start_tracer
from aftershock.record.traces import CO_NEWLOCALS, Code, Trace, identity, nested_code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator
    from types import CodeType, FrameType

    from aftershock.outline.layout import Layout
    from aftershock.outline.model import Memo
    from aftershock.record.places import Places

CHILDREN_VARIABLE = "AFTERSHOCK_CHILDREN"


class Recorder:
    """Without `layout_of`, as in a child process, everything goes into one trace."""

    def __init__(
        self, places: Places, children: str, layout_of: Callable[[str], Layout] | None = None
    ) -> None:
        self.places = places
        self.children = children
        self.traces: list[Trace] = []
        self.layouts: dict[str, Layout] = {}
        self.module_names: dict[str, str] = {}
        self.attempted: set[str] = set()
        self.failure: Exception | None = None
        # The thread, if any, that is doing our own work, on which no test depends.
        self.busy = 0
        self._layout_of = layout_of
        self._shared: dict[tuple[str, str, int], Trace] = {}
        self._stack = [self.shared(facts.SESSION)]
        self._latest = self._stack[0]
        # Children that tests started, for as long as they live.
        self._children: dict[str, Callable[[], bool]] = {}
        self._modules: list[tuple[FrameType, str, Trace]] = []
        self._thread = _thread.get_ident()
        self._memos = MemoWatch(self.current)
        self.tracer = start_tracer(self._memos, self)
        self._observer = Observer(self)
        self._observer.start()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._become_child)

    def stop(self) -> None:
        try:
            self._flush()
            self._memos.finish_test()
            self._memos.forget()
        finally:
            self._observer.stop()
            self.tracer.stop()
        for trace in self.traces:
            trace.settle()

    def forget(self) -> None:
        """The audit hook keeps a recorder alive, and pytest's last collections would walk it."""
        for each in (self.traces, self._shared, self.layouts):
            each.clear()
        self.tracer.forget()

    def fail(self, error: Exception) -> None:
        """A bug of ours must not fail a test. Nor may what was recorded be trusted after it."""
        if isinstance(error, RecursionError):
            self.current().facts.add(facts.OPAQUE)
        else:
            self.failure = self.failure or error

    # Traces.

    def current(self) -> Trace:
        return self._stack[-1]

    def is_beneath_memo(self) -> bool:
        return bool(self._memos.calls or self._memos.flood)

    def new_trace(self, kind: str, name: str = "", unit: int = -1) -> Trace:
        trace = Trace(kind, name, unit)
        self.traces.append(trace)
        return trace

    def shared(self, kind: str, name: str = "", unit: int = -1) -> Trace:
        key = (kind, name, unit)
        if key not in self._shared:
            self._shared[key] = self.new_trace(kind, name, unit)
        return self._shared[key]

    def push(self, trace: Trace) -> None:
        self._flush()
        self._stack.append(trace)
        if self._children and trace.kind == facts.TEST:
            self._children = {fact: runs for fact, runs in self._children.items() if runs()}
            trace.facts.update(self._children)

    def pop(self, trace: Trace) -> None:
        if trace.kind == facts.TEST:
            self._sample_threads()
        self._flush()
        if trace in self._stack:
            del self._stack[len(self._stack) - 1 - self._stack[::-1].index(trace) :]
        if trace.kind == facts.TEST:
            self._latest = trace
            self._memos.finish_test()
            trace.settle()

    def note(self, fact: str, keepers: Collection[str] = ()) -> None:
        """`keepers` are the packages that may keep the result, and serve later tests from it."""
        self.catch_up()
        trace, keepers = self.current(), keepers if self._layout_of else ()
        # What a framework imports as it starts matters to the tests that use it, not to all.
        is_start_up = trace.kind == facts.SESSION and fact.startswith(
            (facts.IMPORTED, facts.LOADED)
        )
        if not (keepers and is_start_up):
            trace.facts.add(fact)
        self._memos.note(fact)
        for package in keepers:
            self.shared(facts.OUTSIDE, package).facts.add(fact)

    def note_child(self, process_id: int, is_running: Callable[[], bool]) -> None:
        """One that outlives its test, as a pool's worker does, may serve the later ones."""
        self.note(fact := f"{facts.CHILD}{process_id}")
        if self.current().kind == facts.TEST:
            self._children[fact] = is_running

    def _flush(self) -> None:
        try:
            self._charge(self.current())
        except Exception as error:
            self.fail(error)

    def _charge(self, trace: Trace) -> None:
        if self.tracer.was_displaced():
            trace.facts.add(facts.OPAQUE)
        # While another thread runs, an import cannot be told from the test that it interrupts.
        outer = None
        if trace.kind == facts.IMPORT and _thread._count():
            around = (
                each for each in self._stack[::-1] if each.kind in (facts.TEST, facts.FIXTURE)
            )
            outer = next(around, None)
        is_between = trace.kind == facts.SESSION
        for code, lines in self.tracer.drain():
            # Between tests, another thread is still at work for the last one.
            payer = self._latest if is_between and code.thread != self._thread else trace
            before = payer.lines.get(code.path, 0)
            if lines & code.entry:
                code.first_caller = code.first_caller or payer
                code.last_caller = payer
            elif not before & code.entry:
                # A generator or thread that began elsewhere goes on from what it did there.
                lines |= code.all_lines()
                callers = filter(None, (code.first_caller, code.last_caller))
                # What a test left running in a thread is not the work of a fixture's teardown.
                is_leftover = payer.is_ending and code.thread != self._thread
                payer.uses.update(c for c in callers if not (is_leftover and c.kind == facts.TEST))
            code.ever |= lines
            payer.lines[code.path] = before | lines
            if outer is not None:
                outer.add_lines(code.path, lines)
        if self.tracer.held and _thread._count():
            self.tracer.release(code for _, code in self._in_other_threads())

    def _sample_threads(self) -> None:
        """A thread may have moved with no event, and come back to where it was waiting before."""
        for frame, code in self._in_other_threads() if _thread._count() else ():
            self.current().add_lines(code.path, self.tracer.unseen_lines(code, frame))

    def _in_other_threads(self) -> Iterator[tuple[FrameType, Code]]:
        for thread, top in sys._current_frames().items():
            frame: FrameType | None = None if thread == self._thread else top
            while frame is not None:
                if code := self._code_of(frame):
                    yield frame, code
                frame = frame.f_back

    # Code to follow.

    def _code_of(self, frame: FrameType) -> Code | None:
        return self.tracer.codes.get(identity(frame.f_code))

    def follow_module(self, raw: CodeType, path: str) -> None:
        if identity(raw) in self.tracer.codes:
            return
        code = Code(raw, path)
        code.is_module = self._layout_of is not None
        self.tracer.follow(code)
        if code.is_long and not code.is_module:
            code.entry = code.all_lines()
            self.tracer.mute_lines(code)
        # Class bodies are left out: their lines would pass for calls of the methods they define.
        functions: list[CodeType] = []
        bodies = [raw]
        while bodies:
            for each in bodies.pop().co_consts:
                if type(each) is type(raw):
                    is_function = each.co_flags & CO_NEWLOCALS and "<generic" not in each.co_name
                    (functions if is_function else bodies).append(each)
        self.follow_functions(functions, path)

    def follow_functions(self, roots: Iterable[CodeType], path: str) -> None:
        layout = self._layout(path)
        memos: dict[int, list[Memo]] = {}
        for memo in layout.memos if layout else ():
            memos.setdefault(memo.line, []).append(memo)
        for raw in nested_code(roots):
            if identity(raw) in self.tracer.codes or raw.co_name == "__annotate__":
                continue
            code = Code(raw, path)
            if raw.co_firstlineno in memos and not raw.co_name.startswith("<"):
                code.memos = [memo for memo in memos[raw.co_firstlineno] if memo.holder]
                if len(code.memos) < len(memos[raw.co_firstlineno]):
                    self._keep_beneath(code, facts.MEMO)
            self.tracer.follow(code)

    def mark_cached(self, raw: object) -> None:
        if code := self.tracer.codes.get(identity(raw)):
            self._keep_beneath(code, facts.CACHE)
            self._flush()
            self.tracer.follow(code)

    def constructing(self, code: Code, frame: FrameType) -> None:
        """A library that builds one of the project's objects may keep it for later tests."""
        caller = frame.f_back
        if (
            caller
            and self._layout_of
            and self.places.of_code(caller.f_code.co_filename)[0] == THIRD_PARTY
        ):
            self._keep_beneath(code, facts.MEMO)
            self.tracer.follow(code)

    def _keep_beneath(self, code: Code, kind: str) -> None:
        layout = self.layouts.get(code.path)
        unit = layout.definition_at(code.code.co_firstlineno) if layout else -1
        if unit >= 0 and (trace := self.shared(kind, code.path, unit)) not in code.kept:
            code.kept += (trace,)

    def _layout(self, path: str) -> Layout | None:
        if self._layout_of is not None and path not in self.layouts:
            self.busy = _thread.get_ident()
            try:
                self.layouts[path] = self._layout_of(path)
            finally:
                self.busy = 0
        return self.layouts.get(path)

    # Imports: each module-level statement has a trace of its own.

    def enter_module(self, code: Code, frame: FrameType) -> None:
        name = frame.f_globals.get("__name__")
        if type(name) is str and frame.f_globals.get("__spec__") is not None:
            self.module_names[name] = code.path
        if code.is_long:
            # An earlier run of it may have muted its lines.
            self.tracer.follow(code)
        # Run by a script runner or from another thread, its work may serve the test itself.
        if name == "__main__" or not self._layout_of or _thread.get_ident() != self._thread:
            self.note(facts.LOADED + code.path)
            self.current().add_lines(code.path, code.all_lines() if name == "__main__" else 0)
            if name != "__main__":
                self.shared(facts.IMPORT, code.path).uses.add(self.current())
            return
        trace = self.shared(facts.IMPORT, code.path)
        self._modules.append((frame, code.path, trace))
        self.push(trace)

    def at_line(self, frame: FrameType, line: int) -> None:
        if self._modules and self._modules[-1][0] is frame and self._layout_of:
            _, path, trace = self._modules[-1]
            layout = self.layouts[path]
            unit = layout.statement_at(line)
            if unit != trace.unit and self.current() is trace:
                self._flush()
                trace = self._stack[-1] = self._after(trace, unit)
                self._modules[-1] = (frame, path, trace)
                if unit == layout.last and (code := self._code_of(frame)) and code.is_long:
                    self.tracer.mute_lines(code)

    def _after(self, trace: Trace, unit: int) -> Trace:
        """Most statements run none of the project's code, and can pass their trace on."""
        key = (trace.kind, trace.name, unit)
        if trace.unit < 0 or key in self._shared or not trace.is_empty() or self._is_rerun(trace):
            return self.shared(*key)
        self._shared[key] = self._shared.pop((trace.kind, trace.name, trace.unit))
        trace.unit = unit
        return trace

    def _is_rerun(self, trace: Trace) -> bool:
        """Whether an outer import of the same module is in this statement too."""
        return self._stack.count(trace) > 1

    def catch_up(self) -> None:
        """Find the statement being run, for a tracer that reports no lines."""
        if self._modules:
            frame = self._modules[-1][0]
            self.at_line(frame, frame.f_lineno)

    def leave_module(self, frame: FrameType) -> None:
        if self._modules and self._modules[-1][0] is frame:
            self.pop(self._modules.pop()[2])

    # Being a child.

    def _become_child(self) -> None:
        self._layout_of = None
        self._modules.clear()
        self._thread = _thread.get_ident()

    def report_as_child(self) -> None:
        self._flush()
        trace = self.current()
        trace.settle()
        loaded = {
            code.path for code in self.tracer.codes.values() if code.code.co_name == "<module>"
        }
        loaded = {path for path in loaded if path not in self.layouts}
        found = trace.facts | {facts.LOADED + path for path in loaded}
        attempted = self.attempted | {name.partition(".")[0] for name in list(sys.modules)}
        if self.failure is None:
            try:
                # A process id may be used again, so reports are appended.
                with open(os.path.join(self.children, str(os.getpid())), "ab") as report:
                    report.write(marshal.dumps((trace.lines, found, attempted)))
            except OSError:
                # The parent has gone. If not, it finds no report and trusts nothing.
                return
