"""A small shop with a history, for pins and the ranking of cases."""

import io
import json
import signal
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from projects import Project

from aftershock.cases.analysis import Request, analyze
from aftershock.cases.index import CaseIndex
from aftershock.cli import main
from aftershock.repo.ranges import parse_range
from aftershock.repo.repository import Repository
from aftershock.repo.snapshots import Snapshot

CART = """\
import math


def total(items):
    amount = sum(items)
    amount = math.ceil(amount)
    return amount


def refund(order):
    order.state = "refunded"
    order.save()
    return order
"""
EDIT_TOTAL = ("src/cart.py", "math.ceil(amount)", "math.floor(amount)")
EDIT_REFUND = ("src/cart.py", '"refunded"', '"returned"')


class Output(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class History(Project):
    @classmethod
    def begin(cls, folder, files=()):
        history = cls(folder / "repo")
        history.git("init", "-qb", "main", "--template=")
        history.save({"src/cart.py": CART, **dict(files)})
        return history

    @property
    def repository(self):
        return Repository(self.root)

    @property
    def tip(self):
        return Snapshot(self.repository, "HEAD")

    def save(self, files=(), message="Change"):
        self.write(dict(files))
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def change(self, edit, message="Change"):
        self.edit(*edit)
        return self.save(message=message)

    def analyze(self, cases, commits="HEAD~1..HEAD", observe=lambda progress: None, **options):
        request = Request(parse_range(self.repository, commits), CaseIndex.build(cases), **options)
        return analyze(self.repository, request, observe)

    def run(self, *words):
        out, err = io.StringIO(), io.StringIO()
        with (
            chdir(self.root),
            redirect_stdout(out),
            redirect_stderr(err),
            patch.object(signal, "signal"),
            patch.dict("os.environ", AFTERSHOCK_DEBUG="1"),
        ):
            status = main([str(word) for word in words])
        return Output(status, out.getvalue(), err.getvalue())


def reasons(analysis, kind):
    """By case id, its reason of one kind."""
    found = ((case.id, reason) for case in analysis.cases for reason in case.reasons)
    return {case_id: reason for case_id, reason in found if reason.kind == kind}


def notices(analysis):
    return {notice.kind: notice.message for notice in analysis.notices}
