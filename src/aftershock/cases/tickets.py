"""The keys of tickets, as commit messages and cases spell them."""

import re
from collections.abc import Iterable

KEY = re.compile(
    r"""
    (?<![A-Za-z0-9])
    (?: [A-Z][A-Z0-9_]{0,50}-[0-9]+
      | [A-Za-z][A-Za-z0-9]{0,50}-[0-9]+
      | (?i:AB)\#[0-9]+
      | (?<!&)\#[0-9]+
    )(?![A-Za-z0-9])
    """,
    re.VERBOSE,
)
OF_A_PROJECT = re.compile(
    r"(?<![\w./-])[\w.-]{1,100}(?:/[\w.-]{1,100}){1,20}#[0-9]+(?![A-Za-z0-9])"
)


def named_keys(message: str) -> list[str]:
    """All that looks like a key, in upper case."""
    found = OF_A_PROJECT.findall(message) + KEY.findall(OF_A_PROJECT.sub(" ", message))
    return list(dict.fromkeys(key.upper() for key in found))


def spellings(key: str, project: str) -> list[str]:
    """In the repository `group/project`, #42 and group/project#42 are one ticket."""
    owner, mark, number = key.partition("#")
    if project and mark and owner in ("", project.upper()):
        return [f"#{number}", f"{project.upper()}#{number}"]
    return [key]


def linked_keys(tickets: Iterable[str]) -> set[str]:
    """A bare number may be an issue or an Azure work item."""
    keys = {ticket.strip().upper() for ticket in tickets}
    return {form for key in keys for form in ((f"#{key}", f"AB#{key}") if key.isdigit() else [key])}
