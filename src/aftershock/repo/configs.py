"""Configuration files by meaning: what pytest reads, what installs packages, and the rest."""

from functools import reduce
from posixpath import basename
from typing import Any, NamedTuple

NEUTRAL_TOOLS = frozenset(
    """
    aftershock acquit bandit basedpyright black bumpversion check-manifest cibuildwheel codespell
    commitizen coverage deptry docformatter flake8 importlinter interrogate isort mypy pycodestyle
    pydocstyle pylint pyrefly pyright ruff semantic_release towncrier ty typos vulture yapf
    pytest-changed pytest_changed
    """.split()
)
NEUTRAL_METADATA = frozenset(
    """
    authors classifiers description documentation homepage keywords license license-files
    maintainers readme repository urls
    """.split()
)


class Meaning(NamedTuple):
    pytest: Any
    packaging: object
    # The project's own, which is no part of `packaging`.
    version: object = None


def meaning(path: str, content: bytes) -> Meaning:
    """Split a file that pytest may read. Raises ValueError if it is malformed."""
    text = content.decode("utf-8-sig")
    name = basename(path)
    return _toml(name, text) if name.endswith(".toml") else _ini(text)


def pytest_settings(path: str, content: bytes) -> dict[str, Any] | None:
    """The settings that pytest takes from a file, or None if it would go on to the next one."""
    name, found = basename(path), meaning(path, content).pytest
    if name.endswith(".toml"):
        table = found if name == "pyproject.toml" else found.get("pytest", {})
        return table.get("ini_options", table) if isinstance(table, dict) else None
    section = found[name == "setup.cfg"]
    if section is None:
        return {} if name.endswith("pytest.ini") else None
    return {key: " ".join(words) for key, words in section.items()}


def _toml(name: str, text: str) -> Meaning:
    import tomllib

    document = tomllib.loads(text)
    return _pyproject(document) if name == "pyproject.toml" else Meaning(document, None)


def _ini(text: str) -> Meaning:
    import configparser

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
    version = project.pop("version", None) or tools["poetry"].pop("version", None)
    # Tests never run from a source archive.
    for path in (("flit",), ("hatch", "build", "targets")):
        table = reduce(lambda outer, key: _table(outer).get(key, {}), path, tools)
        _table(table).pop("sdist", None)
    return Meaning(tools.pop("pytest", None), (project, tools, document), version)


def _without(table: object, keys: frozenset[str]) -> dict[str, Any]:
    return {key: value for key, value in _table(table).items() if key not in keys}


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("a table was expected")
    return value
