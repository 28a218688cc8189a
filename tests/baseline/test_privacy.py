"""A baseline is shared through CI caches, so it must give nothing away."""

import json
import sys
import zlib
from pathlib import Path

import pytest
from projects import SUPPORT

FILES = {
    "shop/vault.py": '''
        """private_docstring"""
        import os

        # private_comment
        PASSWORD = "private_constant"
        PIN = 918273645546

        def unlock(key="private_default", kind: "private annotation" = None):
            table = {"private_key": b"private_bytes"}
            token = f"private_format {os.environ['SHOP_TOKEN']}"
            with open("shop/vault.dat") as file:
                return token, file.read(), table["private_key"]
        ''',
    "shop/vault.dat": "private_content",
    "tests/test_vault.py": """
        import subprocess
        import sys

        from shop.vault import unlock

        def test_unlock(tmp_path):
            (tmp_path / "note").write_text("private_note")
            print("private_output")
            assert unlock("private_argument")

        def test_child():
            subprocess.run([sys.executable, "-c", "'private_command'"], check=True)

        def test_failure():
            raise ValueError("private_message")
        """,
    "conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--token')\n",
}


@pytest.fixture(scope="module")
def vault(committed_template, tmp_path_factory):
    project = committed_template.copy(tmp_path_factory.mktemp("vault") / "repo")
    project.env["SHOP_TOKEN"] = "private_variable"
    result = project.write(FILES).commit().pytest("--impact-record", "--token=private_option")
    assert (result.failed, result.rules) == ({"test_failure"}, [])
    return project


@pytest.fixture(scope="module")
def stored(vault):
    """All that the folder holds, unpacked."""
    files = [file.read_bytes() for file in vault.baseline.parent.iterdir()]
    parts = [zlib.decompress(data) for (data,) in vault.sql("SELECT data FROM parts")]
    text = b"\n".join(files + parts).decode("latin-1")
    assert "test_unlock" in text
    return text


def test_baseline_holds_no_literals_comments_or_values(stored):
    assert [piece[:20] for piece in stored.split("private")[1:]] == []
    assert "918273645546" not in stored


def test_baseline_holds_no_source_text(stored):
    for source in ("price * TAX", "price - 10", "discount(100, True)"):
        assert source not in stored


def test_baseline_holds_no_absolute_paths(stored, vault):
    for folder in (vault.root.parent, SUPPORT, sys.prefix, sys.base_prefix):
        for spelling in (str(folder), Path(folder).as_posix()):
            assert stored.count(json.dumps(spelling).removesuffix('"')) == 0, spelling
