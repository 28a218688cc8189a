"""The two ways of seeing code run: sys.monitoring by statement, and on 3.11 by whole function."""

from __future__ import annotations

import sys
from _thread import get_ident as get_thread

from aftershock.record.memos import Flood
from aftershock.record.traces import CO_COROUTINE, CO_RESUMABLE, Code, identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType, FrameType
    from typing import Protocol

    from aftershock.record.memos import MemoWatch

    Spy = Callable[[FrameType], None]

    class Listener(Protocol):
        def enter_module(self, code: Code, frame: FrameType) -> None: ...
        def at_line(self, frame: FrameType, line: int) -> None: ...
        def leave_module(self, frame: FrameType) -> None: ...
        def catch_up(self) -> None: ...
        def constructing(self, code: Code, frame: FrameType) -> None: ...


# Switching a function's entries off and on again costs about as much as reporting this many.
PATIENCE = 16
# In a flood, a function that is called this often is taken to run beneath a memo.
FLOOD_PATIENCE = 50
# After taking the same lines this many times in a row, a function is held.
STEADY = 16
# Their frames can be put aside, and go on in a later test, with no event.
GREEN_THREADS = ("gevent", "eventlet")


class TracerUnavailable(Exception):
    pass


class Tracer:
    def __init__(self, memos: MemoWatch, listener: Listener) -> None:
        self.codes: dict[int, Code] = {}
        self.held: set[Code] = set()
        self._memos = memos
        self._listener = listener
        self._fired: list[Code] = []
        # Library functions that tell of something no audit event does.
        self._on_entry: dict[int, Spy] = {}
        self._on_return: dict[int, Spy] = {}

    def follow(self, code: Code) -> None:
        """Report this code's lines. Call it again after making the code a memo."""
        self.codes[identity(code.code)] = code

    def mute_lines(self, code: Code) -> None:
        """Report only this code's entries, until it is followed again."""

    def spy(self, code: CodeType, spy: Spy, *, on_return: bool) -> None:
        (self._on_return if on_return else self._on_entry)[identity(code)] = spy

    def drain(self) -> list[tuple[Code, int]]:
        """Hand over the lines run since the last call, and be ready to see them again."""
        raise NotImplementedError

    def unseen_lines(self, code: Code, frame: FrameType) -> int:
        """The lines that a call in progress can run without reporting them."""
        return 1 << (frame.f_lineno or 0)

    def release(self, codes: Iterable[Code]) -> None:
        """Report all lines of some held functions again."""

    def was_displaced(self) -> bool:
        """Whether something took this tracer's place, which it now takes back."""
        return False

    def stop(self) -> None:
        raise NotImplementedError

    def forget(self) -> None:
        self.codes.clear()
        self.held.clear()


