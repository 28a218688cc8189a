"""Which child processes can be followed without a report from them."""

from __future__ import annotations

import sys

from aftershock.record.unpatched import os

# Standard tools that start no other program, and read only their input and the files named to them.
PLAIN = "cat cmp cut echo false head less more printf sed sleep sort tail tee tr true uniq wc"
# Their arguments are only text, which has no place in a baseline.
WRITERS = ("echo", "printf", "sleep", "tr")
SYSTEM_FOLDERS = ("/bin", "/usr/bin")


def is_python(program: str) -> bool:
    """A shell script that ends by running Python reports too, but for its last part only."""
    folder, name = os.path.split(program)
    return name.lower().startswith("python") or folder == os.path.dirname(sys.executable)


def inputs_of_plain_tool(candidates: list[str], arguments: list[str], cwd: str) -> list[str] | None:
    """The files that it may read, or None if the first candidate that exists is no such tool."""
    program = next(filter(os.path.exists, candidates), "")
    folder, name = os.path.split(program)
    if folder not in SYSTEM_FOLDERS or name not in PLAIN.split():
        return None
    # A file may follow an option's letter or `=`, or stand in a script of sed's.
    parts = (part for word in arguments for part in (word[2:], *word.replace("=", " ").split()))
    files = [file for part in parts if os.path.isfile(file := os.path.join(cwd, part))]
    # It may also be there next time.
    names = [word for word in arguments if name not in WRITERS and not word.startswith("-")]
    # sed's first is its script.
    names = names[name == "sed" :]
    return files + [os.path.join(cwd, word) for word in names if word]
