import signal
from importlib.metadata import version

import pytest

from aftershock.cli import main
from aftershock.cli.commands import COMMANDS, GROUPS


@pytest.fixture(autouse=True)
def keep_signal_handlers(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)


def status_of(*words):
    with pytest.raises(SystemExit) as stop:
        main(words)
    return stop.value.code


def test_version_is_the_installed_one(capsys):
    assert status_of("--version") == 0
    assert capsys.readouterr().out == f"aftershock {version('aftershock')}\n"


@pytest.mark.parametrize("command", ["", *GROUPS, *COMMANDS])
def test_help_gives_an_example(command, capsys):
    assert status_of(*command.split(), "--help") == 0
    assert f"aftershock {command}" in capsys.readouterr().out.partition("example:\n")[2]


@pytest.mark.parametrize(
    "words",
    ["", "audit", "audit faults --count 0", "audit faults --timeout nan", "audit history -k a"],
)
def test_wrong_usage_exits_with_2(words, capsys):
    assert status_of(*words.split()) == 2
    assert "usage: aftershock" in capsys.readouterr().err


@pytest.mark.parametrize(("group", "command"), [([], "select"), (["baseline"], "merge")])
def test_no_command_lists_the_commands(group, command, capsys):
    assert status_of(*group) == 2
    assert COMMANDS[" ".join([*group, command])].purpose[:20] in capsys.readouterr().err


def test_a_missing_backup_leaves_no_data_folder(empty):
    printed = empty.aftershock("restore", "--data", "data", "typo.zip")
    assert printed.status == 2 and "no backup at typo.zip" in printed.err
    assert not (empty.root / "data").exists()


def test_missing_git_is_named_without_a_traceback(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["audit", "history"]) == 2
    assert "aftershock: git could not be started" in capsys.readouterr().err
