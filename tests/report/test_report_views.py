"""`aftershock report`: Markdown as a parser reads it, and the page in a real browser."""

import json
import re
from html.parser import HTMLParser

import pytest
import sample
from forge import BOT
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright
from reports import grown, with_texts
from services import program
from standin_github import GitHubStandIn

from aftershock.report import markdown, page

HOSTILE = (
    "</script><!--<img src=x onerror=document.title='ran'>\"'`` ``` @team #1 *a* [b](http://c.d) "
    "| :x: $a$ www.e.f \\\n# Heading\n/close \udcff"
)


@pytest.fixture(scope="module")
def changed(recorded_template, tmp_path_factory):
    project = recorded_template.copy(tmp_path_factory.mktemp("views") / "repo")
    project.edit(*sample.TOUCH_TAX)
    project.edit(*sample.TOUCH_GREET)
    project.append("shop/names.py", "\n\ndef whisper(name):\n    return name.lower()\n")
    project.select("--report", "report.json")
    return project


@pytest.fixture(scope="module")
def report(changed):
    return json.loads((changed.root / "report.json").read_bytes())


def test_markdown_has_the_counts_the_reasons_and_the_untested_code(report):
    text = markdown.render(report)
    assert "### Aftershock: 2 of 5 tests are affected" in text
    assert "`tests/test_prices.py::test_tax`: TAX in `shop/prices.py` changed → ran" in text
    assert "- `shop/names.py`: `whisper`" in text
    assert "Skipping 18 tests saves 1m 39s of 1m 40s (99%)." in markdown.render(
        grown(report, 2, 10)
    )


@pytest.mark.parametrize("untimed", [{"selected_files": 3}, {"seconds_to_run": 0}])
def test_no_share_is_claimed_when_what_runs_has_no_time(report, untimed):
    report = grown(report, 2, 10)
    report["summary"] |= untimed
    assert "Skipping 18 tests saves 1m 39s.\n" in markdown.render(report)


def test_views_that_are_left_in_the_tree_are_no_change(changed):
    printed = changed.aftershock("report", "report.json")
    changed.write({"summary.md": printed.out})
    assert changed.aftershock("report", "report.json", "-o", "out/view.html").status == 0
    assert "<h1>2 of 5 tests" in (changed.root / "out/view.html").read_text(encoding="utf-8")
    assert changed.aftershock("verify", "report.json").status == 0


def test_a_view_never_replaces_its_report(changed, report):
    printed = changed.aftershock("report", "report.json", "--output", "./report.json")
    assert (printed.status, "is the report itself" in printed.err) == (2, True)
    assert json.loads((changed.root / "report.json").read_bytes()) == report


def test_the_suggested_setting_lifts_the_full_run(cold):
    cold.write({"notes/[a] ```b.dat": "x"}).select("--report", "report.json")
    text = cold.aftershock("report", "report.json").out
    assert "every test has to run" in text
    [setting] = [token.content for token in MarkdownIt().parse(text) if token.type == "fence"]
    cold.append("pyproject.toml", setting)
    assert cold.select("--report", "report.json") == {}
    assert "no test is affected" in cold.aftershock("report", "report.json").out


def test_comment_takes_a_report_and_refuses_other_json(changed, tmp_path, monkeypatch):
    with GitHubStandIn(tmp_path) as host:
        monkeypatch.setattr(changed, "env", host.job_variables(host.note_pull("a", "A").number))
        (tmp_path / "other.json").write_text("{}")
        assert changed.aftershock("comment", tmp_path / "other.json").status == 2
        assert changed.aftershock("comment", "report.json").status == 0
        [(user, comment)] = host.comments(1)
    assert user == BOT
    assert "\n\n### Aftershock: 2 of 5 tests are affected" in comment


class Outline(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.outside_code = [], ""
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.append(tag)

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")

    def handle_data(self, data):
        self.outside_code += "" if self.tags[-1:] == ["code"] else data


@pytest.mark.parametrize("text", [HOSTILE, "1. a", "- a", "`", "'`'"])
def test_names_stay_text_in_markdown(report, text):
    def outline(text):
        source = markdown.render(with_texts(report, text)).encode().decode()
        return Outline(MarkdownIt().enable("table").render(source))

    found, plain = outline(text), outline("a")
    assert [t for t in found.tags if "code" not in t] == [t for t in plain.tags if "code" not in t]
    assert not re.search(r"[@#*\[<|$`]|:x:|www\.", found.outside_code)


@pytest.mark.parametrize("text", ["a" * 5_000, "é " * 2_000, "` " * 2_000, "`" * 3_000])
def test_markdown_fits_in_a_comment_whatever_the_names(report, text):
    assert len(markdown.render(with_texts(report, text))) < 60_000


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page(color_scheme="dark")


@pytest.fixture
def visit(browser, tmp_path):
    """The page may ask for nothing else, and log nothing."""
    events = []

    def visit(report):
        (tmp_path / "view.html").write_bytes(page.render(report).encode())
        browser.goto((tmp_path / "view.html").as_uri())
        return browser

    def note(event):
        events.append(event)

    for name in ("request", "console", "pageerror"):
        browser.on(name, note)
    yield visit
    for name in ("request", "console", "pageerror"):
        browser.remove_listener(name, note)
    assert len(events) == 1, events


def test_the_page_is_filtered_from_the_keyboard(visit, report):
    view = visit(report)
    names = view.locator(".test code")
    expect(names).to_have_text(["test_greet", "test_tax"])
    expect(view.locator("#untested")).to_contain_text("whisper")
    expect(view.locator(".flow path")).to_have_count(2)
    view.locator(".causes").get_by_role("button", name="prices.py").press("Enter")
    expect(names).to_have_text(["test_tax"])
    expect(view.locator(".steps")).to_contain_text("TAX in shop/prices.py changed")
    view.get_by_role("radio", name="Affected").press("ArrowRight")
    expect(names).to_have_count(3)
    view.keyboard.type("/PRICES guest")
    expect(names).to_have_text(["test_guest"])
    expect(view.locator("body")).to_have_css("background-color", "rgb(13, 16, 23)")
    view.get_by_role("button", name="Light theme").press("Enter")
    expect(view.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


def test_a_long_list_is_drawn_a_part_at_a_time(visit, report):
    view = visit(grown(report, 120, 150))
    expect(view.get_by_role("status")).to_contain_text("1,800 tests in 120 files")
    expect(view.locator(".file")).to_have_count(50)
    view.get_by_role("button", name="Show more").press("Enter")
    expect(view.locator(".file summary").nth(50)).to_be_focused()
    view.locator(".files button").first.press("Enter")
    view.get_by_text("All", exact=True).click()
    view.get_by_label("Order").select_option("time")
    expect(view.locator(".test")).to_have_count(100)
    expect(view.locator(".test code").first).to_have_text("test_case[149]")


def test_names_stay_text_in_the_page(visit, report):
    hostile = with_texts(report, HOSTILE)
    assert Outline(page.render(hostile)).tags == Outline(page.render(with_texts(report, "a"))).tags
    view = visit(hostile)
    view.locator(".files button").first.press("Enter")
    expect(view.locator(".test code").first).to_contain_text("</script><!--<img src=x")
    expect(view.locator("img")).to_have_count(0)
