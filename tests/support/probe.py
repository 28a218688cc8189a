"""A plugin for the projects under test. It notes what pytest really ran, whatever we report."""

import json
import os

outcomes = {}
collected = []


def pytest_runtest_logreport(report):
    is_verdict = report.failed or report.skipped or report.when == "call"
    if is_verdict and outcomes.get(report.nodeid) != "failed":
        outcomes[report.nodeid] = report.outcome


def pytest_collectreport(report):
    if report.failed:
        outcomes[report.nodeid] = "failed"
    if report.nodeid.endswith(".py"):
        collected.append(report.nodeid)


def pytest_sessionfinish(session):
    if not hasattr(session.config, "workerinput"):
        with open(os.environ["PYTEST_PROBE_FILE"], "w", encoding="utf-8") as file:
            json.dump({"outcomes": outcomes, "collected": collected}, file)
