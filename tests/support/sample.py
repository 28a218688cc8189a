"""The small project that most tests start from, and the edits that they make to it."""

from textwrap import dedent

PYPROJECT = """
[tool.pytest.ini_options]
pythonpath = ["."]
"""

FILES = {
    "pyproject.toml": PYPROJECT,
    "README.md": "A shop.\n",
    "shop/__init__.py": "",
    "shop/prices.py": """
        TAX = 20


        def with_tax(price):
            return price + price * TAX // 100


        def discount(price, is_member):
            if is_member:
                return price - 10
            return price
        """,
    "shop/names.py": """
        def greet(name):
            return "Hello, " + name


        def shout(name):
            return name.upper()
        """,
    "tests/conftest.py": """
        import pytest


        @pytest.fixture
        def customer():
            return "Ada"
        """,
    "tests/test_names.py": """
        from shop.names import greet, shout


        def test_greet(customer):
            assert greet(customer) == "Hello, Ada"


        def test_shout():
            assert shout("a") == "A"
        """,
    "tests/test_prices.py": """
        from shop.prices import discount, with_tax


        def test_tax():
            assert with_tax(100) == 120


        def test_member():
            assert discount(100, True) == 90


        def test_guest():
            assert discount(100, False) == 100
        """,
}

NAMES = {"test_greet", "test_shout"}
PRICES = {"test_tax", "test_member", "test_guest"}
ALL = NAMES | PRICES

# Arguments for Project.edit. Each of these keeps the one test that it affects passing.
TOUCH_TAX = ("shop/prices.py", "TAX = 20", "TAX = 10 + 10")
TOUCH_GREET = ("shop/names.py", '"Hello, " + name', '"Hello," + " " + name')
TOUCH_SHOUT = ("shop/names.py", "name.upper()", "name.upper().strip()")
# Each of these fails one test.
BREAK_TAX = ("shop/prices.py", "TAX = 20", "TAX = 25")
BREAK_GREET = ("shop/names.py", '"Hello, "', '"Howdy, "')
BREAK_SHOUT = ("shop/names.py", "name.upper()", "name.lower()")

NEW_TEST = """

def test_new():
    assert True
"""


def undo(edit):
    path, old, new = edit
    return path, new, old


def with_settings(text):
    return {"pyproject.toml": f"{PYPROJECT}\n[tool.aftershock]\n{dedent(text)}\n"}


def below(folder):
    return {f"{folder}/{path}": content for path, content in FILES.items()}
