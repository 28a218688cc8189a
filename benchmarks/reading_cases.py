"""The CPU time and memory that reading test cases takes in each format.

    python benchmarks/reading_cases.py [--cases N] [FORMAT ...]

Each case has three steps of its own. Each file is read in a new process. It needs Linux.
"""

import argparse
import csv
import io
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from aftershock.cases.formats import load_cases, read_results, write_cases
from aftershock.cases.records import Case, Step

WORDS = "cart card price user order page report total address coupon invoice search".split()


def made_up_cases(count):
    choose = random.Random(0)

    def sentence():
        return " ".join(choose.choices(WORDS, k=6))

    return [
        Case(
            f"C{number}",
            sentence(),
            tuple(choose.sample(WORDS, 2)),
            tuple(choose.sample(WORDS, 2)),
            sentence(),
            tuple(Step(sentence(), sentence()) for _ in range(3)),
            tickets=(f"SHOP-{number // 10}",),
        )
        for number in range(count)
    ]


def testrail_csv(cases):
    def numbered(texts):
        return "\n".join(f"{number}. {text}" for number, text in enumerate(texts, 1))

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        "ID,Title,Section Hierarchy,Labels,Preconditions,References,Steps (Step),"
        "Steps (Expected Result)".split(",")
    )
    for case in cases:
        actions, outcomes, _ = zip(*case.steps, strict=True)
        lists = " > ".join(case.folder), ", ".join(case.tags), f"<p>{case.description}</p>"
        writer.writerow([*case[:2], *lists, *case.tickets, numbered(actions), numbered(outcomes)])
    return text.getvalue().encode()


def testrail_xml(cases):
    def element(case):
        steps = "".join(
            f"<step><content>{step.action}</content><expected>{step.expected}</expected></step>"
            for step in case.steps
        )
        return (
            f"<case><id>{case.id}</id><title>{case.title}</title>"
            f"<references>{case.tickets[0]}</references><custom><preconds>{case.description}"
            f"</preconds><steps_separated>{steps}</steps_separated></custom></case>\n"
        )

    return f"<section><name>Shop</name><cases>{''.join(map(element, cases))}</cases></section>"


def feature(cases):
    return "Feature: Shop\n" + "".join(
        f"@{case.id} @{case.tags[0]} @{case.tickets[0]}\nScenario: {case.title}\n"
        + "".join(f"  When {step.action}\n  Then {step.expected}\n" for step in case.steps)
        for case in cases
    )


def junit(cases):
    tests = "".join(
        f'<testcase classname="tests.test_{case.folder[0]}" name="test_{number}" time="0.1"/>'
        for number, case in enumerate(cases)
    )
    return f'<testsuite name="pytest">{tests}</testsuite>'


FILES = {
    "csv": lambda cases: write_cases(cases, "csv"),
    "testrail.csv": testrail_csv,
    "xlsx": lambda cases: write_cases(cases, "xlsx"),
    "yaml": lambda cases: write_cases(cases, "yaml"),
    "testrail.xml": lambda cases: testrail_xml(cases).encode(),
    "feature": lambda cases: feature(cases).encode(),
    "junit": lambda cases: junit(cases).encode(),
}


def measure(path):
    start = time.process_time()
    if path.suffix == ".junit":
        found = read_results(path.name, path.read_bytes())
    else:
        found = load_cases([path]).cases
    seconds = time.process_time() - start
    # Unlike getrusage, this leaves out the memory of the parent.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    print(
        f"{path.name:20} {path.stat().st_size / 1e6:6.1f} MB {len(found):9,} cases "
        f"{seconds:6.2f} s {peak / 1000:6.0f} MB at the peak"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(FILES), help=", ".join(FILES))
    parser.add_argument("--cases", type=int, default=50_000)
    parser.add_argument("--measure", type=Path, help="read this file instead")
    options = parser.parse_args()
    if options.measure:
        measure(options.measure)
        return
    cases = made_up_cases(options.cases)
    with tempfile.TemporaryDirectory() as folder:
        for format in options.formats:
            path = Path(folder, f"cases.{format}")
            path.write_bytes(FILES[format](cases))
            subprocess.run([sys.executable, __file__, "--measure", path], check=True)


if __name__ == "__main__":
    main()
