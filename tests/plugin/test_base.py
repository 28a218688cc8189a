"""What a run without a baseline is compared with."""

import pytest
from sample import BREAK_TAX, NEW_TEST, TOUCH_GREET, TOUCH_SHOUT, TOUCH_TAX, undo


@pytest.fixture
def branched(cold):
    """On a branch that changed the tax, while main changed the greeting."""
    cold.git("branch", "topic")
    cold.edit(*TOUCH_GREET)
    cold.commit().git("switch", "topic")
    cold.edit(*TOUCH_TAX)
    return cold.commit()


def test_default_base_is_head(branched):
    assert branched.impact().ran == set()


def test_base_counts_only_what_the_branch_changed(branched):
    result, report = branched.report("--impact-base=main")
    assert result.ran == {"test_tax"}
    assert report["impact_base"] == "main"
    assert report["resolved_base"] == branched.git("rev-parse", "main")
    assert report["effective_base"] == branched.git("merge-base", "main", "HEAD")
    assert report["merge_base_used"] is True


def test_no_merge_base_counts_both_sides(branched):
    result, report = branched.report("--impact-base=main", "--impact-no-merge-base")
    assert result.ran == {"test_tax", "test_greet"}
    assert report["effective_base"] == branched.git("rev-parse", "main")
    assert report["merge_base_used"] is False


def test_committed_staged_unstaged_and_untracked_changes_all_count(branched):
    branched.edit("tests/conftest.py", '"Ada"', '"A" + "da"')
    branched.git("add", "-A")
    branched.edit(*TOUCH_SHOUT)
    branched.write({"tests/test_new.py": NEW_TEST})
    result = branched.impact("--impact-base", "main")
    assert result.ran == {"test_tax", "test_greet", "test_shout", "test_new"}


def test_staged_edit_that_is_undone_on_disk_runs_nothing(cold):
    cold.edit(*BREAK_TAX)
    cold.git("add", "-A")
    cold.edit(*undo(BREAK_TAX))
    assert cold.impact().ran == set()


def test_annotated_tag_is_a_base_from_a_detached_head(branched):
    branched.git("tag", "-am", "release", "v1", "HEAD~1")
    branched.git("switch", "--detach")
    assert branched.impact("--impact-base=v1").ran == {"test_tax"}


def test_base_still_counts_after_a_run_against_head_began_a_baseline(branched):
    branched.impact()
    assert branched.impact("--impact-base=main").ran == {"test_tax"}


def test_recorded_tests_need_no_base_to_see_a_commit(recorded):
    recorded.edit(*BREAK_TAX)
    assert recorded.commit().impact().ran == {"test_tax"}
