"""Feature files."""

import pytest
from case_files import only_case, read, refusal

from aftershock.cases.records import Case, Step


def test_a_scenario_inherits_from_its_feature_and_rule():
    text = '''\
        @shop @SHOP-12
        Feature: Checkout
          Background:
            Given a cart
          Scenario: Leave
            When I leave
          @cards
          Rule: Cards
            Background:
              And a card
            @C7 @manual
            Scenario: Pay
              The usual way.
              When I pay
                | sum |
                | 12  |
              Then I see
                """
                Thanks
                """
              And the cart is empty
        '''
    (leave, pay), notices, format = read("features/cart/pay.feature", text)
    assert (notices, format) == ([], "Gherkin")
    assert leave == Case(
        *("features/cart/pay.feature:Leave", "Leave", ("cart", "Checkout"), ("shop", "SHOP-12")),
        *("", (Step("Given a cart"), Step("When I leave")), True, ("SHOP-12",)),
    )
    paying = Step("When I pay", "Then I see\nThanks\nAnd the cart is empty", "| sum |\n| 12 |")
    assert pay == Case(
        *("C7", "Pay", ("cart", "Checkout", "Cards"), ("shop", "SHOP-12", "cards", "manual")),
        *("The usual way.", (Step("Given a cart"), Step("And a card"), paying), False),
        ("SHOP-12",),
    )


OUTLINE = """\
Feature: Tax
  {}
  Scenario Outline: Add tax
    When I buy for <net (EUR)> in <land>
    @home
    Examples:
      | net (EUR) | land |
      | 10        | DE   |
      | 20        | FR   |
"""


def test_an_outline_is_a_case_a_row():
    cases = read("a.feature", OUTLINE.format("")).cases
    assert [(case.id, case.title, case.tags, case.steps[0].action) for case in cases] == [
        ("a.feature:Add tax [10, DE]", "Add tax [10, DE]", ("home",), "When I buy for 10 in DE"),
        ("a.feature:Add tax [20, FR]", "Add tax [20, FR]", ("home",), "When I buy for 20 in FR"),
    ]


def test_an_outline_with_an_id_stays_one_case():
    case = only_case("a.feature", OUTLINE.format("@C7"))
    assert (case.id, case.tags) == ("C7", ("home",))
    assert case.description == "| net (EUR) | land |\n| 10 | DE |\n| 20 | FR |"


def test_a_block_of_examples_may_have_the_id():
    assert only_case("a.feature", OUTLINE.format("").replace("@home", "@C8")).id == "C8"


@pytest.mark.parametrize(
    ("tags", "ids", "tickets"),
    [
        ("@id:pay-1 @issue=A-1,A-2", ["pay-1"], ("A-1", "A-2")),
        ("@TEST_QA-7 @REQ_SHOP-1", ["QA-7"], ("SHOP-1",)),
        ("@TestCaseKey=QA-T1 @#42", ["QA-T1"], ("#42",)),
        ("@C1 @testrail-C2 @ie-11", ["C1", "C2"], ()),
        ("@TC-3", ["TC-3"], ()),
    ],
)
def test_tags_give_ids_and_tickets(tags, ids, tickets):
    cases = read("a.feature", f"Feature: F\n{tags}\nScenario: S\n").cases
    assert [(case.id, case.tickets) for case in cases] == [(id, tickets) for id in ids]


def test_another_language_as_windows_saves_it():
    text = "\ufeff# language: fr\r\nFonctionnalité: F\r\nScénario: S\r\nQuand\xa0x\r\nAlors y\r\n"
    assert only_case("a.feature", text.encode()).steps == (Step("Quand x", "Alors y"),)


def test_spaces_at_the_ends_of_lines_are_dropped():
    assert only_case("a.feature", "Feature: F\nScenario: S \na \nb \n").description == "a\nb"


def test_scenarios_of_one_name_are_numbered():
    cases = read("a.feature", "Feature: F\nScenario: S\nScenario: S\n").cases
    assert [case.id for case in cases] == ["a.feature:S", "a.feature:S #2"]


def test_a_mistyped_keyword_gets_a_notice():
    notices = read("a.feature", "Feature: F\n  scenario: S\n    Given x\n").notices
    assert "line 1: 'scenario: S' below it is read as a description" in notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Feature: F\nScenario: S\nGiven x\nwhen y", "line 4: Gherkin does not allow 'when y'"),
        ("Funktionalität: F", "# language:"),
        ("# language: xx\nFeature: F", "line 1: Language not supported: xx"),
        ('Feature: F\nScenario: S\nGiven x\n"""', "ends in the middle"),
        ("Feature: F\n@C1\nScenario: A\n@C1\nScenario: B", "line 5: line 3 already has the id"),
    ],
)
def test_a_fault_is_named(text, message):
    assert message in refusal("a.feature", text)
