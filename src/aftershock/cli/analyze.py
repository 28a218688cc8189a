"""`aftershock analyze`."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from io import TextIOWrapper
from pathlib import Path

from aftershock.baseline.store import FOLDER, Store
from aftershock.cases.ai.settings import AiSettings
from aftershock.cases.analysis import Request, analyze
from aftershock.cases.catalog import Catalog
from aftershock.cases.code_selection import select_tests
from aftershock.cases.model import THRESHOLD, Analysis, CodeSelection, PastRun, Phase, Progress
from aftershock.cases.run_files import read_history, run_of_range
from aftershock.cases.views import document, markdown, page, table, text
from aftershock.cases.views.phrases import lists
from aftershock.cli import case_inputs
from aftershock.cli.console import OK, positive_integer, tell
from aftershock.cli.hosting import add_host_arguments, pull_request_changes
from aftershock.errors import UserError
from aftershock.outline.cache import collector_paused
from aftershock.pins.declared import scan_map_files, scan_markers
from aftershock.pins.model import Declared
from aftershock.repo.diffs import list_changes
from aftershock.repo.ranges import Range, parse_range, resolve_range
from aftershock.repo.repository import Repository
from aftershock.repo.snapshots import Snapshot
from aftershock.wording import PREFIX

EXAMPLE = """aftershock analyze v1.4..HEAD --cases cases.csv
aftershock analyze main...feature --cases cases.xlsx features/ --format html > impact.html"""
FORMATS: dict[str, Callable[[Analysis], str]] = {
    "text": text.render,
    "json": document.render,
    "markdown": markdown.render,
    "csv": table.render,
    "html": page.render,
}
# Unless --min-score says otherwise, these list only the strongest related cases.
BRIEF_FORMATS = {"text": text.render, "markdown": markdown.render}
RELATED_SHOWN = 20
KEY_VARIABLE = "AFTERSHOCK_AI_KEY"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "range", metavar="BASE..HEAD", nargs="?", help="or BASE...HEAD, from the merge base"
    )
    case_inputs.add_inputs(parser, needs_cases=True)
    case_inputs.add_files(parser, "--history", "YAML lists of past runs, the oldest first")
    parser.add_argument(
        "--run",
        dest="runs",
        nargs=2,
        action="append",
        default=[],
        metavar=("BASE..HEAD", "JUNIT"),
        help="a past run: the commits that it was for, and its results",
    )
    parser.add_argument(
        "--threshold",
        type=_score,
        default=THRESHOLD,
        metavar="N",
        help="the score from which a case is affected (default: %(default)s)",
    )
    parser.add_argument(
        "--min-score", type=_score, metavar="N", help="list exactly the cases from this score up"
    )
    code = parser.add_mutually_exclusive_group()
    code.add_argument(
        "--baseline",
        type=Path,
        metavar="FILE",
        help=f"the records of the pytest tests (default: {FOLDER}/baseline.db, if there is one)",
    )
    code.add_argument("--no-code", action="store_true", help="do not select pytest tests")
    parser.add_argument("--format", choices=FORMATS, default="text", help="(default: %(default)s)")
    add_host_arguments(parser, "analyze this pull request instead of a range")
    ai = parser.add_argument_group(
        "AI", f"These send the diff and cases to a model. Its key is read from {KEY_VARIABLE}."
    )
    ai.add_argument(
        "--ai-url", metavar="URL", help="an OpenAI-compatible endpoint, without /chat/completions"
    )
    ai.add_argument("--ai-model", metavar="NAME")
    for flag, default, purpose in (
        ("--ai-context", AiSettings.context_tokens, "tokens that a request and its reply may take"),
        ("--ai-candidates", AiSettings.max_candidates, "the most cases to ask about"),
        ("--ai-timeout", AiSettings.timeout_seconds, "seconds to wait for each reply"),
    ):
        purpose += " (default: %(default)s)"
        ai.add_argument(flag, type=positive_integer, default=default, metavar="N", help=purpose)


@collector_paused()
def run(options: Namespace) -> int:
    ai = _ai_settings(options)
    repository = Repository.around(options.repo)
    commits, title = _commits(repository, options)
    pins, problems = _pins(repository, commits, options.pins)
    index = case_inputs.load_index(repository, options.cases)
    history = list(_history(repository, index.catalog, options))
    code = _code(repository, commits, options)
    request = Request(commits, index, pins, problems, history, code, options.threshold, ai)
    _show(analyze(repository, request._replace(title=title), _tell_progress), options)
    return OK


def _commits(repository: Repository, options: Namespace) -> tuple[Range, str]:
    """With the title of the pull request, if it is one."""
    if bool(options.range) == bool(options.pull_request):
        remedy = "Put the range first: --cases takes each word after it for a file."
        raise UserError(
            "give either BASE..HEAD or --pull-request N", "" if options.range else remedy
        )
    if options.range:
        return parse_range(repository, options.range), ""
    pull, (base, head, notice) = pull_request_changes(options, repository.folder)
    if notice:
        tell(f"{PREFIX}{notice}")
    return resolve_range(repository, base, head), pull.title


def _code(repository: Repository, commits: Range, options: Namespace) -> CodeSelection:
    if options.no_code:
        return CodeSelection()
    if options.baseline and not options.baseline.is_file():
        raise UserError(f"there is no baseline at {options.baseline}")
    file = options.baseline or Store.of(repository.folder).file
    return select_tests(repository, commits.base, commits.head, file if file.is_file() else None)


def _score(word: str) -> int:
    if (score := positive_integer(word)) > 100:
        raise ArgumentTypeError(f"{word!r} is not a score from 1 to 100")
    return score


def _ai_settings(options: Namespace) -> AiSettings | None:
    if not (options.ai_url or options.ai_model):
        return None
    if not (options.ai_url and options.ai_model):
        raise UserError("--ai-url and --ai-model go together")
    return AiSettings(
        options.ai_url,
        options.ai_model,
        os.environ.get(KEY_VARIABLE, "").strip(),
        context_tokens=options.ai_context,
        max_candidates=options.ai_candidates,
        # A lower cap holds in a small project too.
        small_project=0
        if options.ai_candidates < AiSettings.max_candidates
        else AiSettings.small_project,
        timeout_seconds=options.ai_timeout,
    )


def _pins(repository: Repository, commits: Range, files: list[Path]) -> Declared:
    """What is declared today also applies to an older range."""
    declared = case_inputs.refuse_unreadable(case_inputs.read_pins(files))
    if repository.find_commits(["HEAD"]):
        checkout = case_inputs.open_checkout(repository)
        declared.include(case_inputs.read_ticket_pins(checkout, files))
        declared.include(scan_map_files(checkout))
        if checkout.commit != commits.head:
            [changes] = list_changes(repository, [(commits.base, commits.head)])
            paths = (change.path for change in changes)
            declared.pins.extend(scan_markers(Snapshot(repository, "HEAD"), paths).pins)
    return declared


def _history(repository: Repository, catalog: Catalog, options: Namespace) -> Iterator[PastRun]:
    for file in options.history:
        yield from read_history(file, repository, catalog)
    reports: dict[str, list[Path]] = {}
    for commits, report in options.runs:
        reports.setdefault(commits, []).append(Path(report))
    yield from (run_of_range(repository, catalog, *each) for each in reports.items())


def _tell_progress(progress: Progress) -> None:
    if progress.phase == Phase.AI and sys.stderr.isatty():
        tell(f"{PREFIX}the model has ranked {progress.done:,} of {progress.total:,} cases")


def _show(analysis: Analysis, options: Namespace) -> None:
    if options.min_score:
        kept = [case for case in analysis.cases if case.score >= options.min_score]
        analysis = analysis._replace(cases=kept)
    if options.format != "text" and isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    render = BRIEF_FORMATS.get(options.format) if not options.min_score else None
    sys.stdout.write(
        render(analysis, RELATED_SHOWN) if render else FORMATS[options.format](analysis)
    )
    if options.format == "csv":
        # A table has no place for these.
        for heading, lines in lists(analysis):
            tell(heading)
            for line in lines:
                tell(f"  {line}")
