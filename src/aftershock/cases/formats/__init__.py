"""Read and write the files in which teams keep test cases and their results."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

import yaml
from defusedxml.ElementTree import fromstring  # type: ignore[import-untyped]

from aftershock.cases.formats.model import Field, Imported, Preview
from aftershock.cases.records import Case, Result, Status, Step
from aftershock.errors import UserError

__all__ = [
    "Field",
    "Imported",
    "Preview",
    "csv_text",
    "load_cases",
    "preview",
    "read_cases",
    "read_results",
    "write_cases",
]


def read_cases(name: str, content: bytes, columns: Mapping[int, Field] | None = None) -> Imported:
    if name.endswith((".yml", ".yaml")):
        found = yaml.load(content, yaml.CBaseLoader)
        entries = found["cases"] if isinstance(found, dict) else found
        return Imported([_case(entry) for entry in entries], [], "YAML")
    guessed = dict(enumerate(preview(name, content).fields)) | dict(columns or {})
    rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))[1:]
    cases = [_case({guessed[at]: cell for at, cell in enumerate(row)}) for row in rows if row]
    return Imported(cases, [], "CSV")


def load_cases(paths: Iterable[str | PathLike[str]]) -> Imported:
    files = [read_cases(str(path), Path(path).read_bytes()) for path in paths]
    formats = ", ".join(dict.fromkeys(file.format for file in files))
    return Imported([case for file in files for case in file.cases], [], formats)


def preview(name: str, content: bytes) -> Preview:
    headers, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    known = {field.value: field for field in Field} | {"references": Field.TICKETS}
    fields = [known.get(header.lower(), Field.IGNORED) for header in headers]
    return Preview("CSV", headers, rows[:10], fields)


def read_results(name: str, content: bytes) -> list[Result]:
    results = []
    for test in fromstring(content).iter("testcase"):
        kinds = {child.tag for child in test}
        status = Status.SKIPPED if "skipped" in kinds else Status.PASSED
        status = Status.FAILED if kinds & {"failure", "error"} else status
        results.append(Result(f"{test.get('classname')}.{test.get('name')}", status))
    return results


def write_cases(cases: Iterable[Case], format: str) -> bytes:
    if format != "csv":
        raise UserError(f"cannot write cases as {format!r}")
    return csv_text([("ID", "Title"), *(case[:2] for case in cases)]).encode()


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no cell becomes a formula when a spreadsheet opens it."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{c}" if isinstance(c, str) and c.startswith(tuple("=+-@\t\r")) else c for c in row]
        for row in rows
    )
    return text.getvalue()


def _case(entry: Mapping[str, str]) -> Case:
    def parts(key: str, separator: str) -> tuple[str, ...]:
        value = entry.get(key, "")
        items = value.split(separator) if isinstance(value, str) else value
        return tuple(str(item).strip() for item in items if item)

    return Case(
        entry["id"],
        entry["title"],
        parts("folder", "/"),
        parts("tags", ","),
        entry.get("description", ""),
        tuple(map(Step, parts("steps", "\n"))),
        entry.get("automated", "").lower() in ("true", "yes"),
        parts("tickets", ","),
        parts("links", ","),
    )
