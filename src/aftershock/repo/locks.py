"""The part of a uv.lock that tests can depend on."""

from collections.abc import Callable
from typing import Any

# Linters, type checkers and documentation builders, by the start of their names.
TOOLS = (
    "black",
    "codespell",
    "flake8",
    "furo",
    "gha-update",
    "isort",
    "mkdocs",
    "mypy",
    "myst-parser",
    "pre-commit",
    "prek",
    "pylint",
    "pyright",
    "ruff",
    "sphinx",
    "towncrier",
    "twine",
    "types-",
)


def needed_packages(lock: bytes, is_imported: Callable[[str], bool]) -> list[str]:
    """All but what only the project's tools need. Raises ValueError if it is malformed."""
    import tomllib

    try:
        return _needed(tomllib.loads(lock.decode("utf-8-sig"))["package"], is_imported)
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(error) from None


def _needed(packages: list[dict[str, Any]], is_imported: Callable[[str], bool]) -> list[str]:
    own = [each for each in packages if {"editable", "virtual"} & each["source"].keys()]
    names = {each["name"] for each in packages if not own or is_imported(each["name"])}
    for package in own:
        names.update(_requirements(package))
        groups = package.get("dev-dependencies", {}).values()
        listed = (each["name"] for group in groups for each in group)
        names.update(name for name in listed if "pytest" in name or not name.startswith(TOOLS))
    size = -1
    while size != len(names):
        size = len(names)
        names.update(*[_requirements(each) for each in packages if each["name"] in names])
    return sorted(
        repr((each["name"], each.get("version"), each["source"], each.get("dependencies")))
        for each in packages
        if each["name"] in names and each not in own
    ) + [repr(each.get("dependencies")) for each in own]


def _requirements(package: dict[str, Any]) -> list[str]:
    lists = (package.get("dependencies", ()), *package.get("optional-dependencies", {}).values())
    return [each["name"] for listed in lists for each in listed]
