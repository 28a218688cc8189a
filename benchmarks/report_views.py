"""Time the Markdown and HTML views of a report, and the page's filters in Chromium.

python benchmarks/report_views.py REPORT [--tests 100000]

The report's tests are repeated in further folders until there are that many.
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from aftershock.report import markdown, page
from aftershock.report.reading import read_report

# Each gives the milliseconds until the page has been laid out again.
TIMED = """([name, value]) => {
    const start = performance.now(), form = document.getElementById("filters");
    form.elements[name].value = value;
    form.elements.words.dispatchEvent(new Event("input", {bubbles: true}));
    document.body.offsetHeight;
    return performance.now() - start;
}"""
LOADED = "performance.getEntriesByType('navigation')[0].loadEventEnd"


def enlarge(report, tests):
    originals = {kind: report[kind][:] for kind in ("selected", "skipped")}
    for copy in range(tests // sum(map(len, originals.values()))):
        for kind, entries in originals.items():
            report[kind] += [each | {"test": f"part_{copy}/{each['test']}"} for each in entries]
    return report


def timed(label, work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    print(f"{label}: {time.process_time() - start:.2f} CPU s")
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--tests", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        file, view = Path(scratch, "report.json"), Path(scratch, "report.html")
        file.write_text(json.dumps(enlarge(read_report(options.report), options.tests)))
        report = timed("read", read_report, file)
        print(f"  {len(timed('Markdown', markdown.render, report).encode()):,} bytes")
        print(f"  {view.write_bytes(timed('HTML', page.render, report).encode()):,} bytes")
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(view.as_uri())
        print(f"load: {tab.evaluate(LOADED):.0f} ms")
        for setting in (("show", "all"), ("words", "t"), ("order", "time"), ("words", "part_7 a")):
            print(f"{'='.join(setting)}: {tab.evaluate(TIMED, setting):.0f} ms")


if __name__ == "__main__":
    main()
