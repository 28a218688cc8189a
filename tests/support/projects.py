"""Real git repositories in which real pytest runs."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

SUPPORT = Path(__file__).parent
BY_STATEMENT = sys.version_info >= (3, 12)


@dataclass
class Result:
    status: int
    output: str
    outcomes: dict
    collected: list

    @property
    def ran(self):
        """The last part of the id of each test that ran."""
        return {test.rpartition("::")[2] for test in self.outcomes}

    @property
    def failed(self):
        return {test.rpartition("::")[2] for test, how in self.outcomes.items() if how == "failed"}

    @property
    def summary(self):
        return [line for line in self.output.splitlines() if line.startswith("aftershock: ")][-1]


class Project:
    def __init__(self, root):
        self.root = root
        self.plugins = []
        self.env = {}
        root.mkdir(parents=True, exist_ok=True)

    @property
    def baseline(self):
        return self.root / ".aftershock" / "baseline.db"

    def write(self, files):
        for path, content in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return self

    def edit(self, path, old, new):
        text = (self.root / path).read_bytes().decode()
        assert text.count(old) == 1, f"{old!r} must occur once in {path}"
        self.write({path: text.replace(old, new).encode()})

    def git(self, *words):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        options = ("-c", "core.autocrlf=false", "-c", "protocol.file.allow=always")
        command = ["git", *identity, *options, *words]
        done = subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-qb", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "change", "--allow-empty")
        return self

    def record(self, *arguments):
        result = self.pytest("--impact-record", *arguments)
        assert result.status == 0, result.output
        return result

    def impact(self, *arguments, **options):
        return self.pytest("--impact", *arguments, **options)

    def pytest(self, *arguments, cwd=""):
        with tempfile.TemporaryDirectory() as scratch:
            process = self.start(*arguments, cwd=cwd, scratch=scratch)
            output = process.communicate(timeout=120)[0]
            probe = Path(scratch, "probe.json")
            seen = json.loads(probe.read_bytes()) if probe.exists() else {}
        assert "INTERNALERROR" not in output, output
        return Result(
            process.returncode, output, seen.get("outcomes", {}), seen.get("collected", [])
        )

    def start(self, *arguments, scratch, cwd=""):
        plugins = [f"-p{name}" for name in ("aftershock", "probe", *self.plugins)]
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        env |= {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_PROBE_FILE": str(Path(scratch, "probe.json")),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": str(SUPPORT),
            "PYTHONUTF8": "1",
            "AFTERSHOCK_DEBUG": "1",
        }
        return subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "pytest",
                "-q",
                f"--basetemp={scratch}/tmp",
                *plugins,
                *arguments,
            ],
            cwd=self.root / cwd,
            env={name: value for name, value in (env | self.env).items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
