"""Follow Django's templates past its cache of them, so that each counts only for its own users."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from types import FrameType

PACKAGE = "django"
BASE, LOADER = "django.template.base", "django.template.loaders.cached"


class Templates:
    def __init__(
        self, note: Callable[[str, Collection[str]], None], current: Callable[[], object]
    ) -> None:
        """`note` charges a file to the `current` trace, and to the users of some packages."""
        self._note, self._current = note, current
        self._files: set[str] = set()
        self._last_charged: tuple[object, int] = (None, 0)
        self.spies = {
            BASE: {"Template.render": (self._rendering, False)},
            LOADER: {"Loader.get_template": (self._found, True)},
            # It may hold any page or fragment that has been rendered.
            "django.core.cache.backends.base": {"BaseCache.make_key": (self._charge_all, False)},
        }

    def keepers(self, reader: str, packages: set[str], watched: Collection[str]) -> set[str]:
        """Those among the packages around a function that opens a file which may hide its use."""
        is_followed = reader == "get_contents" and BASE in watched and LOADER in watched
        return packages - {PACKAGE} if is_followed else packages

    def _found(self, frame: FrameType) -> None:
        variables = frame.f_locals
        self._used(frame, variables.get("template") or variables.get("cached"))
        if "cached" not in variables:
            # Another version of Django, in which any of them may be the one.
            self._charge_all(frame)

    def _rendering(self, frame: FrameType) -> None:
        self._used(frame, frame.f_locals["self"])

    def _used(self, frame: FrameType, template: object) -> None:
        file = getattr(getattr(template, "origin", None), "name", None)
        if type(file) is str and not file.startswith("<"):
            self._files.add(file)
            self._note(file, [PACKAGE] if _is_for_lazy_object(frame) else ())

    def _charge_all(self, frame: FrameType) -> None:
        if (state := (self._current(), len(self._files))) != self._last_charged:
            self._last_charged = state
            for file in list(self._files):
                self._note(file, ())


def _is_for_lazy_object(frame: FrameType | None) -> bool:
    """Whether anything between a test and a frame may be what fills such an object."""
    while frame is not None and frame.f_code.co_name != "_multicall":
        if frame.f_code.co_name in ("<lambda>", "_setup"):
            return True
        frame = frame.f_back
    return False
