"""Turn past commits that name tickets into pins for the tickets' cases."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

from aftershock.cases.catalog import Catalog
from aftershock.cases.records import case_key
from aftershock.cases.signals.ticket import linked_cases
from aftershock.cases.tickets import named_keys
from aftershock.pins.changes import ChangedFile
from aftershock.pins.declared import MAP_FILES, TICKET_FILE
from aftershock.pins.locating import moved_files
from aftershock.pins.model import Pin, PinKind, PinSource
from aftershock.pins.roles import is_product_code
from aftershock.pins.source import Source
from aftershock.pins.symbols import SymbolKind
from aftershock.repo.commits import Commit, changes_of, read_commits
from aftershock.repo.diffs import FileChange, FileStatus, with_edits
from aftershock.repo.snapshots import Snapshot

MAX_FILES_IN_COMMIT = 50
# How many changed files are read at once.
BATCH = 200


class Window(NamedTuple):
    """None is no limit."""

    days: int | None = 90
    commits: int | None = 300


RECENT = Window()
FULL_HISTORY = Window(None, None)


class Scan(NamedTuple):
    added: list[Pin]
    # Earlier ticket pins whose commits no longer call for them.
    dropped: list[Pin]
    commits_read: int
    # Those that name a linked ticket, and how many of them touched too many files.
    commits_linked: int
    commits_skipped: int
    # All that looks like a key, linked or not, for a tracker to look up.
    named_tickets: list[str]


class _Touch(NamedTuple):
    # A pin on the whole file.
    pin: Pin
    change: FileChange


def removal_key(pin: Pin) -> str:
    """Keep it when a person removes a ticket pin, so that no scan brings the pin back."""
    parts = [case_key(pin.case_id), pin.commit, pin.path, pin.symbol]
    return sha256(json.dumps(parts).encode()).hexdigest()[:16]


def scan_tickets(
    tip: Snapshot,
    catalog: Catalog,
    existing: Sequence[Pin],
    removed: Collection[str] = (),
    window: Window = RECENT,
    project: str = "",
) -> Scan:
    """`existing` are the pins of every source, with their tags spelt out."""
    repository = tip.repository
    since = None if window.days is None else _days_ago(window.days)
    commits = read_commits(repository, tip.commit, limit=window.commits, since=since)
    project = project or repository.hosted_name()
    cases = {each: found for each in commits if (found := _cases_of(catalog, each, project))}
    changes = dict(zip(cases, changes_of(repository, list(cases)), strict=True))
    small = [commit for commit in cases if len(changes[commit]) <= MAX_FILES_IN_COMMIT]
    touches = [
        _Touch(
            Pin(case_id, PinKind.FILE, change.path, None, "", commit.id, PinSource.TICKET, note),
            change,
        )
        for commit in small
        for change in changes[commit]
        if _is_worth_pinning(change)
        for case_id, note in cases[commit].items()
    ]
    others = [p for p in existing if p.source != PinSource.TICKET and p.kind != PinKind.GLOB]
    reached = {commit.id for commit in commits}
    earlier = [pin for pin in existing if pin.source == PinSource.TICKET]
    moved = moved_files(repository, tip.commit, tip.files, [*others, *(t.pin for t in touches)])
    own = {(case_key(pin.case_id), moved.get(pin) or pin.path) for pin in others}
    taken = set(own)
    deciding = defaultdict(list)
    for pin, change in touches:
        path = moved.get(pin) or pin.path
        if path in tip.files and (case_key(pin.case_id), path) not in taken:
            taken.add((case_key(pin.case_id), path))
            deciding[change, path].append(pin)
    wanted = {removal_key(pin): pin for pin in _narrowed(tip, deciding)}
    # A pin of another source keeps new ticket pins off its file, but takes none away.
    selecting = {(case_key(touch.pin.case_id), touch.pin.commit) for touch in touches}
    dropped = [
        pin
        for pin in earlier
        if pin.commit in reached and removal_key(pin) not in wanted
        if (case_key(pin.case_id), pin.commit) not in selecting
        or (case_key(pin.case_id), pin.path) not in own
    ]
    kept = {(case_key(pin.case_id), pin.target) for pin in set(earlier).difference(dropped)}
    added = [
        pin
        for key, pin in wanted.items()
        if key not in removed and (case_key(pin.case_id), pin.target) not in kept
    ]
    named = dict.fromkeys(key for commit in commits for key in named_keys(commit.message))
    return Scan(added, dropped, len(commits), len(cases), len(cases) - len(small), list(named))


def _days_ago(days: int) -> datetime:
    now = datetime.now(UTC)
    return now - timedelta(days=min(days, now.toordinal() - 2))


def _cases_of(catalog: Catalog, commit: Commit, project: str) -> dict[str, str]:
    """Each case that a commit selects, and its tickets among those named."""
    tickets = defaultdict(list)
    for key, ids in linked_cases(catalog, commit.message, project).items():
        for case_id in ids:
            tickets[case_id].append(key)
    return {case_id: ", ".join(keys) for case_id, keys in tickets.items()}


def _is_worth_pinning(change: FileChange) -> bool:
    # A name that is no UTF-8 could not be stored.
    is_storable = change.path.encode(errors="replace").decode() == change.path
    is_product = is_product_code(change.path) and change.path not in (*MAP_FILES, TICKET_FILE)
    return is_storable and change.status != FileStatus.REMOVED and is_product


def _narrowed(tip: Snapshot, deciding: dict[tuple[FileChange, str], list[Pin]]) -> Iterator[Pin]:
    """Put pins on whole files onto the declarations that their commits changed."""
    # By present path, so that a batch parses each file of the tip once.
    keys = sorted(deciding, key=lambda key: key[1])
    for start in range(0, len(keys), BATCH):
        batch = keys[start : start + BATCH]
        sources = {path: Source(path, text) for path, text in tip.read(path for _, path in batch)}
        read = with_edits(tip.repository, [change for change, _ in batch])
        for key, change in zip(batch, read, strict=True):
            if change.unread or not is_product_code(change.path, change.new_content):
                continue
            names = _lasting_symbols(ChangedFile(change), sources.get(key[1]))
            for pin in deciding[key]:
                narrow = [pin._replace(kind=PinKind.SYMBOL, symbol=name) for name in names]
                yield from narrow or [pin]


def _lasting_symbols(file: ChangedFile, now: Source | None) -> list[str]:
    """A pin on a declaration that has since gone would be stale from the start."""
    changed = file.symbols(with_local=False)
    if all(symbol.kind == SymbolKind.VALUE for symbol in changed) or now is None:
        return []
    present = {symbol.parts for symbol in now.symbols}
    lasting = {symbol.parts for symbol in changed} & present
    # A class stands for its methods.
    return [
        ".".join(parts)
        for parts in sorted(lasting)
        if not any(parts[:length] in lasting for length in range(1, len(parts)))
    ]
