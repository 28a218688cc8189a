"""`aftershock report`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aftershock.cli.console import OK
from aftershock.errors import UserError
from aftershock.report import markdown, page
from aftershock.report.reading import read_report

EXAMPLE = """\
aftershock report report.json >> "$GITHUB_STEP_SUMMARY"
aftershock report report.json --format html --output report.html"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "report", metavar="REPORT", type=Path, help="what `aftershock select --report` wrote"
    )
    parser.add_argument(
        "--format",
        choices=("markdown", "html"),
        help="a short summary, or one page with every test "
        "(default: markdown, unless the output's name ends in .html)",
    )
    parser.add_argument(
        "--output", "-o", metavar="FILE", type=Path, help="(default: standard output)"
    )


def run(options: Namespace) -> int:
    report, output = read_report(options.report), options.output
    is_named_html = output is not None and output.suffix.lower() in (".html", ".htm")
    is_html = options.format == "html" if options.format else is_named_html
    view = (page.render(report) if is_html else markdown.render(report)).encode()
    if output is None:
        sys.stdout.buffer.write(view)
    elif output.exists() and output.samefile(options.report):
        raise UserError(f"{output} is the report itself", "Give --output another name.")
    else:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(view)
    return OK
