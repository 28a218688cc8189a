"""Install Aftershock from the Action's checkout, and change none of the project's packages."""

import shutil
import sys
import tomllib
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aftershock.action import runner
from aftershock.errors import UserError

SOURCES = Path(__file__).parents[2]
CHECKOUT = SOURCES.parent


def install_plugin() -> None:
    if unmet := _unmet(_project()["dependencies"]):
        raise UserError(
            f"{sys.executable} does not have {unmet[0]}",
            "Put the Action after the step that installs pytest, or set its `python` input.",
        )
    if _unmet(["aftershock"]):
        _install("--no-deps", str(CHECKOUT))


def install_comment_tools(folder: Path) -> None:
    """In a folder of their own, since the project may use other versions of them."""
    needed = _project()["optional-dependencies"]["hosts"]
    if _unmet(needed):
        _install("--target", str(folder), *needed)


def _project() -> Any:
    return tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def _unmet(requirements: Iterable[str]) -> list[str]:
    # It comes with pytest.
    if not find_spec("packaging"):
        return list(requirements)
    from packaging.requirements import Requirement

    def is_met(requirement: Requirement) -> bool:
        try:
            return requirement.specifier.contains(version(requirement.name), prereleases=True)
        except PackageNotFoundError:
            return False

    return [each for each in requirements if not is_met(Requirement(each))]


def _install(*words: str) -> None:
    if find_spec("pip"):
        command = [sys.executable, "-P", "-m", "pip", "--disable-pip-version-check", "install"]
    elif uv := shutil.which("uv"):
        command = [uv, "pip", "install", "--python", sys.executable]
    else:
        raise UserError(f"{sys.executable} has no pip, and uv is not on PATH")
    runner.call("be installed", [*command, "--quiet", *words])
