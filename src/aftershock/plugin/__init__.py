"""The pytest plugin. Until a flag asks for more, it only declares its options.

PYTEST_DONT_REWRITE
"""

import os
import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Generator

import pytest

SESSION = "aftershock-session"
SELECTION_VARIABLE = "AFTERSHOCK_SELECTION"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("aftershock", "test impact analysis")

    def switch(name: str, meaning: str) -> None:
        group.addoption(name, action="store_true", help=meaning)

    switch("--impact", "Run only the tests that a change can affect, and record them.")
    switch("--impact-record", "Run every test, and record a baseline.")
    switch("--impact-cold", "Select from the git diff alone: neither read nor write a baseline.")
    switch("--impact-readonly", "Select with the baseline, but do not write to it.")
    group.addoption(
        "--impact-base",
        default="HEAD",
        metavar="REF",
        help="What tests without a record are compared with: a ref or auto (default: HEAD).",
    )
    group.addoption(
        "--impact-diff",
        metavar="DIFF",
        help="Compare them with a patch file, A..B or A...B instead.",
    )
    switch("--impact-no-merge-base", "Compare with REF itself, not its merge base with HEAD.")
    group.addoption(
        "--impact-selection",
        metavar="REPORT",
        help=f"Skip what a report skips, if it is for this tree (default: ${SELECTION_VARIABLE}).",
    )
    switch("--impact-canary", "Run every test, and raise an alarm if a skip would have hidden one.")
    group.addoption(
        "--impact-shard", metavar="I/N", type=_shard, help="Run part I of N of the selected tests."
    )
    switch("--impact-explain", "Give the reason why each test runs or is skipped.")
    group.addoption("--impact-explain-json", metavar="PATH", help="Write those reasons as JSON.")
    parser.addini(
        "impact_fallback_files",
        "fnmatch patterns of files whose change makes --impact run every test",
        type="linelist",
    )


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, object]:
    # Recording has to begin before the first conftest runs.
    _start(early_config, early_config.known_args_namespace)
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "impact_always: run this test whatever has changed")
    # Where a conftest loads this plugin or sets a flag, the hook above was too early.
    _start(config, config.option)


def _start(config: pytest.Config, options: Namespace) -> None:
    if options.help or config.pluginmanager.has_plugin(SESSION):
        return
    options.impact_selection = options.impact_selection or os.environ.get(SELECTION_VARIABLE)
    flags = ("", "_record", "_cold", "_readonly", "_diff", "_selection", "_canary", "_shard")
    if not any(getattr(options, f"impact{flag}") for flag in flags):
        return
    # pytest would rewrite the assertions in each of our modules, which takes longer than selecting.
    finders = sys.meta_path[:]
    sys.meta_path[:] = [each for each in finders if not type(each).__module__.startswith("_pytest")]
    try:
        from aftershock.plugin.session import Session
    finally:
        sys.meta_path[:] = finders
    config.pluginmanager.register(Session(config, options), SESSION)


def _shard(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise ArgumentTypeError(f"{text!r} is not of the form I/N, with I from 1 to N")
    return int(number), int(count)
