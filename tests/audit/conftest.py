import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest
from projects import Project


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str

    @property
    def document(self):
        return json.loads(self.stdout)


class Audited(Project):
    """A repository with a folder for temporary files of its own."""

    def __init__(self, folder, bytecode):
        super().__init__(folder / "project")
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.env = {"PYTHONPYCACHEPREFIX": str(bytecode)}

    def start_audit(self, *words, pytest_args=(), cwd=""):
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.temporary))
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1", "AFTERSHOCK_DEBUG": "1"}
        command = [sys.executable, "-P", "-m", "aftershock", "audit", *words]
        return subprocess.Popen(
            [*command, "--", "-paftershock", *pytest_args],
            cwd=self.root / cwd,
            env=env | self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def audit(self, *words, **options):
        """Every audit has to leave the checkout as it was, and nothing else behind."""
        before = self.snapshot()
        process = self.start_audit(*words, **options)
        stdout, stderr = process.communicate(timeout=120)
        assert "Traceback" not in stderr or "  | Traceback" in stderr, stderr
        assert self.snapshot() == before
        assert not list(self.temporary.iterdir())
        return Finished(process.returncode, stdout, stderr)

    def snapshot(self):
        return {file: file.lstat().st_mtime_ns for file in self.root.rglob("*")}


@pytest.fixture(scope="session")
def shared_bytecode(tmp_path_factory):
    """Otherwise each audit would compile pytest anew."""
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture
def audited(tmp_path, shared_bytecode):
    return Audited(tmp_path, shared_bytecode)
