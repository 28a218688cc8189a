"""The pytest plugin. Until a flag asks for more, it only declares its options.

PYTEST_DONT_REWRITE
"""

import sys
from argparse import Namespace
from collections.abc import Generator

import pytest

SESSION = "aftershock-session"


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
        help="What tests without a record are compared with (default: HEAD).",
    )
    switch("--impact-no-merge-base", "Compare with REF itself, not its merge base with HEAD.")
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
    flags = (options.impact, options.impact_record, options.impact_cold, options.impact_readonly)
    if not any(flags) or options.help or config.pluginmanager.has_plugin(SESSION):
        return
    # pytest would rewrite the assertions in each of our modules, which takes longer than selecting.
    finders = sys.meta_path[:]
    sys.meta_path[:] = [each for each in finders if not type(each).__module__.startswith("_pytest")]
    try:
        from aftershock.plugin.session import Session
    finally:
        sys.meta_path[:] = finders
    config.pluginmanager.register(Session(config, options), SESSION)
