"""Configuration files by meaning: what pytest reads, what installs packages, and the rest."""

import configparser
import tomllib
from posixpath import basename
from typing import Any, NamedTuple

NEUTRAL_TOOLS = frozenset(
    """
    aftershock acquit bandit basedpyright black bumpversion check-manifest cibuildwheel codespell
    commitizen coverage deptry docformatter flake8 importlinter interrogate isort mypy pycodestyle
    pydocstyle pylint pyrefly pyright ruff semantic_release towncrier ty typos vulture yapf
    """.split()
)
NEUTRAL_METADATA = frozenset(
    """
    authors classifiers description documentation homepage keywords license license-files
    maintainers readme repository urls
    """.split()
)


class Meaning(NamedTuple):
    pytest: object
    packaging: object


def meaning(path: str, content: bytes) -> Meaning:
    """Split a file that pytest may read. Raises ValueError if it is malformed."""
    text = content.decode("utf-8-sig")
    name = basename(path)
    if name == "pyproject.toml":
        return _pyproject(tomllib.loads(text))
    if name.endswith(".toml"):
        return Meaning(tomllib.loads(text), None)
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error.message) from None
    sections = {
        section: {key: value.split() for key, value in parser[section].items()}
        for section in parser.sections()
        if section.removeprefix("tool:").split(":")[0].split("-")[0] not in NEUTRAL_TOOLS
    }
    return Meaning((sections.pop("pytest", None), sections.pop("tool:pytest", None)), sections)


def _pyproject(document: dict[str, Any]) -> Meaning:
    tools = _without(document.pop("tool", {}), NEUTRAL_TOOLS)
    tools["poetry"] = _without(tools.get("poetry", {}), NEUTRAL_METADATA)
    project = _without(document.pop("project", {}), NEUTRAL_METADATA)
    return Meaning(tools.pop("pytest", None), (project, tools, document))


def _without(table: object, keys: frozenset[str]) -> dict[str, object]:
    if not isinstance(table, dict):
        raise ValueError("a table was expected")
    return {key: value for key, value in table.items() if key not in keys}
