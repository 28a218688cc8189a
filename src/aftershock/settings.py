"""The `[tool.aftershock]` table."""

import glob
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import translate
from functools import cache
from pathlib import Path
from posixpath import normpath
from typing import NamedTuple

# Each `**/` doubles the forms of a pattern. Any further ones match one folder or more.
MAX_DEPTH_MARKS = 6
KEYS = ("full_run", "inert", "must_run")


class SettingsError(Exception):
    """A setting is misspelt or has the wrong type."""


class Settings(NamedTuple):
    """Patterns here are relative to the git root."""

    full_run: Sequence[str] = ()
    inert: Sequence[str] = ()
    must_run: Mapping[str, Sequence[str]] = {}


def load_settings(start: Path, root: Path) -> Settings:
    """Read the nearest pyproject.toml that has our table, from `start` up to `root`."""
    for folder in (start, *start.parents):
        if not folder.is_relative_to(root):
            break
        file = folder / "pyproject.toml"
        if file.is_file() and (table := _read_table(file)) is not None:
            try:
                return _validate(table, folder.relative_to(root))
            except SettingsError as error:
                raise SettingsError(f"{file}: [tool.aftershock] {error}") from None
    return Settings()


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Match as fnmatch does. A folder stands for all below it, and `**/` for any depth or none."""
    return any(path == pattern or _compile(pattern).match(path) for pattern in patterns)


def check_targets(settings: Settings, paths: Collection[str]) -> None:
    for tests in settings.must_run.values():
        for test in tests:
            files = test.partition("::")[0]
            if files not in paths and not any(matches(path, [files]) for path in paths):
                raise SettingsError(f"[tool.aftershock] 'must_run' names {test}, which is no file")


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    first, *rest = pattern.rstrip("/").split("**/", MAX_DEPTH_MARKS)
    forms = [first]
    for part in rest:
        forms = [form + between + part for form in forms for between in ("", "*/")]
    return re.compile("|".join(translate(form + end) for form in forms for end in ("", "/*")))


def _read_table(file: Path) -> object:
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SettingsError(f"{file} is not valid TOML: {error}") from None
    tools = document.get("tool")
    return tools.get("aftershock") if isinstance(tools, dict) else None


def _validate(table: object, folder: Path) -> Settings:
    if not isinstance(table, dict):
        raise SettingsError("must be a table")
    for key in table:
        if key not in KEYS:
            raise SettingsError(_unknown(key))
    must_run = table.get("must_run", {})
    if not isinstance(must_run, dict):
        raise SettingsError("'must_run' must be a table that maps a pattern to a list of tests")
    return Settings(
        _patterns("full_run", table.get("full_run", []), folder),
        _patterns("inert", table.get("inert", []), folder),
        {
            _anchor(pattern, folder): _patterns(f'must_run."{pattern}"', tests, folder)
            for pattern, tests in must_run.items()
        },
    )


def _unknown(key: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(key.lower(), KEYS, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"The settings are {', '.join(KEYS)}."
    return f"has no setting '{key}'. {hint}"


def _patterns(name: str, value: object, folder: Path) -> list[str]:
    if not isinstance(value, list) or not all(
        isinstance(each, str) and each.strip() for each in value
    ):
        raise SettingsError(f"'{name}' must be a list of non-empty strings, not {value!r}")
    return [_anchor(pattern, folder) for pattern in value]


def _anchor(pattern: str, folder: Path) -> str:
    path, mark, test = pattern.strip().partition("::")
    return normpath(f"{glob.escape(folder.as_posix())}/" + path.replace("\\", "/")) + mark + test
