"""Record, edit, select and explain, in a temporary copy of the example project."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def pytest(project: Path, *flags: str, expected: int = 0) -> None:
    print(f"$ pytest {' '.join(flags)}", flush=True)
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", *flags]
    status = subprocess.run(command, cwd=project).returncode
    if status != expected:
        sys.exit(f"pytest exited with {status}, not {expected}")


def step(title: str) -> None:
    print(f"\n== {title}", flush=True)


def edit(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def main() -> None:
    os.environ.pop("PYTEST_ADDOPTS", None)
    with tempfile.TemporaryDirectory() as folder:
        project = Path(shutil.copytree(Path(__file__).with_name("shop"), Path(folder, "shop")))
        git = ["git", "-c", "user.name=demo", "-c", "user.email=demo@example.invalid"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start", "--no-gpg-sign"]):
            subprocess.run([*git, *words], cwd=project, check=True)
        prices = project / "shop" / "prices.py"

        step("Record what each test does")
        pytest(project, "--impact-record")

        step("Add a comment: nothing runs")
        edit(prices, "TAX_PERCENT = 20", "TAX_PERCENT = 20  # the standard rate")
        pytest(project, "--impact")

        # Python 3.11 records whole functions.
        who = "the one test that reaches it" if sys.version_info >= (3, 12) else "its two callers"
        step(f"Edit the members' branch of discounted(): {who} will run")
        edit(prices, "price - 10", "price - 15")
        pytest(project, "--impact")

        step("Raise TAX_PERCENT: its readers run, and one of them catches the change")
        edit(prices, "TAX_PERCENT = 20", "TAX_PERCENT = 30")
        pytest(project, "--impact", "--impact-explain", expected=1)


if __name__ == "__main__":
    main()
