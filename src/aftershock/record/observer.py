"""Turn audit events, and calls of a few library functions, into facts about the current trace."""

from __future__ import annotations

import sys
from _thread import get_ident as get_thread
from _weakref import ref

from aftershock import facts
from aftershock.record import programs
from aftershock.record.places import PROJECT, STANDARD, THIRD_PARTY, TOOL
from aftershock.record.templates import Templates
from aftershock.record.traces import nested_code
from aftershock.record.unpatched import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from types import CodeType, FrameType
    from typing import Any

    from aftershock.record.recorder import Recorder

# Standard modules whose doings concern the machine and the import system, not the project.
IMPORT_SYSTEM = ("importlib._bootstrap", "_frozen_importlib", "zipimport", "importlib.metadata")
IMPORT_ENTRY = ("importlib._bootstrap:_find_and_load", "_frozen_importlib:_find_and_load")
SOURCE_READERS = ("linecache", "tokenize", "runpy")
# It reads every module for constants to try, among values that are random anyway.
SOURCE_SCANNER = "hypothesis"
# With this, FastAPI asks for the source of each route and takes only its line number.
LINE_FINDER = "_extract_endpoint_context"
MACHINE_PROBES = ("platform", "ctypes.util", "uuid", "multiprocessing.resource_tracker")
PROCESS_STARTERS = ("subprocess", "multiprocessing")
# Standard modules that keep what they read.
STANDARD_CACHES = ("gettext", "mimetypes", "zoneinfo")
MATCH_EXPRESSION = "<pytest match expression>"
COPY_ENVIRONMENT = type(os.environ).copy.__code__
RUN_VARIABLES = ("PYTEST_", "COV_CORE_", "COVERAGE_", "AFTERSHOCK_")
UNFOLLOWED_STARTS = (
    "os.system",
    "os.exec",
    "os.spawn",
    "os.posix_spawn",
    "os.fork",
    "os.forkpty",
    "os.startfile",
)


class Caller:
    """Who asked: the stack from an event up to the project's nearest frame."""

    def __init__(self, recorder: Recorder, frame: FrameType | None) -> None:
        # The standard modules nearest to the event, and then the kind of code that called those.
        self.standard: list[str] = []
        self.kind = STANDARD
        self.function = ""
        self.in_project = False
        # The third-party packages on the way, any of which may keep the result.
        self.packages: set[str] = set()
        self.in_foreign_import = False
        while frame is not None:
            code = frame.f_code
            kind = recorder.places.of_code(code.co_filename)[0]
            if self.kind == STANDARD:
                self.kind, self.function = kind, code.co_name
                if kind == STANDARD:
                    self.standard.append(f"{frame.f_globals.get('__name__')}:{code.co_name}")
            if kind == PROJECT:
                self.in_project = True
                break
            if kind == TOOL and code.co_name == "_multicall":
                break
            if kind == THIRD_PARTY and code.co_filename.endswith(".py"):
                self.packages.add(str(frame.f_globals.get("__name__")).partition(".")[0])
            self.in_foreign_import |= code.co_name == "<module>" and code.co_filename[:1] != "<"
            frame = frame.f_back

    def through(self, *modules: str) -> bool:
        return any(each.startswith(modules) for each in self.standard)

    def keepers(self) -> set[str]:
        return self.packages.union(filter(self.through, STANDARD_CACHES))

    def importers(self) -> set[str]:
        """The packages to which a module has escaped, if it is they who ask for it."""
        return self.packages if self.kind == THIRD_PARTY else set()


def _not_awaited(process: Any) -> Callable[[], bool]:
    """Polling would change what the test sees, and so would keeping the object alive."""
    reference = ref(process)
    return lambda: getattr(reference(), "returncode", 0) is None


