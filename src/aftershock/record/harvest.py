"""Start a recorder in a pytest process, and turn what it saw into plain data."""

import gc
import io
import marshal
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from types import CodeType, FunctionType

from aftershock import facts
from aftershock.baseline.model import Due
from aftershock.baseline.recording import Collected, NewTrace, Recording
from aftershock.outline.layout import Layout
from aftershock.outline.texts import word_fact
from aftershock.record.child import SETUP_FILE
from aftershock.record.places import PROJECT, THIRD_PARTY, TOOL, Places, in_site_folder
from aftershock.record.recorder import CHILDREN_VARIABLE, Recorder
from aftershock.record.tracers import TracerUnavailable
from aftershock.record.traces import Trace
from aftershock.rules import Doubt, Rule


class Harvest:
    def __init__(self, places: Places, layout_of: Callable[[str], Layout]) -> None:
        self._places = places
        self._outer_folder = os.environ.get(CHILDREN_VARIABLE)
        self._process = os.getpid()
        self._early = {name.partition(".")[0] for name in sys.modules}
        self._preloaded = {
            path: name for name, _, kind, path in self._places.loaded_modules() if kind == PROJECT
        }
        try:
            self._folder = Path(tempfile.mkdtemp(prefix="aftershock-"))
            (self._folder / SETUP_FILE).write_bytes(marshal.dumps((places.root, places.copies)))
        except OSError as error:
            raise _unavailable(error, "Free some space for temporary files.") from None
        try:
            self.recorder = Recorder(places, str(self._folder), layout_of)
        except TracerUnavailable as error:
            shutil.rmtree(self._folder, ignore_errors=True)
            raise _unavailable(error, "Run without the other tool to record.") from None
        self._is_open = True
        self._follow_preloaded()
        os.environ[CHILDREN_VARIABLE] = str(self._folder)

    def ignore_children(self) -> None:
        if self._outer_folder is None:
            os.environ.pop(CHILDREN_VARIABLE, None)
        else:
            os.environ[CHILDREN_VARIABLE] = self._outer_folder

    def close(self) -> None:
        if os.getpid() == self._process:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._stop()

    def finish(
        self,
        passed: Mapping[str, tuple[Trace, float]],
        due: Mapping[str, Due],
        collected: Mapping[str, Collected],
        broken_files: list[str],
    ) -> Recording:
        self._stop()
        recorder = self.recorder
        if recorder.failure is not None:
            raise recorder.failure
        for trace in recorder.traces:
            self._adopt_children(trace)
        traces = [t for t in recorder.traces if t.kind == facts.TEST or not t.is_empty()]
        position = {trace: number for number, trace in enumerate(traces)}
        loaded = list(self._places.loaded_modules())
        libraries = {_library_name(name, file): (file, kind) for name, file, kind, _ in loaded}
        recording = Recording(
            [_plain(trace, position) for trace in traces],
            {test: (position[trace], seconds) for test, (trace, seconds) in passed.items()},
            due,
            collected,
            broken_files,
            sorted({*recorder.layouts, *self._preloaded, *_modules_in(traces)}),
            sorted(self._preloaded),
            sorted(path for _, _, kind, path in loaded if kind == PROJECT),
            {name: path for path, name in self._preloaded.items()} | recorder.module_names,
            sorted(recorder.attempted | {name.partition(".")[0] for name in list(sys.modules)}),
            sorted(self._early),
            sorted(name for name, (_, kind) in libraries.items() if kind not in (PROJECT, TOOL)),
            {
                name: file
                for name, (file, kind) in libraries.items()
                if kind == THIRD_PARTY and not in_site_folder(file)
            },
            sorted(self._places.copies_used),
        )
        recorder.forget()
        return recording

    def _stop(self) -> None:
        if self._is_open:
            self._is_open = False
            self.ignore_children()
            self.recorder.stop()

    def _follow_preloaded(self) -> None:
        if not self._preloaded:
            return
        functions: dict[str, list[CodeType]] = defaultdict(list)
        # Frozen objects are not listed.
        gc.unfreeze()
        for each in gc.get_objects():
            if type(each) is FunctionType:
                kind, path = self._places.of_code(each.__code__.co_filename)
                if kind == PROJECT:
                    functions[path].append(each.__code__)
        for path, codes in functions.items():
            self.recorder.follow_functions(codes, path)

    def _adopt_children(self, trace: Trace) -> None:
        adopted: set[str] = set()
        while children := {f for f in trace.facts if f.startswith(facts.CHILD)} - adopted:
            adopted |= children
            for child in children:
                self._adopt(trace, self._folder / child.removeprefix(facts.CHILD))
        trace.facts -= adopted

    def _adopt(self, trace: Trace, report: Path) -> None:
        try:
            data = report.read_bytes()
            stream = io.BytesIO(data)
            while True:
                lines, found, attempted = marshal.load(stream)
                for path, each in lines.items():
                    trace.add_lines(path, each)
                trace.facts |= found
                self.recorder.attempted |= attempted
                if stream.tell() == len(data):
                    return
        except (OSError, EOFError, ValueError):
            trace.facts.add(facts.OPAQUE)


def _unavailable(error: Exception, remedy: str) -> Doubt:
    return Doubt(Rule.RECORDER_UNAVAILABLE, f"nothing was recorded: {error}", remedy)


def _library_name(module: str, file: str) -> str:
    name = module.replace(".", "/")
    return f"{name}/__init__.py" if os.path.basename(file) == "__init__.py" else f"{name}.py"


def _modules_in(traces: list[Trace]) -> set[str]:
    return set().union(*(trace.lines for trace in traces))


def _plain(trace: Trace, position: Mapping[Trace, int]) -> NewTrace:
    uses = sorted(position[used] for used in trace.uses if used in position and used is not trace)
    found = [
        word_fact(f[len(facts.WORD) :]) if f.startswith(facts.WORD) else f for f in trace.facts
    ]
    return NewTrace(trace.kind, trace.name, trace.unit, uses, trace.lines, found)
