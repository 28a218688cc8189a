"""The three steps that action.yml runs. Whatever fails in one, the job goes on with every test."""

import os
import sys
import tempfile
from pathlib import Path

from aftershock.action import deciding, installing, runner
from aftershock.action.job import MERGE, MODES, PLAN, Job, given
from aftershock.errors import UserError
from aftershock.report import markdown, markup
from aftershock.rules import Doubt, internal_error
from aftershock.wording import PREFIX

TOKEN = "AFTERSHOCK_HOST_TOKEN"
FORK_NOTE = (
    "A fork's pull request has a token that may only read. The job's summary has the report."
)


def main(step: str) -> int:
    # No program gets it but those that need it.
    token = os.environ.pop(TOKEN, "")
    folder = Path(os.environ.get("AFTERSHOCK_FOLDER") or _make_folder())
    try:
        if step == "prepare":
            _prepare(folder)
        elif step == "decide":
            _decide(Job.load(folder), folder, token)
        else:
            _comment(Job.load(folder), folder, token)
    except Exception as error:
        _give_way(step, folder / "out", _as_user_error(error))
    return 0


def _make_folder() -> str:
    folder = tempfile.mkdtemp(prefix="aftershock-", dir=os.environ["RUNNER_TEMP"])
    os.mkdir(os.path.join(folder, "out"))
    return folder


def _prepare(folder: Path) -> None:
    deciding.release_pytest()
    job = Job.from_variables()
    if given("mode").lower() not in MODES:
        runner.annotate("notice", f"The mode {given('mode')!r} is unknown, so it means report.")
    if job.shard != MERGE:
        installing.install_plugin()
    job.save(folder)
    # A recording starts afresh, unless its shards need the durations.
    restores = job.shard == PLAN or (job.base and not job.shard)
    downloads = {PLAN: "", "": "", MERGE: f"{job.name}-shard-*" if job.records else ""}
    runner.set_outputs(
        {
            "folder": folder,
            "python": sys.executable,
            "mode": job.mode,
            "name": job.name,
            "baseline": os.path.relpath(Path(job.baseline_file).parent, _workspace()),
            "restores": "true" if restores and job.uses_baseline else "",
            "downloads": downloads.get(job.shard, f"{job.name}-plan"),
            "uploads": f"{job.name}-plan" if job.shard == PLAN else "",
            "comments": "true" if job.comment_key else "",
        }
    )


def _workspace() -> str:
    return os.path.realpath(os.environ["GITHUB_WORKSPACE"])


def _decide(job: Job, folder: Path, token: str) -> None:
    if job.is_shard:
        deciding.follow_plan(job, folder / "in", token)
    elif job.shard != MERGE:
        deciding.decide(job, folder / "out", token)
    elif job.records:
        if not (files := sorted(map(str, (folder / "in").rglob(deciding.BASELINE)))):
            raise UserError("no shard has uploaded a baseline")
        _from_checkout("merge the shards' baselines", ["baseline", "merge", *files], folder)
        runner.set_outputs({"saves": "true"})


def _comment(job: Job, folder: Path, token: str) -> None:
    installing.install_comment_tools(folder / "tools")
    words = ["comment", str(folder / "out" / deciding.SUMMARY), f"--key={job.comment_key}"]
    _from_checkout("comment", [*words, f"--token-env={TOKEN}"], folder, **{TOKEN: token})


def _from_checkout(purpose: str, words: list[str], folder: Path, **variables: str) -> None:
    path = os.pathsep.join(map(str, (installing.SOURCES, folder / "tools")))
    runner.call(purpose, [*deciding.AFTERSHOCK, *words], {"PYTHONPATH": path, **variables})


def _give_way(step: str, folder: Path, error: UserError) -> None:
    output = [line.removeprefix(PREFIX) for line in error.output]
    message = " ".join(filter(None, (f"{error.cause}.", *map(str.strip, output), error.remedy)))
    if step == "comment":
        is_fork = given("fork") == "true"
        runner.annotate("notice" if is_fork else "warning", FORK_NOTE if is_fork else message)
        return
    if step == "decide" and Job.load(folder.parent).shard == MERGE:
        runner.annotate("warning", f"The baseline stays as it was: {message}")
        return
    runner.annotate("warning", f"Every test runs: {message}")
    parts = (
        markdown.heading("Every test runs"),
        f"There is no selection: {markup.prose(error.cause)}. {markup.prose(error.remedy)}".strip(),
        *([markup.block("\n".join(output), "text")] if output else ()),
    )
    deciding.conclude(folder, "\n\n".join(parts) + "\n")


def _as_user_error(error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError):
        return UserError(str(error))
    notice = error.notice if isinstance(error, Doubt) else internal_error(error)
    return UserError(notice.cause, notice.remedy)
