"""`aftershock comment`."""

import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aftershock.cli.console import OK, tell
from aftershock.cli.hosting import add_host_arguments, find_host, find_number
from aftershock.errors import UserError
from aftershock.hosts.comments import DEFAULT_KEY, Outcome, keep_comment
from aftershock.report import markdown, overview
from aftershock.report.reading import read_report
from aftershock.wording import PREFIX

EXAMPLE = """\
aftershock comment report.json
aftershock comment summary.md --pull-request 12
aftershock analyze main...HEAD --cases cases.csv --format markdown | aftershock comment -"""

JSON_REPORT = re.compile(r'\s*\{\s*"aftershock_report"')
DONE = {
    Outcome.CREATED: "commented on",
    Outcome.UPDATED: "updated the comment on",
    Outcome.UNCHANGED: "the comment is already up to date on",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a JSON report, Markdown, or - for Markdown on standard input"
    )
    parser.add_argument(
        "--key",
        default=DEFAULT_KEY,
        help="each key has a comment of its own (default: %(default)s)",
    )
    add_host_arguments(parser, "its number (default: the CI job's, or the current branch's)")


def run(options: Namespace) -> int:
    # Bitbucket would print the mark.
    text = _read(options.file).removeprefix(overview.MARK).lstrip("\r\n")
    with find_host(options, Path.cwd(), needs_token=True) as host:
        number = find_number(options, host, Path.cwd())
        outcome = keep_comment(host, number, text, options.key)
        tell(f"{PREFIX}{DONE[outcome]} {host.pull_request_url(number)}")
    return OK


def _read(file: str) -> str:
    name = "standard input" if file == "-" else file
    try:
        text = (sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()).decode(
            "utf-8-sig"
        )
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text", "Save it as UTF-8.") from None
    if not text.strip():
        # The command before it in a pipe has probably failed.
        raise UserError(f"{name} is empty, so the comment is left as it is")
    if not (file.lower().endswith(".json") or JSON_REPORT.match(text)):
        return text
    if file == "-":
        raise UserError("a JSON report cannot come from standard input", "Name its file.")
    return markdown.render(read_report(Path(file)))
