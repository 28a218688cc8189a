"""Speak to GitHub's runner, in such a way that no path, test or branch can give it a command."""

import os
import secrets
import subprocess
from collections.abc import Mapping, Sequence

from aftershock.errors import UserError
from aftershock.wording import printable

MOST_SECONDS = 900
LAST_LINES = 8


def log(line: str) -> None:
    # The runner obeys a line that begins with two colons, or has `##[` anywhere.
    print("| " + printable(line).replace("##[", "## ["), flush=True)


def annotate(level: str, message: str) -> None:
    print(f"::{level} title=Aftershock::{printable(message).replace('%', '%25')}", flush=True)


def set_outputs(outputs: Mapping[str, object]) -> None:
    _assign("GITHUB_OUTPUT", outputs)


def export(variables: Mapping[str, str]) -> None:
    """For the job's later steps."""
    _assign("GITHUB_ENV", variables)


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def call(purpose: str, command: Sequence[str], variables: Mapping[str, str] = {}) -> None:
    """Run a program, and log what it says. `purpose` completes "could not"."""
    try:
        done = subprocess.run(
            command,
            env={**os.environ, "PYTHONIOENCODING": "utf-8", **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=MOST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"Aftershock could not {purpose} in {MOST_SECONDS // 60} minutes") from None
    lines = done.stderr.strip().splitlines()
    for line in lines:
        log(line)
    if done.returncode:
        raise UserError(f"Aftershock could not {purpose}", output=lines[-LAST_LINES:])


def _assign(file_variable: str, values: Mapping[str, object]) -> None:
    end = secrets.token_hex(16)
    _append(file_variable, "".join(f"{k}<<{end}\n{value}\n{end}\n" for k, value in values.items()))


def _append(file_variable: str, text: str) -> None:
    with open(os.environ[file_variable], "ab") as file:
        file.write(text.encode(errors="surrogateescape"))
