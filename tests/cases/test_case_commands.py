"""`aftershock analyze`, `pins check` and `pins scan`."""

import csv
import io
import os

import pytest
from histories import CART, EDIT_TOTAL, History
from standins import STAND_INS

from aftershock.cases import index_cache

CASES = "ID,Title,Tags,References\nC1,Sums,,SHOP-1\nC2,Other,smoke,\nC3,Third,,\n"
ANALYZE = ("analyze", "HEAD~1..HEAD", "--cases", "../cases.csv")
SCAN = ("pins", "scan", "--cases", "../cases.csv")


@pytest.fixture
def shop(tmp_path):
    history = History.begin(tmp_path).write({"../cases.csv": CASES})
    history.change(EDIT_TOTAL, "SHOP-1")
    return history


def kinds(output):
    return {case["id"]: [each["kind"] for each in case["reasons"]] for case in output.json["cases"]}


def test_json_has_cases_uncovered_files_stale_pins_and_notices(shop):
    shop.edit("src/cart.py", "floor", "trunc")
    shop.save({"zebra.cfg": "1"})
    shop.write({"../pins.yml": "pins:\n- {cases: [2, 99], file: src/cart.py, symbol: gone}\n"})
    words = ("analyze", "HEAD..HEAD~1", "--cases", "../cases.csv", "--pins", "../pins.yml")
    document = shop.run(*words, "--format", "json").json
    [case] = document["cases"]
    assert (case["id"], case["title"], case["score"], case["tier"]) == (
        "C2",
        "Other",
        100,
        "pinned",
    )
    assert case["reasons"][0]["stale"] and "gone in src/cart.py" in case["reasons"][0]["detail"]
    assert document["uncovered_files"] == ["zebra.cfg"]
    assert [(p["case_id"], p["reason"]) for p in document["stale_pins"]] == [("C2", "symbol-gone")]
    assert [each["message"] for each in document["problems"]] == ["case 99 does not exist"]
    assert [each["kind"] for each in document["notices"]] == ["swapped", "pin-problem", "ai-off"]


def test_todays_markers_and_map_apply_to_an_older_range_and_in_a_mirror(shop, tmp_path):
    shop.change(("src/cart.py", "def total", "# @aftershock case:3\ndef total"))
    shop.write({"testmap.yml": "pins: [{glob: src/**, tags: [smoke]}]"})
    words = ("analyze", "HEAD~2..HEAD~1", "--cases", "../cases.csv", "--format", "json")
    expected = {"C1": ["ticket"], "C2": ["pin"], "C3": ["pin"]}
    assert kinds(shop.run(*words)) == expected
    assert shop.git("status", "--short") == "?? testmap.yml"
    shop.save()
    mirror = shop.clone(tmp_path / "mirror", "--mirror").root
    assert kinds(shop.run("analyze", "HEAD~3..HEAD~2", *words[2:], "--repo", mirror)) == expected


def test_users_text_stays_text_in_every_format(shop):
    title = "=1+1 <b>|[a](b) @team"
    shop.write({"../cases.csv": f"ID,Title,References\nC1,{title},SHOP-1\n"})
    shop.save({"\x1b[2J.cfg" if os.name == "posix" else "a.cfg": "1"}, "SHOP-1")
    shop.save({"<i>\x1b.cfg" if os.name == "posix" else "b.cfg": "2"})
    words = ("analyze", "HEAD~2..HEAD", *ANALYZE[2:], "--format")
    shown = {name: shop.run(*words, name).out for name in ("text", "markdown", "html", "csv")}
    assert not any("\x1b" in text for text in shown.values())
    assert f"   95  C1  {title}\n" in shown["text"]
    assert r"| `=1+1` `<b>\|[a](b`) `@team` |" in shown["markdown"]
    assert "=1+1 &lt;b&gt;|" in shown["html"] and "<i>" not in shown["html"]
    assert list(csv.reader(io.StringIO(shown["csv"])))[1][:2] == ["C1", f"'{title}"]


def test_text_lists_only_the_strongest_related_cases_unless_asked(shop):
    shop.write({"../cases.csv": CASES + "".join(f"R{n},Total,,\n" for n in range(25))})
    assert "And 5 more." in shop.run(*ANALYZE, "--threshold", "90").out
    assert shop.run(*ANALYZE, "--threshold", "90", "--min-score", "1").out.count("Total") == 25
    assert "Total" not in shop.run(*ANALYZE, "--min-score", "90").out


def test_past_runs_come_from_a_history_file_or_from_junit(shop):
    report = '<testsuite><testcase name="C3 works"><failure/></testcase></testsuite>'
    runs = "runs:\n- {name: R1, files: [src/cart.py], added: [2], results: out.xml}\n"
    shop.write({"../qa/out.xml": report, "../qa/runs.yml": runs})
    expected = {"C1": ["ticket"], "C3": ["history"]}
    words = (*ANALYZE, "--format", "json")
    assert kinds(shop.run(*words, "--run", "HEAD~1..HEAD", "../qa/out.xml")) == expected
    assert kinds(shop.run(*words, "--history", "../qa/runs.yml")) == expected | {"C2": ["history"]}


def test_a_range_that_was_taken_for_a_case_file_gets_a_hint(shop):
    printed = shop.run("analyze", "--cases", "../cases.csv", "HEAD~1..HEAD")
    assert printed.status == 2 and "Put the range first" in printed.err


