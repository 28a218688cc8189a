"""The pins that a repository's own files declare."""

import re
from collections.abc import Iterable

from aftershock.pins.model import Declared, PinSource, Problem, ProblemKind
from aftershock.repo.repository import MAX_FILE_BYTES, is_binary
from aftershock.repo.snapshots import Snapshot

MAP_FILES = [
    f"{folder}testmap.{suffix}" for folder in ("", ".testplanit/") for suffix in ("yml", "yaml")
]
# Where `aftershock pins scan` keeps its pins.
TICKET_FILE = "ticket-pins.yml"
ANY_MARKER = re.compile(rb"@(?:aftershock|testplanit)[ \t]", re.IGNORECASE)


def scan_repository(snapshot: Snapshot) -> Declared:
    """All markers and map files."""
    declared = scan_markers(snapshot, snapshot.files)
    declared.include(scan_map_files(snapshot))
    return declared


def scan_markers(snapshot: Snapshot, paths: Iterable[str]) -> Declared:
    from aftershock.pins.markers import read_markers
    from aftershock.pins.source import Source

    declared = Declared([], [])
    for path, content in snapshot.read(paths):
        if ANY_MARKER.search(content) and not is_binary(content):
            declared.include(read_markers(Source(path, content), snapshot.commit))
    return declared


def scan_map_files(snapshot: Snapshot) -> Declared:
    from aftershock.pins.files import read_pin_file

    declared = Declared([], [])
    contents = dict(snapshot.read(MAP_FILES))
    for path in filter(snapshot.files.__contains__, MAP_FILES):
        if path in contents:
            declared.include(read_pin_file(path, contents[path], PinSource.MAP_FILE).declared)
        else:
            message = f"it cannot be read, or is over {MAX_FILE_BYTES // 10**6} MB"
            declared.problems.append(Problem(ProblemKind.SYNTAX, path, message))
    return declared
