"""Find the command that was called, and read its arguments."""

import sys
from argparse import SUPPRESS, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from aftershock.cli.commands import COMMANDS, GROUPS, module_of
from aftershock.cli.console import ERROR
from aftershock.errors import UserError

PURPOSE = "Test impact analysis. To run the affected tests, use pytest itself: pytest --impact"
EXAMPLES = {
    "": "aftershock select --base auto",
    "baseline": "aftershock baseline merge shard-*/baseline.db",
    "audit": "aftershock audit faults --count 20",
    "pins": "aftershock pins check --cases cases.csv",
}


def parse(words: Sequence[str]) -> Namespace:
    """The result's `run` is the command's."""
    length = 2 if words and words[0] in GROUPS else 1
    name = " ".join(words[:length])
    if name not in COMMANDS:
        _list_commands(words[0] if length == 2 else "", words[length - 1 :])
    module = _load(name)
    parser = _parser(name, COMMANDS[name].purpose, module.EXAMPLE)
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser.parse_args(words[length:])


def _load(name: str) -> ModuleType:
    try:
        return import_module(module_of(name))
    except ModuleNotFoundError as error:
        extra = COMMANDS[name].extra
        if not extra or (error.name or "").startswith("aftershock"):
            raise
        raise UserError(
            f"`aftershock {name}` needs the '{extra}' extra, and {error.name} is not installed",
            f'In a clone of Aftershock, run: pip install ".[{extra}]"',
        ) from None


def _parser(name: str, purpose: str, example: str) -> ArgumentParser:
    return ArgumentParser(
        prog=f"aftershock {name}".strip(),
        description=purpose,
        epilog="example:\n" + "\n".join(f"  {line}" for line in example.splitlines()),
        formatter_class=RawDescriptionHelpFormatter,
    )


def _list_commands(group: str, words: Sequence[str]) -> NoReturn:
    """Answer --help or --version, or say that no command has this name."""
    parser = _parser(group, GROUPS.get(group, PURPOSE), EXAMPLES[group])
    if not group:
        parser.add_argument("--version", action=_Version, nargs=0, default=SUPPRESS)
    purposes = {}
    for name, command in COMMANDS.items():
        first, _, second = name.partition(" ")
        if not group:
            purposes[first] = GROUPS.get(first, command.purpose)
        elif first == group:
            purposes[second] = command.purpose
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in purposes.items():
        choices.add_parser(name, help=purpose)
    if not words:
        parser.print_help(sys.stderr)
        parser.exit(ERROR)
    parser.parse_args(words)
    parser.error("the command has to come first")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"aftershock {version('aftershock')}")
        parser.exit()
