"""The commands. Only the module of the one that is called gets imported.

Each module has `EXAMPLE`, `add_arguments(parser)` and `run(options)`, which gives the exit status.
"""

from typing import NamedTuple


class Command(NamedTuple):
    purpose: str
    # The extra that it needs.
    extra: str = ""


GROUPS = {
    "baseline": "Import, merge and share baselines.",
    "audit": "Check on your own code that no test is skipped wrongly.",
    "pins": "Work with the links from test cases to code.",
}
COMMANDS = {
    "select": Command("Print the tests that a change can affect, without running any code."),
    "explain": Command("Say why a test runs or is skipped, or which tests depend on some code."),
    "status": Command("Show the state of the baseline, and what limits selection."),
    "watch": Command("Run the affected tests whenever a file is saved.", "watch"),
    "changed": Command("Run the tests for some changed files, as a pre-commit hook."),
    "verify": Command("Derive a report's witnesses again, and check them."),
    "report": Command("Render a report as Markdown or HTML."),
    "comment": Command("Keep one comment on a pull request up to date.", "hosts"),
    "baseline import": Command("Make a baseline from coverage.py's data.", "coverage"),
    "baseline merge": Command("Join the baselines of a run's shards."),
    "baseline push": Command("Upload the baseline to a server.", "hosts"),
    "baseline pull": Command("Download a baseline from a server.", "hosts"),
    "audit faults": Command("Seed faults in a scratch copy, and compare with full runs."),
    "audit history": Command("Replay commits in a scratch clone, and compare with full runs."),
    "analyze": Command("Rank manual and automated test cases for a range of commits.", "cases"),
    "pins check": Command("List stale pins, and problems in markers and map files.", "cases"),
    "pins scan": Command("Derive pins from past commits that name tickets.", "cases"),
    "serve": Command("Start the team web application.", "server"),
    "worker": Command("Do the web application's background work.", "server"),
    "backup": Command("Write all of the web application's data to one file.", "server"),
    "restore": Command("Fill an empty web application from a backup.", "server"),
}


def module_of(name: str) -> str:
    return f"aftershock.cli.{name.replace(' ', '_')}"