class Monitor(Tracer):
    """Each line reports once and is then switched off, until the next boundary.

    Switching lines on again is most of the cost, and most functions take the same lines in test
    after test. Such a function is *held*: those lines stay off, and count for whoever enters it,
    while its other lines still report. It is looked at afresh each time its streak has grown by a
    quarter, so few tests are credited with a line that they did not run.
    """

    def __init__(self, memos: MemoWatch, listener: Listener) -> None:
        super().__init__(memos, listener)
        monitoring = sys.monitoring
        free = [tool for tool in (4, 3) if monitoring.get_tool(tool) is None]
        if not free:
            raise TracerUnavailable("other tools hold both free sys.monitoring slots")
        self._tool = free[0]
        monitoring.use_tool_id(self._tool, "aftershock")
        self._events: dict[Code, int] = {}
        self._spied: list[CodeType] = []
        self._silenced: list[Code] = []
        self._callbacks = self._make_callbacks()
        for event, callback in self._callbacks.items():
            monitoring.register_callback(self._tool, event, callback)
        # Unwinding cannot be asked for by code object.
        monitoring.set_events(self._tool, monitoring.events.PY_UNWIND)

    def follow(self, code: Code) -> None:
        super().follow(code)
        on = sys.monitoring.events
        events = on.LINE | on.PY_START | on.PY_RESUME
        if code.is_module or code.memos or code.kept:
            events |= on.PY_RETURN | (0 if code.code.co_flags & CO_COROUTINE else on.PY_YIELD)
        self._events[code] = events
        self._rearm(code)

    def mute_lines(self, code: Code) -> None:
        self._events[code] &= ~sys.monitoring.events.LINE
        self._rearm(code)

    def spy(self, code: CodeType, spy: Spy, *, on_return: bool) -> None:
        super().spy(code, spy, on_return=on_return)
        self._spied.append(code)
        on = sys.monitoring.events
        sys.monitoring.set_local_events(
            self._tool, code, on.PY_RETURN if on_return else on.PY_START
        )

    def drain(self) -> list[tuple[Code, int]]:
        drained = []
        fired, held, memos = self._fired, self.held, self._memos
        if memos.flood is not None:
            for code in memos.flood.memos:
                # Its returns were switched off too.
                code.last = 0
            memos.settle_flood(is_over=not self._is_beneath_memo(sys._getframe()))
        memos.begin_trace()
        while fired:
            code = fired.pop()
            if code.lines != code.last or not code.calls:
                code.last, code.streak, code.check_at = code.lines, 0, 0
                self._rearm(code)
            elif code.streak >= code.check_at:
                code.check_at = code.streak + code.streak // 4 if code.streak >= STEADY else 0
                self._rearm(code)
            elif code not in held:
                self._hold(code)
            # Only now, or another thread could switch a line off between two boundaries.
            lines, code.lines, code.calls = code.lines, 0, 0
            code.streak += 1
            drained.append((code, lines))
        self._wake()
        return drained

    def release(self, codes: Iterable[Code]) -> None:
        for code in self.held.intersection(codes):
            self._rearm(code)

    def stop(self) -> None:
        monitoring = sys.monitoring
        monitoring.set_events(self._tool, 0)
        for event in self._callbacks:
            monitoring.register_callback(self._tool, event, None)
        for code in (*self._spied, *(each.code for each in self.codes.values())):
            monitoring.set_local_events(self._tool, code, 0)
        monitoring.free_tool_id(self._tool)
        self._events.clear()

    def _hold(self, code: Code) -> None:
        # What goes on without being entered has to report its lines.
        if code.code.co_flags & CO_RESUMABLE or any(map(sys.modules.get, GREEN_THREADS)):
            self._rearm(code)
        else:
            self.held.add(code)
            code.on_entry = code.lines

    def _is_beneath_memo(self, frame: FrameType | None) -> bool:
        codes, followed = self.codes, self._memos.calls
        while frame is not None:
            code = codes.get(identity(frame.f_code))
            if code and (code.memos or code.kept) and frame not in followed:
                return True
            frame = frame.f_back
        return False

    def _enter_flood(self, flood: Flood, code: Code, frame: FrameType) -> bool:
        """Return whether there is more to learn from this function's entries."""
        if code.memos or code.kept:
            flood.memos.add(code)
        elif code.calls < FLOOD_PATIENCE and not self._is_beneath_memo(frame):
            return True
        flood.work.add(code)
        return False

    def _wake(self) -> None:
        """Report the entries of the functions that were called too often for that."""
        on, set_events = sys.monitoring.events, sys.monitoring.set_local_events
        while self._silenced:
            code = self._silenced.pop()
            code.calls = min(code.calls, 1)
            if code.is_silent:
                code.is_silent = False
                events = self._events[code]
                set_events(self._tool, code.code, events & ~(on.PY_START | on.PY_RESUME))
                set_events(self._tool, code.code, events)

    def _rearm(self, code: Code) -> None:
        self.held.discard(code)
        code.on_entry, code.is_silent = code.entry, False
        # restart_events() would do this for every tool, and make coverage.py pay again.
        sys.monitoring.set_local_events(self._tool, code.code, 0)
        sys.monitoring.set_local_events(self._tool, code.code, self._events[code])

    def _make_callbacks(self) -> dict[int, Callable[..., object]]:
        """Closures, because these are the hot path and locals are its cheapest names."""
        on, disable, get_frame = sys.monitoring.events, sys.monitoring.DISABLE, sys._getframe
        codes, fired, silenced, listener = self.codes, self._fired, self._silenced, self._listener
        memos, calls, log = self._memos, self._memos.calls, self._memos.log
        on_entry, on_return, wake = self._on_entry, self._on_return, self._wake
        enter_flood = self._enter_flood

        def line(raw: CodeType, number: int) -> object:
            code = codes[identity(raw)]
            if code.is_module:
                listener.at_line(get_frame(1), number)
                return None
            if not code.lines:
                fired.append(code)
                code.thread = get_thread()
            code.lines |= 1 << number
            return disable

        def start(raw: CodeType, offset: int, resumed: bool = False) -> object:
            code = codes.get(identity(raw))
            if code is None:
                on_entry[identity(raw)](get_frame(1))
                return None
            if code.is_module:
                listener.enter_module(code, get_frame(1))
                return None
            if code.is_constructor and not code.kept:
                listener.constructing(code, get_frame(1))
            if not code.lines:
                fired.append(code)
                code.thread = get_thread()
            code.lines |= 1 if resumed else code.on_entry
            code.calls += 1
            flood = memos.flood
            if flood is None and (code.memos or code.kept):
                # All that runs beneath it has to be seen entering.
                if silenced:
                    wake()
                if memos.entries < memos.flood_at:
                    memos.enter(code, get_frame(2 if resumed else 1))
                    return None
                flood = memos.flood = Flood()
                for each in fired:
                    each.calls = min(each.calls, 1)
            if calls:
                log.append(code)
            if flood is None:
                if code.calls < PATIENCE:
                    return None
            elif enter_flood(flood, code, get_frame(1)):
                return None
            code.is_silent = True
            silenced.append(code)
            return disable

        def resume(raw: CodeType, offset: int) -> object:
            return start(raw, offset, True)

        def leave(raw: CodeType, offset: int, value: object, depth: int = 1) -> object:
            code = codes.get(identity(raw))
            if code is None:
                if spy := on_return.get(identity(raw)):
                    spy(get_frame(depth))
            elif code.is_module:
                listener.leave_module(get_frame(depth))
            elif code.memos or code.kept:
                if calls:
                    memos.leave(get_frame(depth))
                # A call from before the flood still has to be seen returning.
                if memos.flood and code in memos.flood.memos and not memos.is_running(code):
                    return disable
            return None

        def unwind(raw: CodeType, offset: int, error: object) -> None:
            if identity(raw) in codes or identity(raw) in on_return:
                leave(raw, offset, error, 2)

        return {
            on.LINE: line,
            on.PY_START: start,
            on.PY_RESUME: resume,
            on.PY_RETURN: leave,
            on.PY_YIELD: leave,
            on.PY_UNWIND: unwind,
        }