class Observer:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._handlers: dict[str, Callable[..., None]] = {
            "exec": self._executed,
            "function.__new__": self._function_made,
            "object.__setattr__": self._attribute_set,
            "open": self._opened,
            "sqlite3.connect": self._connected,
            "ctypes.dlopen": self._connected,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "import": self._importing,
            "pickle.find_class": self._unpickling,
            **dict.fromkeys(UNFOLLOWED_STARTS, self._started_unfollowed),
        }
        if sys.version_info < (3, 12):
            self._handlers["sys.setprofile"] = self._profiler_set
        self._watched: set[str] = set()
        self._templates = Templates(self._template_used, recorder.current)
        # By module and function: the spy, and whether it looks at the return instead of the entry.
        self._spies: dict[str, dict[str, tuple[Callable[[FrameType], None], bool]]] = {
            "os": {
                "_Environ.__getitem__": (self._variable_read, False),
                "_Environ.__iter__": (self._variables_listed, False),
            },
            "importlib": {"import_module": (self._imported_by_name, False)},
            "linecache": {"getlines": (self._source_read, False)},
            "functools": {"update_wrapper": (self._wrapped, False)},
            "subprocess": {"Popen._execute_child": (self._subprocess_started, True)},
            "multiprocessing.process": {
                "BaseProcess.start": (self._process_started, True),
                "BaseProcess._bootstrap": (lambda frame: recorder.report_as_child(), True),
            },
            **self._templates.spies,
        }

    def start(self) -> None:
        for name, spies in self._spies.items():
            if module := sys.modules.get(name):
                for qualname in spies:
                    owner, _, function = qualname.rpartition(".")
                    found = getattr(
                        getattr(module, owner, None) if owner else module, function, None
                    )
                    if code := getattr(found, "__code__", None):
                        self._place_spy(name, qualname, code)
        handlers, recorder, get_frame = self._handlers, self._recorder, sys._getframe

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers and recorder.busy != get_thread():
                try:
                    handlers[event](get_frame(0).f_back, *arguments)
                except Exception as error:
                    recorder.fail(error)

        sys.addaudithook(audit)

    def stop(self) -> None:
        # An audit hook cannot be removed.
        self._handlers.clear()

    def _place_spy(self, module: str, qualname: str, code: CodeType) -> None:
        spy, on_return = self._spies[module][qualname]
        self._watched.add(module)

        def guarded(frame: FrameType) -> None:
            try:
                if self._recorder.busy != get_thread():
                    spy(frame)
            except Exception as error:
                self._recorder.fail(error)

        self._recorder.tracer.spy(code, guarded, on_return=on_return)

    def _caller(self, frame: FrameType | None) -> Caller:
        return Caller(self._recorder, frame)

    def _is_tooling(self, caller: Caller) -> bool:
        between_tests = self._recorder.current().kind in (facts.SESSION, facts.COLLECTION)
        return caller.kind == TOOL and (between_tests or not caller.in_project)

    # Code.

    def _executed(self, frame: FrameType | None, code: CodeType) -> None:
        recorder = self._recorder
        # pytest evaluates -k and -m once for each test.
        if getattr(code, "co_filename", MATCH_EXPRESSION) == MATCH_EXPRESSION:
            return
        kind, path = recorder.places.of_code(code.co_filename)
        if kind == PROJECT:
            recorder.follow_module(code, path)
            self._module_run(frame, path)
        elif not code.co_filename.endswith(".py") and not code.co_filename.startswith("<frozen"):
            self._text_run(frame, code)
        elif kind in (STANDARD, THIRD_PARTY):
            self._spy_on_late_module(code)

    def _spy_on_late_module(self, code: CodeType) -> None:
        stem = code.co_filename.removesuffix(".py").removesuffix(os.sep + "__init__")
        for module, spies in self._spies.items():
            if stem.endswith(os.sep + module.replace(".", os.sep)):
                for each in nested_code([code]):
                    if each.co_qualname in spies:
                        self._place_spy(module, each.co_qualname, each)

    def _module_run(self, frame: FrameType | None, path: str) -> None:
        # pytest's import hook runs test modules in the import system's stead.
        if frame is not None and frame.f_globals.get("__name__") == "_pytest.assertion.rewrite":
            frame = frame.f_back
        caller = self._caller(frame)
        by_import = caller.standard and all(m.startswith(IMPORT_SYSTEM) for m in caller.standard)
        by_statement = caller.kind == PROJECT and by_import and caller.through(*IMPORT_ENTRY)
        if not by_statement and not (caller.kind == TOOL and not caller.in_project):
            self._recorder.note(facts.LOADED + path, caller.importers())

    def _text_run(self, frame: FrameType | None, code: CodeType) -> None:
        caller = self._caller(frame)
        if caller.in_foreign_import or caller.through("dataclasses", "collections"):
            return
        for each in nested_code([code]):
            literals = (c for c in each.co_consts if type(c) is str and c.isidentifier())
            for word in (*each.co_names, *literals):
                self._recorder.note(facts.WORD + word, caller.packages)

    def _function_made(self, frame: FrameType | None, code: CodeType) -> None:
        kind, path = self._recorder.places.of_code(code.co_filename)
        if kind == PROJECT:
            self._recorder.follow_functions([code], path)

    def _attribute_set(self, frame: FrameType | None, owner: object, name: str, value: Any) -> None:
        if name == "__code__" and hasattr(value, "co_filename"):
            self._function_made(frame, value)

    def _wrapped(self, frame: FrameType) -> None:
        variables = frame.f_locals
        if type(variables["wrapper"]).__name__ == "_lru_cache_wrapper":
            function = variables["wrapped"]
            for _ in range(20):
                self._recorder.mark_cached(getattr(function, "__code__", None))
                function = getattr(function, "__wrapped__", getattr(function, "func", None))

    def _profiler_set(self, frame: FrameType | None) -> None:
        if frame and frame.f_globals.get("__name__") not in ("threading", __package__ + ".tracers"):
            self._recorder.note(facts.OPAQUE)

    # Imports.

    def _importing(self, frame: FrameType | None, name: str, file: str | None, *_: object) -> None:
        self._recorder.attempted.add(name.partition(".")[0])
        if file:
            # Only extension modules are announced with their file.
            for path in self._recorder.places.of_file(file):
                self._recorder.shared(facts.SESSION).facts.add(facts.OPENED + path)

    def _imported_by_name(self, frame: FrameType) -> None:
        name, package = frame.f_locals["name"], frame.f_locals["package"]
        if type(name) is not str:
            return
        if name.startswith(".") and type(package) is str:
            tail = name.lstrip(".")
            name = f"{package.rsplit('.', len(name) - len(tail) - 1)[0]}.{tail}".rstrip(".")
        self._recorder.attempted.add(name.partition(".")[0])
        caller = self._caller(frame.f_back)
        if caller.kind != TOOL or caller.in_project:
            self._recorder.note(facts.IMPORTED + name, caller.importers())

    def _unpickling(self, frame: FrameType | None, module: object, name: object) -> None:
        self._recorder.note(f"{facts.IMPORTED}{module}")

    # Files.

    def _paths(self, file: Any) -> list[str]:
        if not isinstance(file, str | bytes | os.PathLike):
            return []
        try:
            return self._recorder.places.of_file(os.fsdecode(file))
        except (OSError, ValueError, TypeError):
            # The call itself is about to fail in the same way, or the working folder is gone.
            return []

    def _opened(self, frame: FrameType | None, file: object, mode: object, flags: int) -> None:
        if flags & (os.O_WRONLY | os.O_TRUNC):
            return
        for path in self._paths(file):
            if "__pycache__" in path:
                continue
            caller = self._caller(frame)
            is_source = path.endswith(".py") and caller.through(*IMPORT_SYSTEM, *SOURCE_READERS)
            if not (is_source or self._is_tooling(caller) or self._only_scans(caller, path)):
                keepers = self._templates.keepers(caller.function, caller.keepers(), self._watched)
                self._recorder.note(facts.OPENED + path, keepers)

    def _template_used(self, file: str, keepers: Collection[str]) -> None:
        for path in self._paths(file):
            self._recorder.note(facts.OPENED + path, keepers)

    def _only_scans(self, caller: Caller, path: str) -> bool:
        """Whether source is read by the test tools, which no outcome should rest on."""
        is_plugin = not caller.in_project and self._recorder.current().kind == facts.SESSION
        is_tool = caller.kind == TOOL or is_plugin or SOURCE_SCANNER in caller.packages
        return is_tool and path.endswith(".py")

    def _connected(self, frame: FrameType | None, file: object) -> None:
        if isinstance(file, str) and file.startswith("file:"):
            file = file.removeprefix("file:").partition("?")[0]
        if file not in (":memory:", ""):
            self._opened(frame, file, None, os.O_RDONLY)

    def _listed(self, frame: FrameType | None, folder: object) -> None:
        for path in self._paths("." if folder is None else folder):
            caller = self._caller(frame)
            if caller.kind != TOOL and not caller.through(*IMPORT_SYSTEM):
                self._recorder.note(facts.LISTED + path, caller.keepers())

    def _source_read(self, frame: FrameType) -> None:
        for path in self._paths(frame.f_locals["filename"]):
            caller = self._caller(frame.f_back)
            direct = all(each.startswith("linecache:") for each in caller.standard)
            asked = caller.through("inspect:getsourcelines") and not self._only_scans(caller, path)
            if (asked and caller.function != LINE_FINDER) or (direct and caller.kind == PROJECT):
                self._recorder.note(facts.OPENED + path)

    # The environment.

    def _variable_read(self, frame: FrameType) -> None:
        if frame.f_back is None or frame.f_back.f_code is COPY_ENVIRONMENT:
            return
        name = frame.f_locals["key"]
        if type(name) is str and not name.startswith(RUN_VARIABLES):
            self._note_variable(frame, name)

    def _variables_listed(self, frame: FrameType) -> None:
        self._note_variable(frame, facts.ANY_VARIABLE)

    def _note_variable(self, frame: FrameType, name: str) -> None:
        recorder = self._recorder
        known = recorder.current().facts
        for fact in (facts.VARIABLE + facts.ANY_VARIABLE, facts.VARIABLE + name):
            if fact in known:
                # A cache may still need it, and telling who reads it this time would cost more.
                recorder.note(fact)
                return
        caller = self._caller(frame.f_back)
        copying = caller.through("unittest.mock:_", "subprocess:")
        if caller.in_project and caller.kind != TOOL and not (copying or caller.in_foreign_import):
            recorder.note(facts.VARIABLE + name)

    # Children.

    def _matters(self, caller: Caller) -> bool:
        between_tests = self._recorder.current().kind == facts.SESSION and not caller.in_project
        return not (between_tests or caller.in_foreign_import or caller.through(*MACHINE_PROBES))

    def _subprocess_started(self, frame: FrameType) -> None:
        variables = frame.f_locals
        process = variables["self"]
        if process.pid is None or not self._matters(self._caller(frame.f_back)):
            return
        words = process.args
        words = [words] if isinstance(words, str | bytes | os.PathLike) else words
        program, *arguments = [os.fsdecode(each) for each in words] or [""]
        if variables["shell"]:
            self._recorder.note(facts.OPAQUE)
        elif programs.is_python(program):
            self._recorder.note_child(process.pid, _not_awaited(process))
        else:
            # Popen has listed the places on PATH, unless it left that to posix_spawn.
            candidates = list(map(os.fsdecode, variables.get("executable_list", [program])))
            cwd = os.fsdecode(variables["cwd"] or "")
            self._note_inputs(programs.inputs_of_plain_tool(candidates, arguments, cwd))

    def _note_inputs(self, files: list[str] | None) -> None:
        if files is None:
            self._recorder.note(facts.OPAQUE)
        for path in (path for file in files or () for path in self._paths(file)):
            self._recorder.note(facts.OPENED + path)

    def _process_started(self, frame: FrameType) -> None:
        process = frame.f_locals["self"]
        if getattr(process, "_popen", None) is not None:
            self._recorder.note_child(process.pid, _not_awaited(process._popen))

    def _started_unfollowed(self, frame: FrameType | None, *_: object) -> None:
        caller = self._caller(frame)
        if self._matters(caller) and not caller.through(*PROCESS_STARTERS):
            self._recorder.note(facts.OPAQUE)
