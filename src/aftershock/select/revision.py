"""The next baseline: old records carried onto the present tree, and a run's records on top."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from aftershock import facts
from aftershock.baseline import model
from aftershock.baseline.model import (
    UNKNOWN,
    Baseline,
    Due,
    FileRecord,
    Summary,
    TestRecord,
    TraceRecord,
    encode,
)
from aftershock.baseline.recording import Collected, NewTrace, Recording
from aftershock.select import surroundings
from aftershock.select.outlining import Outlining
from aftershock.select.preloaded import import_time_lines
from aftershock.select.records import ARROW, RecordCheck
from aftershock.select.suite import file_of
from aftershock.select.workspace import Workspace

# Traces that stand for a place, and so grow from run to run instead of being replaced.
LASTING = (facts.IMPORT, facts.MEMO, facts.CACHE, facts.SESSION, facts.OUTSIDE, facts.COLLECTION)


def replaces_all(old: Baseline, recordings: Sequence[Recording], paths: Collection[str]) -> bool:
    """Whether a run leaves nothing of a baseline that is worth carrying forward."""
    ran = {test for each in recordings for test in (*each.passed, *each.due)}
    collected = {
        path: set(file.tests) for each in recordings for path, file in each.collected.items()
    }

    def is_settled(test: str) -> bool:
        path = file_of(test)
        return (
            test in ran or path not in paths or (path in collected and test not in collected[path])
        )

    return bool(ran) and all(map(is_settled, (*old.tests, *old.summary.due)))


class Revision:
    def __init__(self, workspace: Workspace, check: RecordCheck | None, origin: str | None) -> None:
        self._workspace = workspace
        self._old = old = check.baseline if check else None
        self._origin = origin
        self._environment = check.environment if check else surroundings.observe(workspace, None)
        self._parts = dict(old.parts) if old else {}
        self._tests = dict(old.tests) if old else {}
        self._traces = dict(old.traces) if old else {}
        self._facts = defaultdict(set, {f: set(t) for f, t in old.facts.items()} if old else {})
        self._files = dict(old.summary.files) if old else {}
        self._due = dict(old.summary.due) if old else {}
        self._module_names = dict(old.summary.module_names) if old else {}
        self._next_trace = old.summary.next_trace if old else 0
        # For each file whose lines are being rewritten, those of each trace.
        self._lines: dict[str, dict[int, int]] = {}
        self.used_files: set[str] = set()
        self._late = check.unless_loaded if check else {}
        self._recordings: Sequence[Recording] = ()
        self._was_complete = {
            path
            for path, file in self._files.items()
            if file.complete_for in ("", workspace.suite.marks)
        }
        if check is not None:
            self._carry_forward(check)

    # The old records.

    def _carry_forward(self, check: RecordCheck) -> None:
        impact = check.impact
        if check.unsettles_origin:
            self._origin = None
        affected = check.affected
        if impact.everything:
            affected = dict.fromkeys(self._tests, impact.everything[0].cause)
        for test, reason in affected.items():
            self._make_due(test, Due(f"{reason.partition(ARROW)[0]}, and it has not run since"))
        for path in self._files.keys() & (self._files if impact.everything else impact.collect):
            self._files[path] = self._files[path]._replace(due=True)
        for path in impact.changed:
            if model.OUTLINE + path in self._parts:
                self._move(path, check)

    def _move(self, path: str, check: RecordCheck) -> None:
        """Renumber a changed file's lines and units. Whoever ran a changed one is due already."""
        difference = check.analysis.difference(path)
        is_trusted = check.baseline.summary.digests.get(path) != UNKNOWN
        move, pairs = difference.line_mover(), difference.pairs if is_trusted else {}
        moved = {lines: move(lines) if is_trusted else 0 for lines, _ in check.baseline.lines(path)}
        self._lines[path] = {trace: moved[lines] for trace, lines in self._lines_of(path).items()}
        self._renumber(path, pairs)
        if path in self._workspace.tree.digests:
            self._parts |= model.outline_parts(path, difference.new)
        else:
            del self._parts[model.OUTLINE + path], self._parts[model.LAYOUT + path]

    def _renumber(self, path: str, pairs: dict[int, int]) -> None:
        for number, trace in list(self._traces.items()):
            if trace.name == path and trace.unit >= 0:
                if trace.unit in pairs:
                    self._traces[number] = trace._replace(unit=pairs[trace.unit])
                else:
                    del self._traces[number]

    def _lines_of(self, path: str) -> dict[int, int]:
        if path not in self._lines:
            rows = self._old.lines(path) if self._old else ()
            self._lines[path] = {trace: lines for lines, traces in rows for trace in traces}
        return self._lines[path]

    def _make_due(self, test: str, due: Due) -> None:
        self._tests.pop(test, None)
        self._due[test] = due

    # The new ones.

    def add(self, recordings: Sequence[Recording], outlining: Outlining) -> None:
        self._recordings = recordings
        loaded = {path for each in recordings for path in each.modules}
        self._workspace.tree.watch(loaded)
        self.used_files |= loaded
        for path in loaded:
            if model.OUTLINE + path not in self._parts:
                self._parts |= outlining.parts(path)
        imported = {path for each in recordings for path in each.imported}
        for module, tests in self._late.items():
            for test, reason in tests.items() if module not in imported else ():
                self._make_due(test, Due(reason.partition(ARROW)[0]))
        for recording in recordings:
            self._add_traces(recording)
            self._module_names |= recording.module_names
        # A test that any process saw fail is due, even if another saw it pass.
        for recording in recordings:
            for test, due in recording.due.items():
                self._make_due(test, due)
        collected = {path: file for each in recordings for path, file in each.collected.items()}
        self._settle_files(collected, {path for each in recordings for path in each.broken_files})

    def _add_traces(self, recording: Recording) -> None:
        traces = list(recording.traces)
        if recording.preloaded:
            outlines = {path: self._workspace.outline(path) for path in recording.preloaded}
            traces.append(NewTrace(facts.SESSION, "", -1, (), import_time_lines(outlines), ()))
        lasting = {
            trace[:3]: number for number, trace in self._traces.items() if trace.kind in LASTING
        }
        numbers = []
        for trace in traces:
            number = (
                lasting.setdefault(trace[:3], self._next_trace)
                if trace.kind in LASTING
                else self._next_trace
            )
            self._next_trace += number == self._next_trace
            numbers.append(number)
        for number, trace in zip(numbers, traces, strict=True):
            uses = {numbers[each] for each in trace.uses}
            uses.update(self._traces[number].uses if number in self._traces else ())
            # A test's name is kept once, with its record.
            name = "" if trace.kind == facts.TEST else trace.name
            self._traces[number] = TraceRecord(trace.kind, name, trace.unit, sorted(uses))
            for path, lines in trace.lines.items():
                known = self._lines_of(path)
                known[number] = known.get(number, 0) | lines
            for fact in trace.facts:
                self._facts[fact].add(number)
                if fact.startswith(facts.OPENED):
                    self.used_files.add(fact.removeprefix(facts.OPENED))
        for test, (position, seconds) in recording.passed.items():
            self._due.pop(test, None)
            self._tests[test] = TestRecord(numbers[position], round(seconds, 4))

    def _settle_files(self, collected: dict[str, Collected], broken: set[str]) -> None:
        present = {test for file in collected.values() for test in file.tests}
        digests, root = self._workspace.tree.digests, self._workspace.tree.root
        known_files = {file_of(test) for test in (*self._tests, *self._due)} | self._files.keys()
        gone = {path for path in known_files if path not in digests and not (root / path).exists()}
        for records in (self._tests, self._due):
            for test in list(records):
                path = file_of(test)
                if path in gone or (path in collected and test not in present):
                    del records[test]
        marks = self._workspace.suite.marks
        for path, file in collected.items():
            self._files[path] = FileRecord(0, 0, self._account_for(path, file, marks))
        for path in broken:
            self._files[path] = self._files.get(path, FileRecord(0, 0, None))._replace(due=True)
        totals: dict[str, list[float]] = defaultdict(list)
        for test, record in self._tests.items():
            totals[file_of(test)].append(record.seconds)
        self._files = {
            path: file._replace(tests=len(totals[path]), seconds=round(sum(totals[path]), 4))
            for path, file in self._files.items()
            if path not in gone
        }

    def _account_for(self, path: str, file: Collected, marks: str) -> str | None:
        """Return the -m expression under which each of a file's tests is now recorded or due."""
        hidden = set(file.hidden)
        complete_for: str | None = ""
        for test in file.tests:
            if test in self._due:
                self._due[test] = self._due[test]._replace(
                    hidden_by=marks if test in hidden else None
                )
            elif test in self._tests:
                continue
            elif test in hidden:
                complete_for = None if complete_for is None else marks
            elif path in self._was_complete:
                self._due[test] = Due("it is new")
            else:
                complete_for = None
        return complete_for

    # The result.

    def parts(self, edited: Collection[str]) -> dict[str, bytes]:
        """`edited` are the files that changed while tests ran, so that nobody knows which ran."""
        tree = self._workspace.tree
        for path in edited:
            self._renumber(path, {})
        alive = self._alive()
        known = {f: sorted(traces & alive) for f, traces in self._facts.items() if traces & alive}
        watched = self._watched(known)
        tree.watch(watched)
        digests = tree.digests | dict.fromkeys(edited, UNKNOWN)
        summary = Summary(
            self._origin,
            digests,
            watched,
            surroundings.extend(self._workspace, self._environment, self._recordings, known),
            {name: path for name, path in self._module_names.items() if path in digests},
            self._files,
            self._due,
            self._next_trace,
        )
        traces = [(number, *trace) for number, trace in self._traces.items() if number in alive]
        parts = self._parts | {
            model.SUMMARY: encode(summary),
            model.TESTS: encode(self._tests),
            model.TRACES: encode(traces),
            model.FACTS: encode(known),
        }
        for path, by_trace in self._lines.items():
            rows = defaultdict(list)
            for trace, lines in by_trace.items():
                if lines and trace in alive:
                    rows[lines].append(trace)
            parts[model.LINES + path] = model.encode_lines(rows)
            if not rows:
                del parts[model.LINES + path]
        return parts

    def _alive(self) -> set[int]:
        pending = [record.trace for record in self._tests.values()]
        pending += (number for number, trace in self._traces.items() if trace.kind in LASTING)
        alive = set()
        while pending:
            number = pending.pop()
            if number not in alive and number in self._traces:
                alive.add(number)
                pending += self._traces[number].uses
        return alive

    def _watched(self, known: Iterable[str]) -> list[str]:
        tree = self._workspace.tree
        paths = {f.removeprefix(facts.OPENED) for f in known if f.startswith(facts.OPENED)}
        paths.update(
            n.removeprefix(model.OUTLINE) for n in self._parts if n.startswith(model.OUTLINE)
        )
        paths.update(self._files)
        unlisted = {
            path for path in paths if path and (path in tree.ignored or path not in tree.digests)
        }
        folders = (f.removeprefix(facts.LISTED) + "/" for f in known if f.startswith(facts.LISTED))
        return sorted(unlisted.union(folders))