def test_bad_input_is_named(shop):
    shop.write({"a.yml": "pins: [", "b.yml": "- range: v9..HEAD", "c.yml": "- failed: [1]"})
    for words, message in {
        ("--pins", "a.yml"): "it is not valid YAML",
        ("--pins", "none.yml"): "cannot read none.yml",
        ("--cases", "none.csv"): "cannot read none.csv",
        ("--history", "b.yml"): "b.yml:1: 'v9' names no commit",
        ("--history", "c.yml"): "c.yml:1: the run has no `range` or `files`",
        ("--ai-model", "small"): "go together",
        ("--repo", "none"): "none is no folder",
    }.items():
        output = shop.run(*ANALYZE, *words)
        assert (output.status, output.out) == (2, "") and message in output.err


def test_cases_are_parsed_again_only_when_their_content_changes(shop, monkeypatch):
    loads, load = [], index_cache.load_cases
    monkeypatch.setattr(index_cache, "load_cases", lambda paths: loads.append(1) or load(paths))
    first = shop.run(*ANALYZE).out
    shop.write({"../cases.csv": CASES})
    assert (shop.run(*ANALYZE).out, len(loads)) == (first, 1)
    [stored] = shop.root.glob(".aftershock/cases/*.npz")
    stored.write_bytes(stored.read_bytes()[:300])
    assert (shop.run(*ANALYZE).out, len(loads)) == (first, 2)
    shop.write({"../cases.csv": CASES.replace("Sums", "Adds")})
    assert shop.run(*ANALYZE).out == first.replace("Sums", "Adds")


def test_check_lists_each_problem_and_stale_pin_in_the_working_tree(shop):
    shop.write(
        {
            "../others.csv": "ID,Title\nC50,Theirs\n",
            "src/cart.py": CART.replace("def total", "# @testplanit case:1,40,50\ndef total"),
            "tests/test_a.py": "def test_x(): ...\n",
            ".testplanit/testmap.yml": "pins: [",
            "testmap.yml": """\
                pins:
                  - {glob: src/**, tags: [smoke, none]}
                  - {cases: [1]}
                  - {glob: lib/**, cases: [C1]}
                  - {file: src/cart.py, symbol: gone, tests: [tests/test_a.py::test_y, none.py]}
                """,
        }
    )
    words = ("pins", "check", "--cases", "../cases.csv", "--other-cases", "../others.csv")
    output = shop.run(*words, "--format", "json")
    assert output.status == 1
    assert sorted(each["kind"] for each in output.json["problems"]) == [
        "bad-entry",
        "empty-tag",
        "other-project",
        "syntax",
        "unknown-case",
        "unknown-test",
        "unknown-test",
    ]
    assert {each["reason"] for each in output.json["stale_pins"]} == {"no-match", "symbol-gone"}
    assert "src/cart.py:4: case 40 does not exist\n" in shop.run(*words).out
    assert shop.run("pins", "check").out.endswith(
        "4 problems. Pass --cases to check their ids and tags too.\n"
    )
    assert shop.run(*words, "--ref", "HEAD")[:2] == (0, "0 pins, 0 stale, 0 problems.\n")


def test_scanned_pins_apply_and_a_deleted_one_stays_away(shop):
    file = shop.root / "ticket-pins.yml"
    assert "+ C1 on total in src/cart.py" in shop.run(*SCAN, "--dry-run").out and not file.exists()
    shop.run(*SCAN)
    shop.change(("src/cart.py", "floor", "trunc"))
    assert kinds(shop.run(*ANALYZE, "--format", "json")) == {"C1": ["pin"]}
    file.write_text("pins:\nmade:" + file.read_text().partition("\nmade:")[2])
    shop.save({"a.cfg": "1"}, "SHOP-1")
    for _ in range(2):
        shop.run(*SCAN, "--all")
        assert "a.cfg" in file.read_text() and "total" not in file.read_text()


def test_a_scan_never_overwrites_what_people_wrote(shop):
    for text in ("pins: [{glob: a, cases: [1]}]", "pins: [", "cases: []", "# Only a comment.\n"):
        shop.write({"mine.yml": text})
        assert shop.run(*SCAN, "--output", "mine.yml").status == 2
        assert (shop.root / "mine.yml").read_text() == text


def test_a_ticket_in_a_pull_requests_title_covers_its_files(tmp_path, monkeypatch):
    shop = History.begin(tmp_path, {"cases.csv": "ID,Title,References\nC7,Money back,SHOP-9\n"})
    with STAND_INS["github"](tmp_path / "host") as host:
        host.push("main", {"readme": "1"})
        host.push("topic", {"zebra.js": "let a = 1;\n"})
        host.open_pull("topic", "SHOP-9 Stripes")
        monkeypatch.setenv("AFTERSHOCK_HOST_TOKEN", host.token)
        where = ["--host=github", f"--repository-url={host.url}", f"--api-url={host.api_url}"]
        found = shop.run(
            "analyze", "--pull-request=1", "--cases=cases.csv", "--format=json", *where
        ).json
    assert [(case["id"], case["score"]) for case in found["cases"]] == [("C7", 95)]
    assert found["uncovered_files"] == []
