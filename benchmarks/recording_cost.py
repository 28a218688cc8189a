"""The CPU cost of recording beside pytest-testmon's, on source releases from PyPI.

    python benchmarks/recording_cost.py [--rounds N]

Runs are interleaved. Each tool starts from no stored data, then records again over its own.
It needs git and a POSIX system.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from statistics import median

CHECKOUT = Path(__file__).resolve().parents[1]
SUBJECTS = {
    "click==8.5.1": [],
    "flask==3.1.3": ["asgiref", "python-dotenv", "greenlet"],
}
TOOLS = ["pytest==9.0.*", "pytest-testmon==2.4.2"]
OURS, TESTMON = ["--impact-record"], ["--testmon-noselect"]
RUNS = {
    "plain": [],
    "Aftershock, first": OURS,
    "Aftershock, again": OURS,
    "testmon, first": TESTMON,
    "testmon, again": TESTMON,
}


def prepare(folder: Path, release: str, needs: list[str]) -> tuple[Path, Path]:
    python = folder / "venv" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pip = [python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    source_only = ["--no-deps", "--no-binary", release.partition("=")[0]]
    subprocess.run([*pip, "download", *source_only, "--dest", folder, release], check=True)
    archive = next(folder.glob("*.tar.gz"))
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    project = folder / archive.name.removesuffix(".tar.gz")
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Release", "--no-gpg-sign"]):
        subprocess.run([*git, *words], cwd=project, check=True)
    subprocess.run([*pip, "install", CHECKOUT, "-e", project, *TOOLS, *needs], check=True)
    return python, project


def cpu_seconds(python: Path, project: Path, flags: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([python, "-m", "pytest", "-q", *flags], cwd=project, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    # A release's own test may fail with newer dependencies, which costs every tool the same.
    if done.returncode > 1:
        sys.exit(done.stdout.decode(errors="replace") + done.stderr.decode(errors="replace"))
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(python: Path, project: Path, rounds: int) -> dict[str, list[float]]:
    cpu_seconds(python, project, [])
    seconds: dict[str, list[float]] = {name: [] for name in RUNS}
    for _ in range(rounds):
        shutil.rmtree(project / ".aftershock", ignore_errors=True)
        for file in project.glob(".testmondata*"):
            file.unlink()
        for name, flags in RUNS.items():
            seconds[name].append(cpu_seconds(python, project, flags))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    # Without bytecode, compiling the tests would swell the plain run and flatter every tool.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for release, needs in SUBJECTS.items():
        with tempfile.TemporaryDirectory() as folder:
            seconds = measure(*prepare(Path(folder), release, needs), rounds)
        plain = seconds.pop("plain")
        print(f"{release}: a plain run takes {median(plain):.2f} s of CPU")
        for name, times in seconds.items():
            ratios = [time / base for time, base in zip(times, plain, strict=True)]
            print(f"  {name:18} {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
