"""The raw results: a JSON file for each section and subject, which later calls add to."""

import json
from pathlib import Path
from typing import Any

from benchmarks.selection.stamps import write

Document = dict[str, Any]


def load(file: Path) -> Document:
    return json.loads(file.read_bytes()) if file.exists() else {}


def store(file: Path, document: Document) -> None:
    """An interrupted call must not take the earlier results with it."""
    draft = file.with_suffix(".draft")
    write(draft, json.dumps(document, indent=1) + "\n")
    draft.replace(file)


class Results:
    def __init__(self, work: Path) -> None:
        self._folder = work / "results"

    def file(self, section: str, subject: str) -> Path:
        return self._folder / section / f"{subject}.json"

    def of(self, section: str) -> dict[str, Document]:
        """By subject."""
        return {file.stem: load(file) for file in sorted((self._folder / section).glob("*.json"))}
