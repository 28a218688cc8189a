"""The plain YAML form."""

import pytest
from case_files import only_case, read, refusal

from aftershock.cases.formats import preview
from aftershock.cases.records import Case, Step


def test_every_key():
    text = """\
        cases:
          - id: C1
            title: Pay by card  # the usual way, see #42
            folder: Shop/Checkout
            tags: [smoke, "a, b"]
            description: |
              Signed in, as in #42.
            automated: yes
            tickets: [SHOP-12, "#42"]
            links: [C2]
            steps:
              - Open the cart
              - Enter the code: 1234
              - {action: Pay, data: Visa, expected: A receipt}
        """
    steps = (Step("Open the cart"), Step("Enter the code: 1234"), Step("Pay", "A receipt", "Visa"))
    case = Case(
        *("C1", "Pay by card", ("Shop", "Checkout"), ("smoke", "a, b"), "Signed in, as in #42."),
        *(steps, True, ("SHOP-12", "#42"), ("C2",)),
    )
    assert read("a.yml", text) == ([case], [], "YAML")


@pytest.mark.parametrize(
    "text",
    [
        "- {id: C1, title: Pay}",
        "cases:\n- id: C1\n  title: Pay",
        "cases:\n  C1: {title: Pay}",
        "C1: {title: Pay}",
        "---\nid: C1\ntitle: Pay\n---\n",
        "\ufeff- ID: C1\r\n  Name: Pay\r\n  tags:\r\n  folder: ~\r\n  steps: null\r\n",
    ],
)
def test_each_shape_gives_the_same_case(text):
    assert read("a.yaml", text.encode()) == ([Case("C1", "Pay")], [], "YAML")


@pytest.mark.parametrize("typed", ["007", "1.10", "no", "1e3", "12:30", "2024-01-02", "0x1F"])
def test_values_stay_as_typed(typed):
    case = only_case("a.yml", f"- id: {typed}\n  title: {typed}\n  tags: {typed}")
    assert case == Case(typed, typed, tags=(typed,))


def test_lists_may_be_written_as_text():
    text = "- {id: 1, title: T, tags: 'a, b', steps: \"1. Open\\n2. Pay\", expected: Paid}"
    steps = (Step("Open"), Step("Pay", "Paid"))
    assert only_case("a.yml", text) == Case("1", "T", tags=("a", "b"), steps=steps)


def test_the_expected_result_of_a_case_belongs_to_its_last_step():
    case = only_case("a.yml", "- {id: 1, title: T, steps: [Open, Pay], expected: Paid}")
    assert case.steps == (Step("Open"), Step("Pay", "Paid"))


def test_anchors_and_merges():
    text = """\
        - &first {id: 1, title: Pay, folder: Shop, tags: &tags [smoke]}
        - {<<: *first, id: 2, title: Ship, links: *tags}
        """
    second = Case("2", "Ship", ("Shop",), ("smoke",), links=("smoke",))
    assert read("a.yml", text).cases[1] == second


@pytest.mark.parametrize(
    "typed",
    [
        "tickets: #42",
        "tickets: [#42]",
        "tickets: A-1, #42",
        "description: Café bug #42",
        "tickets:\n   - #42",
        "tickets: [A-1, #42\n   ]",
        "tickets: [\n   A-1,\n   #42,\n   ]",
    ],
)
def test_a_ticket_that_yaml_takes_for_a_comment_is_refused(typed):
    assert "takes #42 for a comment" in refusal("a.yml", f"- id: 1\n  title: T\n  {typed}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- id: 1\n  title: a: b", "line 2: this is not valid YAML"),
        ("- id: 1\n  title: 'T\n  tags: a\n", "from line 2"),
        ("- id: 1\n  title: a\x00", "line 2: this is not valid YAML (control characters"),
        ("- id: 1\n  title: !urgent fix", "line 2: YAML takes '!urgent' for a type"),
        ("- id: 1\n  title: *bold", "line 2: no finished value has the anchor 'bold'"),
        ("- id: 1\n  title: [Login]", "line 1: 'title' holds a list"),
        ("- id: 1\n  title: A\n  id: 2\n  title: B", "the key 'id' is given twice"),
        ("- {id: C7, title: A}\n- {id: 007, title: B}", "line 2: line 1 already has the id"),
        ("- id: 1", "line 1: '1' has no title"),
        ("- {id: 1, title: T, tikets: A-1}", "Did you mean 'tickets'?"),
        ("- {id: 1, title: T, automated: partly}", "'automated' is 'partly'"),
        ("- {id: 1, title: T, steps: [{action: A, expcted: B}]}", "the key 'expcted'"),
        ("- Pay by card", "'Pay by card' stands where a case should"),
        ("casses: []", "it has 'casses', but no 'cases'"),
    ],
)
def test_a_fault_is_named(text, message):
    assert message in refusal("a.yml", text)


def test_other_keys_get_one_notice():
    text = "- {id: 1, title: A, priority: high}\n- {id: 2, title: B, priority: low}"
    assert read("a.yml", text).notices == ["a.yml: unknown keys were not read: 'priority'"]


def test_the_preview_shows_cases_and_offers_no_columns():
    shown = preview("a.yml", b"- {id: 1, title: Pay}")
    assert (shown.format, shown.headers[:2], shown.fields) == ("YAML", ["ID", "Title"], [])
    assert [row[:2] for row in shown.rows] == [["1", "Pay"]]
