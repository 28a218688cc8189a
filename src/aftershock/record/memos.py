"""Follow the work done beneath caches, so that the tests which they serve later inherit it."""

from __future__ import annotations

from _weakref import ref
from sys import getrefcount

from aftershock import facts
from aftershock.record.traces import Code, Spill, Trace, identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

    from aftershock.record.traces import Work

# Past this length, what a call has added to the log is rid of repeats.
LONG_LOG = 200
# Dead keepers lengthen the garbage collections of the tests.
PURGE_AT = 500
# Calls of memos are followed one by one until a run has spent some seconds on that. From then on,
# only so many of them are for each trace.
FREE_ENTRIES = 800_000
FLOOD_AT = 2000


class Keeper:
    """An object with a lazily filled attribute, and the work that may have filled it."""

    __slots__ = ("reference", "trace", "work")

    def __init__(self, holder: object, trace: Trace) -> None:
        self.trace = trace
        self.work: Work = set()
        # Without a weak reference, a new object at the same address inherits too. That is safe.
        self.reference = ref(holder) if type(holder).__weakrefoffset__ else None

    def is_gone(self) -> bool:
        return self.reference is not None and self.reference() is None


class Flood:
    """The rest of a test that calls memos without end, as symbolic algebra does.

    All the work done beneath any of them then counts for each of them, and for any object.
    """

    __slots__ = ("memos", "work")

    def __init__(self) -> None:
        self.memos: set[Code] = set()
        self.work: Work = set()


class MemoWatch:
    def __init__(self, current: Callable[[], Trace]) -> None:
        self._current = current
        # Calls in progress, by frame: where their part of the log starts, and who takes it.
        self.calls: dict[FrameType, tuple[int, list[Work]]] = {}
        # Functions entered and facts noted while any call is in progress.
        self.log: list[Code | Spill | str] = []
        self.entries = 0
        self.flood_at = FREE_ENTRIES + FLOOD_AT
        self.flood: Flood | None = None
        self._spills: dict[str, Spill] = {}
        self._keepers: dict[tuple[int, str], Keeper] = {}
        self._purge_at = PURGE_AT

    def note(self, fact: str) -> None:
        if self.calls:
            self.log.append(fact)
        if self.flood is not None:
            self.flood.work.add(fact)

    def enter(self, code: Code, frame: FrameType) -> None:
        self.entries += 1
        takers, caller = [], self._current()
        for trace in code.kept:
            takers.append(trace.inherited)
            if caller.kind == facts.IMPORT:
                trace.uses.add(caller)
        if code.memos:
            variables = frame.f_locals
            for memo in code.memos:
                # A holder that is no variable is a closure's cell, for which the code stands in.
                if (holder := variables.get(memo.holder, code)) is None:
                    continue
                for attribute in memo.attributes or ("",):
                    takers.append(self._keeper(holder, attribute, caller).work)
                for attribute in memo.stores:
                    # What another object's property gives, such as a request's app, may be shared.
                    unknown = None if memo.holder == "self" else code
                    if (store := _shared_store(holder, attribute, unknown)) is not None:
                        takers.append(self._keeper(store, attribute, caller).work)
        self.calls.setdefault(frame, (len(self.log), takers))
        self.log.append(code)

    def leave(self, frame: FrameType) -> None:
        calls, log = self.calls, self.log
        call = calls.pop(frame, None)
        if call is None:
            return
        start, takers = call
        work = log[start:]
        for taker in takers:
            taker.update(work)
        if not calls:
            log.clear()
        elif len(work) > LONG_LOG and all(other <= start for other, _ in list(calls.values())):
            log[start:] = set(work)

    def begin_trace(self) -> None:
        self.flood_at = max(self.entries, FREE_ENTRIES) + FLOOD_AT

    def is_running(self, code: Code) -> bool:
        return any(frame.f_code is code.code for frame in list(self.calls))

    def settle_flood(self, *, is_over: bool) -> None:
        flood, trace = self.flood, self._current()
        if flood is None:
            return
        held = {
            name for code in flood.memos for memo in code.memos for name in memo.attributes or ("",)
        }
        met = [keeper.work for (_, name), keeper in list(self._keepers.items()) if name in held]
        spills = [self._spills.setdefault(name, Spill()) for name in held]
        for spill in spills:
            spill.work |= flood.work
        served: Work = set().union(spills, *met)
        trace.inherited |= served
        if self.calls:
            self.log += served
        served |= flood.work
        for kept in {kept for code in flood.memos for kept in code.kept}:
            kept.inherited |= served
            kept.uses.update([trace] if trace.kind == facts.IMPORT else ())
        self.flood = None if is_over else flood

    def finish_test(self) -> None:
        """End the calls that never return, such as a thread's loop, and forget dead objects."""
        for frame in reversed(list(self.calls)):
            self.leave(frame)
        if len(self._keepers) > self._purge_at:
            alive = [item for item in list(self._keepers.items()) if not item[1].is_gone()]
            self._keepers = dict(alive)
            self._purge_at = PURGE_AT + 2 * len(alive)

    def forget(self) -> None:
        self._keepers.clear()

    def _keeper(self, holder: object, attribute: str, trace: Trace) -> Keeper:
        for base in type(holder).__mro__[:-1]:
            shared = base.__dict__.get(attribute)
            if shared is not None:
                if type(shared) in SHARED_CONTAINERS:
                    holder = shared
                break
        if spill := self._spills.get(attribute):
            trace.inherited.add(spill)
            self.log += [spill] if self.calls else ()
        key = (identity(holder), attribute)
        keeper = self._keepers.get(key)
        # An empty container serves nobody, and may well be a new one at an old address.
        if (
            keeper is None
            or keeper.is_gone()
            or (type(holder) in SHARED_CONTAINERS and not holder and keeper.trace is not trace)
        ):
            keeper = self._keepers[key] = Keeper(holder, trace)
            return keeper
        if keeper.trace is not trace:
            keeper.trace = trace
            trace.inherited |= keeper.work
        if self.calls:
            self.log += keeper.work
        return keeper


def _shared_store(holder: object, attribute: str, unknown: object) -> object:
    """An attribute's object if something else holds it too. Finding it must run no code."""
    namespaces = (base.__dict__ for base in type(holder).__mro__[:-1])
    inherited = next((each[attribute] for each in namespaces if attribute in each), None)
    if type(inherited) is not SLOT and hasattr(type(inherited), "__get__"):
        return unknown if isinstance(inherited, property) else None
    try:
        store = object.__getattribute__(holder, attribute)
    except AttributeError:
        return None
    # One reference is the holder's. Comparing with a new object allows for the interpreter's own.
    unshared = object()
    return store if store is inherited or getrefcount(store) > getrefcount(unshared) + 1 else None


SLOT = type(vars(Keeper)["work"])
# A container in a class body is shared by every instance.
SHARED_CONTAINERS = (dict, list, set)
