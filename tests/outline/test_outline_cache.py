"""Each version of a file is parsed once, and a broken cache costs only time."""

import sqlite3
import zlib
from contextlib import closing

import pytest

from aftershock.outline import cache
from aftershock.outline.build import build_outline
from aftershock.outline.cache import OutlineCache

ONE, TWO = b"def f():\n    return 1\n", b"def f():\n    return 2\n"


@pytest.fixture
def parsed(monkeypatch):
    sources = []

    def build(source):
        sources.append(source)
        return build_outline(source)

    monkeypatch.setattr("aftershock.outline.build.build_outline", build)
    return sources


def run(folder, *sources):
    """Ask a new cache for outlines, as a new process would, and check them."""
    outlines = OutlineCache()
    with outlines.backed_by(lambda: folder):
        for source in sources:
            assert outlines.get(source).to_bytes() == build_outline(source).to_bytes()


def test_same_content_is_parsed_once(parsed):
    run(None, ONE, TWO, ONE)
    assert parsed == [ONE, TWO]


def test_outlines_and_failures_outlive_the_process(tmp_path, parsed):
    run(tmp_path, ONE, b"def (")
    run(tmp_path, ONE, b"def (", TWO)
    run(tmp_path, TWO)
    assert parsed == [ONE, b"def (", TWO]


def test_folder_is_not_looked_for_until_needed():
    with OutlineCache().backed_by(lambda: pytest.fail("looked for the folder")):
        pass


def test_another_format_is_not_read(tmp_path, parsed, monkeypatch):
    run(tmp_path, ONE)
    monkeypatch.setattr(cache, "FORMAT", cache.FORMAT + 1)
    run(tmp_path, ONE)
    assert parsed == [ONE, ONE]


def test_oldest_entries_are_dropped(tmp_path, parsed, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 3)
    sources = [b"x = %d" % number for number in range(10)]
    run(tmp_path, *sources)
    parsed.clear()
    run(tmp_path, sources[0], *sources[-3:])
    assert parsed == [sources[0]]


def test_missing_folder_is_harmless(tmp_path):
    run(tmp_path / "gone", ONE)


def test_file_that_is_no_database_is_harmless(tmp_path):
    run(tmp_path, ONE)
    (file,) = tmp_path.iterdir()
    file.write_bytes(b"not a database" * 100)
    run(tmp_path, ONE, TWO)


@pytest.mark.parametrize("data", [b"junk", zlib.compress(b"[[], [], null, null]")[:-3]])
def test_damaged_entry_is_replaced(tmp_path, parsed, data):
    run(tmp_path, ONE)
    (file,) = tmp_path.iterdir()
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE outlines SET data = ?", (data,))
    run(tmp_path, ONE)
    run(tmp_path, ONE)
    assert parsed == [ONE, ONE]


def test_two_runs_at_once_both_save(tmp_path, parsed):
    outlines = OutlineCache()
    with outlines.backed_by(lambda: tmp_path):
        outlines.get(ONE)
        run(tmp_path, TWO)
    run(tmp_path, ONE, TWO)
    assert parsed == [ONE, TWO]
