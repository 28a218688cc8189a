"""However the project is installed, tests import the scratch copy or the audit stops."""

import shutil
import sys

import pytest

from aftershock.audit.bench import open_bench
from aftershock.audit.checkout import Checkout
from aftershock.audit.scratch import Edit
from aftershock.errors import UserError

TEST = "tests/test_shop.py::test_price"
FILES = {
    ".gitignore": "_version.py\n.venv/\n",
    "src/shop/__init__.py": "from shop._version import VERSION\nPRICE = 1\n",
    "src/shop/_version.py": "VERSION = 1\n",
    "tests/test_shop.py": "import shop\ndef test_price(): assert shop.PRICE == 1",
}
FINDER = """
import sys
from importlib.machinery import PathFinder

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [{source!r}]) if name == "shop" else None

sys.meta_path.insert({position}, Finder)
"""


@pytest.fixture
def site(tmp_path, monkeypatch, shared_bytecode):
    """A folder that both this process and its children import from."""
    folder = tmp_path / "site-packages"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "meta_path", sys.meta_path[:])
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(shared_bytecode))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return folder


def install_finder(site, source, position):
    code = FINDER.format(source=str(source), position=position)
    (site / "sitecustomize.py").write_text(code, encoding="utf-8")
    exec(code, {})


def outcomes_without_and_with_a_fault(project):
    with open_bench(Checkout(project.root), [], None) as bench:
        clean = bench.scratch.copy_working_tree()
        content = (project.root / "src/shop/__init__.py").read_bytes().replace(b"= 1", b"= 2")
        faulty = clean._replace(edit=Edit("src/shop/__init__.py", content))
        return [bench.run_all(state).outcomes[TEST] for state in (clean, faulty)]


def test_copy_replaces_a_folder_on_the_path(audited, site, monkeypatch):
    audited.write(FILES).commit()
    monkeypatch.syspath_prepend(audited.root / "src")
    assert outcomes_without_and_with_a_fault(audited) == ["passed", "failed"]


def test_copy_replaces_an_editable_finder(audited, site):
    audited.write(FILES).commit()
    install_finder(site, audited.root / "src", position=99)
    assert outcomes_without_and_with_a_fault(audited) == ["passed", "failed"]


def test_copy_replaces_an_outdated_installed_copy_and_borrows_its_built_files(audited, site):
    audited.write(FILES).commit()
    shutil.copytree(audited.root / "src/shop", site / "shop")
    (site / "shop/__init__.py").write_text("PRICE = 0")
    (audited.root / "src/shop/_version.py").unlink()
    assert outcomes_without_and_with_a_fault(audited) == ["passed", "failed"]


def test_finder_that_insists_on_the_checkout_stops_the_audit(audited, site):
    before = audited.write(FILES).commit().snapshot()
    install_finder(site, audited.root / "src", position=0)
    with pytest.raises(UserError, match=r"__init__\.py and not its scratch copy"):
        outcomes_without_and_with_a_fault(audited)
    assert audited.snapshot() == before


def test_copy_has_uncommitted_and_ignored_files_but_no_environment(audited):
    audited.write(FILES | {"gone.py": ""}).commit()
    (audited.root / "gone.py").unlink()
    environments = {
        f"{name}/{file}": "" for name in (".venv", "env") for file in ("pyvenv.cfg", "a")
    }
    audited.write({"new [1].py": "", "src/shop/__init__.py": "edited", **environments})
    with open_bench(Checkout(audited.root), [], None) as bench:
        root, state = bench.scratch.root, bench.scratch.copy_working_tree()
        (root / "left-by-a-test").touch()
        bench.scratch.restore(state)
        names = {each.name for each in root.iterdir()}
        assert names == {".git", ".gitignore", "new [1].py", "src", "tests"}
        assert (root / "src/shop/__init__.py").read_text() == "edited"
        assert (root / "src/shop/_version.py").exists()
