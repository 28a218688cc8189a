"""Find code that has left its file for another."""

from aftershock.pins.locating import Location
from aftershock.pins.model import Pin, PinKind, Span
from aftershock.pins.roles import is_product_code
from aftershock.pins.source import Source
from aftershock.pins.symbols import name_parts
from aftershock.repo.diffs import list_changes
from aftershock.repo.snapshots import Snapshot


def new_homes(tip: Snapshot, pin: Pin) -> list[Location]:
    """The files that have gained its symbol, or all of its lines, since the pin's commit."""
    repository = tip.repository
    if pin.kind in (PinKind.FILE, PinKind.GLOB) or not repository.find_commits([pin.commit]):
        return []
    before = Snapshot(repository, pin.commit)
    block = _block(before, pin)
    if not (
        needle := name_parts(pin.symbol)[-1] if pin.symbol else max(block, key=len, default="")
    ):
        return []

    def spans(path: str, content: bytes) -> list[Span]:
        if needle.encode(errors="replace") not in content:
            return []
        source = Source(path, content)
        return source.find(pin.symbol) if pin.symbol else _copies(block, source)

    [changes] = list_changes(repository, [(before.commit, tip.commit)])
    # A test's stand-in of the same name is not the code.
    alike = [each for each in changes if is_product_code(each.path) == is_product_code(pin.path)]
    old_paths = {each.path: each.old_path for each in alike}
    found = {path: places for path, text in tip.read(old_paths) if (places := spans(path, text))}
    had = {
        path for path, text in before.read(map(old_paths.__getitem__, found)) if spans(path, text)
    }
    return [Location(pin, path, found[path]) for path in found if old_paths[path] not in had]


def _block(snapshot: Snapshot, pin: Pin) -> list[str]:
    if not pin.lines:
        return []
    lines = Source(pin.path, dict(snapshot.read([pin.path])).get(pin.path, b"")).lines
    return [line.strip() for line in lines[pin.lines.start - 1 : pin.lines.end]]


def _copies(block: list[str], source: Source) -> list[Span]:
    lines, size = [line.strip() for line in source.lines], len(block)
    starts = (at for at, line in enumerate(lines) if line == block[0])
    return [Span(at + 1, at + size) for at in starts if lines[at : at + size] == block]
