"""Diffs, commits and branches, from clones and from bare mirrors."""

import os
import random

import pytest
from histories import CART, EDIT_REFUND, EDIT_TOTAL
from projects import posix_only

from aftershock.errors import UserError
from aftershock.repo import diffs
from aftershock.repo.commits import read_commits, search_branches, search_commits
from aftershock.repo.diffs import read_diff
from aftershock.repo.edits import find_edits
from aftershock.repo.hunks import hunks
from aftershock.repo.ranges import parse_range
from aftershock.repo.repository import MAX_FILE_BYTES, Repository


def last_diff(repository):
    return read_diff(repository, *parse_range(repository, "HEAD~1..HEAD")[:2])


def summary(changes):
    return {each.path: (each.status, each.added, each.removed, each.unread) for each in changes}


def test_a_bare_mirror_gives_each_kind_of_change(shop, tmp_path):
    shop.save({"gone.txt": "a\nb\n", "logo.png": b"\0a"})
    shop.remove("gone.txt")
    shop.edit(*EDIT_TOTAL)
    shop.git("mv", "src/cart.py", "src/basket.py")
    shop.write({"-new é.txt": "one", "logo.png": b"\0b", "big.sql": b"x" * (MAX_FILE_BYTES + 1)})
    shop.git("add", "-A")
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    shop.git("commit", "-qm", "All kinds")
    mirror = Repository(shop.clone(tmp_path / "mirror", "--mirror").root)
    assert summary(last_diff(mirror)) == {
        "-new é.txt": ("added", 1, 0, None),
        "big.sql": ("added", 0, 0, "large"),
        "gone.txt": ("removed", 0, 2, None),
        "logo.png": ("modified", 0, 0, "binary"),
        "module": ("added", 0, 0, "absent"),
        "src/basket.py": ("renamed", 1, 1, None),
    }


@posix_only
def test_any_bytes_may_be_a_name(shop):
    names = ["a\nb", ":(glob)*", os.fsdecode(b"\xff.py")]
    shop.save(dict.fromkeys(names, "x\n"))
    assert sorted(summary(last_diff(shop.repository))) == sorted(names)


def test_settings_and_attributes_change_nothing(shop, tmp_path, monkeypatch):
    shop.save({".gitattributes": "*.py -diff\n"})
    shop.change(EDIT_TOTAL, "Zoë's change")
    plain = last_diff(shop.repository), read_commits(shop.repository, "HEAD")
    (tmp_path / "config").write_text(
        "[diff]\nnoprefix=true\nexternal=false\ninterHunkContext=50\nrenames=false\n"
        "[color]\nui=always\n[i18n]\nlogOutputEncoding=latin1\n[format]\npretty=oneline\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=9")
    monkeypatch.setenv("GIT_DIR", str(tmp_path))
    assert (last_diff(shop.repository), read_commits(shop.repository, "HEAD")) == plain
    assert summary(plain[0]) == {"src/cart.py": ("modified", 1, 1, None)}


@pytest.mark.parametrize("ref", ["--output=made", "-h", "--all", "HEAD\nHEAD", "a\0b", "HEAD:src"])
def test_a_ref_is_never_an_option(shop, ref):
    with pytest.raises(UserError, match="names no commit"):
        parse_range(shop.repository, f"{ref}..HEAD")
    with pytest.raises(UserError, match="names no commit"):
        search_commits(shop.repository, ref)


def test_a_missing_mirror_is_not_taken_for_the_repository_around_it(shop):
    with pytest.raises(UserError, match="failed"):
        Repository(shop.root / "src").resolve("HEAD")


def test_ranges_read_forward_and_three_dots_start_at_the_merge_base(shop):
    fork = shop.tip.commit
    main = shop.change(EDIT_TOTAL)
    shop.git("checkout", "-qb", "side", fork)
    side = shop.change(EDIT_REFUND)
    repository = shop.repository
    assert parse_range(repository, "main...side") == (fork, side, False, False)
    assert parse_range(repository, "main..") == (main, side, False, True)
    assert parse_range(repository, f"main..{fork}") == (fork, main, True, False)
    with pytest.raises(UserError, match="same commit"):
        parse_range(repository, "side..HEAD")
    with pytest.raises(UserError, match="no range"):
        parse_range(repository, "main")


def test_commits_and_branches_can_be_searched(shop):
    first = shop.change(EDIT_TOTAL, "Round down\n\nAs [agreed].")
    second = shop.change(EDIT_REFUND, "Rename a state")
    shop.git("branch", "feature/Rounding", first)

    def found(query, **options):
        return [each.id for each in search_commits(shop.repository, "main", query, **options)]

    assert found("[AGREED") == found(first[:9]) == found("", skip=1, limit=1) == [first]
    assert found("test", limit=2) == [second, first]
    assert search_branches(shop.repository, "round") == [("feature/Rounding", first, False)]
    assert search_branches(shop.repository)[0] == ("main", second, True)


def test_hunks_carry_both_line_numbers(shop):
    shop.save({"src/cart.py": CART.replace("import math\n", "") + "extra\n"})
    [change] = last_diff(shop.repository)
    assert hunks(change, context=1) == [
        [(1, None, "import math"), (2, 1, "")],
        [(13, 12, "    return order"), (None, 13, "extra")],
    ]


def test_edits_turn_each_old_text_into_the_new_one():
    chance = random.Random(0)
    pool = [b"a\n", b"b\r\n", b"@@ -1 +1 @@\n", b"diff --git a/a/0 b/b/0\n", b"\xff\x0c\n"]
    texts = [[chance.choices(pool, k=chance.randrange(9)) for _ in "ab"] for _ in range(60)]
    found = find_edits([(b"".join(old), b"".join(new)) for old, new in texts])
    for (old, new), edits in zip(texts, found, strict=True):
        for was, now in reversed(edits):
            old[was.start - 1 : was.stop - 1] = new[now.start - 1 : now.stop - 1]
        assert old == new


def test_past_the_limits_files_go_by_path_and_then_are_refused(shop, monkeypatch):
    shop.save({"small": "1\n", "larger": "1\n" * 20})
    monkeypatch.setattr(diffs, "MAX_DIFF_BYTES", 10)
    assert {c.path: c.unread for c in last_diff(shop.repository)} == {
        "small": None,
        "larger": "large",
    }
    monkeypatch.setattr(diffs, "MAX_CHANGED_FILES", 1)
    with pytest.raises(UserError, match="2 files changed, and the limit is 1"):
        last_diff(shop.repository)
