"""The time and memory of `aftershock analyze` on a large, generated project.

    python benchmarks/ranking_scale.py [--cases N] [--rounds N] [--keep DIR]

It has 2,000 source files in three languages, 10,000 pins of every kind, 20 past runs, and a range
of 50 commits that changes 500 files. Code and cases draw on one vocabulary with Zipf's law, so most
cases match some keyword. It runs with a tenth of the cases too. It needs git and Linux.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate, product
from pathlib import Path
from statistics import median

FILES, CHANGED, PINS, COMMITS, ANCHORS, RUNS, FUNCTIONS = 2000, 500, 10_000, 50, 5, 20, 20
SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtvz", "aiou")]
FORMS = {
    "py": ("def {}(order, user):", "    {} = {}(order, {})", "    return order\n\n"),
    "ts": ("export function {}(order: Order) {{", "  const {} = {}(order, {});", "}\n"),
    "go": ("func {}(order *Order) {{", "\t{} := {}(order, {})", "}\n"),
}
BODY_LINES = 8


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.random = random.Random(0)
        self.vocabulary = self.random.sample(list(map("".join, product(SYLLABLES, repeat=3))), 8000)
        self.weights = list(accumulate(1 / (rank + 10) for rank in range(len(self.vocabulary))))
        self.sources: dict[str, list[str]] = {}
        self.functions: dict[str, list[str]] = {}
        self.folders = ["src/" + self.words(2, "/") for _ in range(200)]
        root.mkdir(parents=True)
        self.git("init", "-q")
        while len(self.sources) < FILES:
            self.add_source()
        self.anchors = [self.commit(list(self.sources), "Begin")]
        for _ in range(ANCHORS):
            self.anchors.append(self.commit(self.some_files(CHANGED), "Go on"))
        self.range = f"{self.commit(self.some_files(CHANGED), 'Release')}..HEAD"
        changed = self.some_files(CHANGED)
        for number in range(COMMITS):
            self.commit(changed[number::COMMITS], f"SHOP-{number} {self.words(5)}")

    def words(self, count: int, between: str = " ") -> str:
        return between.join(self.random.choices(self.vocabulary, cum_weights=self.weights, k=count))

    def some_files(self, count: int) -> list[str]:
        return self.random.sample(list(self.sources), count)

    def git(self, *words: str) -> str:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        command = ["git", *identity, "-c", "gc.auto=0", *words]
        return subprocess.check_output(command, cwd=self.root, text=True).strip()

    def statement(self, path: str) -> str:
        form = FORMS[path.rpartition(".")[2]][1]
        return form.format(self.words(1), self.words(2, "_"), self.random.randrange(1000))

    def add_source(self) -> None:
        suffix = self.random.choice(list(FORMS))
        path = f"{self.random.choice(self.folders)}/{self.words(2, '_')}.{suffix}"
        header, _, footer = FORMS[suffix]
        self.functions[path] = [self.words(3, "_") for _ in range(FUNCTIONS)]
        self.sources[path] = [
            line
            for name in self.functions[path]
            for line in (
                header.format(name),
                *(self.statement(path) for _ in range(BODY_LINES)),
                footer,
            )
        ]

    def commit(self, paths: list[str], message: str) -> str:
        for path in paths:
            lines = self.sources[path]
            for function in self.random.sample(range(FUNCTIONS), 3):
                at = function * (BODY_LINES + 2) + self.random.randint(1, BODY_LINES)
                lines[at] = "\n".join(
                    self.statement(path) for _ in range(self.random.randint(1, 3))
                )
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text("\n".join(lines))
        self.git("add", ".")
        self.git("commit", "-qm", message, "--no-gpg-sign")
        return self.git("rev-parse", "HEAD")

    def write_inputs(self, folder: Path, count: int) -> list[str]:
        """The arguments for an analysis with this many cases."""
        folder.mkdir()
        with (folder / "cases.csv").open("w", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["ID", "Title", "Folder", "Tags", "Steps", "References", "Links"])
            writer.writerows(self.case(number, count) for number in range(1, count + 1))
        pins = "".join(f"- {json.dumps(self.pin(count))}\n" for _ in range(PINS))
        (folder / "pins.yml").write_text(f"pins:\n{pins}")
        runs = "".join(f"- {json.dumps(self.past_run(count))}\n" for _ in range(RUNS))
        (folder / "history.yml").write_text(f"runs:\n{runs}")
        names = ("cases.csv", "pins.yml", "history.yml")
        return [self.range, *(f"--{name.partition('.')[0]}={folder / name}" for name in names)]

    def case(self, number: int, count: int) -> list[str]:
        return [
            f"C{number}",
            self.words(7),
            self.random.choice(self.folders),
            self.words(2, ", "),
            "\n".join(self.words(12) for _ in range(4)),
            f"SHOP-{self.random.randrange(5000)}",
            f"C{self.random.randint(1, count)}" if number % 10 == 0 else "",
        ]

    def pin(self, count: int) -> dict[str, object]:
        path, start = self.random.choice(list(self.sources)), self.random.randint(1, 180)
        targets = [
            {"file": path},
            {"file": path, "symbol": self.random.choice(self.functions[path])},
            {
                "file": path,
                "lines": f"{start}-{start + 12}",
                "commit": self.random.choice(self.anchors),
            },
            {"glob": f"{self.random.choice(self.folders)}/**/*.{self.random.choice(list(FORMS))}"},
        ]
        [target] = self.random.choices(targets, (2, 4, 3, 1))
        return {"cases": [self.random.randint(1, count)], **target}

    def past_run(self, count: int) -> dict[str, object]:
        ids = self.random.sample(range(1, count + 1), count // 100)
        return {"files": self.some_files(30), "failed": ids[:10], "passed": ids[10:]}


def measure(root: Path, arguments: list[str], output: Path) -> tuple[float, float, float]:
    """Seconds of CPU with git's, seconds on the clock, and the peak of memory in MB."""
    command = [sys.executable, "-m", "aftershock", "analyze", *arguments, "--format=json"]
    started = time.perf_counter()
    with output.open("w") as stream, subprocess.Popen(command, cwd=root, stdout=stream) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("the analysis failed")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a new folder for the project")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        project = Project(folder / "repo")
        seconds = []
        for count in (options.cases // 10, options.cases):
            arguments = project.write_inputs(folder / str(count), count)
            output = folder / str(count) / "analysis.json"
            first, *rest = (
                measure(project.root, arguments, output) for _ in range(options.rounds + 1)
            )
            indexed = [median(column) for column in zip(*rest, strict=True)]
            with output.open() as lines:
                listed = sum(line.startswith('    {"id"') for line in lines)
            print(f"{count:,} cases, of which {listed:,} are listed")
            for name, (cpu, clock, memory) in (("first run", first), ("once indexed", indexed)):
                print(f"  {name:13} {cpu:5.2f} s of CPU, {clock:5.2f} s in all, {memory:4.0f} MB")
            seconds.append(indexed[0])
        print(f"Ten times the cases cost {seconds[1] / seconds[0]:.1f} times as much.")


if __name__ == "__main__":
    main()