class Profiler(Tracer):
    def __init__(self, memos: MemoWatch, listener: Listener) -> None:
        super().__init__(memos, listener)
        if sys.getprofile() is not None:
            raise TracerUnavailable("a profiler is running")
        self._all_lines: dict[Code, int] = {}
        self._hook = self._make_hook()
        self._install(self._hook)

    def was_displaced(self) -> bool:
        displaced = sys.getprofile() is not self._hook
        if displaced:
            self._install(self._hook)
        return displaced

    def drain(self) -> list[tuple[Code, int]]:
        drained = []
        while self._fired:
            code = self._fired.pop()
            lines, code.lines = code.lines, 0
            drained.append((code, lines | self._body_of(code)))
        return drained

    def unseen_lines(self, code: Code, frame: FrameType) -> int:
        return self._body_of(code)

    def _body_of(self, code: Code) -> int:
        if code not in self._all_lines:
            self._all_lines[code] = code.all_lines() & ~code.entry
        return self._all_lines[code]

    def stop(self) -> None:
        self._install(None)

    @staticmethod
    def _install(hook: Callable[[FrameType, str, object], None] | None) -> None:
        import threading

        threading.setprofile(hook)
        sys.setprofile(hook)

    def _make_hook(self) -> Callable[[FrameType, str, object], None]:
        codes, fired, listener = self.codes, self._fired, self._listener
        memos, calls, log = self._memos, self._memos.calls, self._memos.log
        on_entry, on_return = self._on_entry, self._on_return

        def enter(code: Code, frame: FrameType) -> None:
            listener.catch_up()
            if code.is_module:
                listener.enter_module(code, frame)
                return
            if code.is_constructor and not code.kept:
                listener.constructing(code, frame)
            if not code.lines:
                fired.append(code)
                code.thread = get_thread()
            # The argument of the RESUME instruction is 0 only at the start of a function.
            code.lines |= 1 if code.code.co_code[frame.f_lasti + 1] else code.entry
            if code.memos or code.kept:
                memos.enter(code, frame)
            elif calls:
                log.append(code)

        def hook(frame: FrameType, event: str, argument: object) -> None:
            if event == "call":
                key = identity(frame.f_code)
                if key in codes:
                    enter(codes[key], frame)
                elif key in on_entry:
                    on_entry[key](frame)
            elif event == "return":
                key = identity(frame.f_code)
                if key in on_return:
                    on_return[key](frame)
                elif frame in calls:
                    memos.leave(frame)
                elif key in codes and codes[key].is_module:
                    listener.leave_module(frame)

        return hook


def start_tracer(memos: MemoWatch, listener: Listener) -> Tracer:
    return Monitor(memos, listener) if sys.version_info >= (3, 12) else Profiler(memos, listener)
