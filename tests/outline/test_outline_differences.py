"""What counts as a difference between two versions of a file, and whom it reaches."""

import pytest
from outlining import compare, inside, starts

from aftershock.outline.diff import MAX_ALIGNED
from aftershock.outline.model import DEF, DOC, HINTS

FUNCTION = "def f(a):\n    b = one(a)\n    if b:\n        two()\n    return b\n"


def reached(old, new):
    difference = compare(old, new)
    return sorted(
        {line for edit in difference.edits for line in starts(difference.old, edit.reached)}
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x = 1", "# why\n\nx = 1  # because\n"),
        ("x = 'ab'", 'x = "a" "b"'),
        ("x = 'a'", "x = u'\\x61'"),
        ("x = 1000", "x = 0x3_e8"),
        ("x = a + b", "x = (\n    (a)\n    + b\n)"),
        ("x = a + b", "x = a + \\\n  b"),
        ("x = f(a, b)", "x = f(a, b,)"),
        ("x = 1\ny = 2", "x = 1; y = 2"),
        ("import a, b", "import a\nimport b"),
        ("from m import a, b", "from m import (a)\nfrom m import b"),
        ("if a:\n    x = 1", "if a: x = 1"),
        ("if a: f()\nelif b: g()", "if a: f()\nelse:\n    if b: g()"),
        ("def f():\n    pass", "def f(): ..."),
        ("def f():\n    g()", "def f():\n\tpass\n\tg()\n\t'note'"),
        ("def f():\n    x = 1", "def f():\n    x: int = 1"),
        ("class C: pass", "class C(): pass"),
        (b"x = '''a\nb'''\n", b"x = '''a\r\nb'''\r\n"),
        (b"x = 1\n", b"\xef\xbb\xbfx = 1\n"),
        ("x = '\xe9'", b"# coding: latin-1\nx = '\xe9'"),
        ("", "# nothing\n"),
    ],
)
def test_spelling_is_no_difference(old, new):
    assert not compare(old, new)
    assert not compare(new, old)


@pytest.mark.parametrize("header", ["", "class C:", "def outer():"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x = 1", "x = 1.0"),
        ("x = 1", "x = True"),
        ("x = 1", "x = '0x1'"),
        ("x = 'a'", "x = b'a'"),
        ("x = 'a'", "x = a"),
        ("x = None", "x = 'None'"),
        ("x = (a - b) - c", "x = a - (b - c)"),
        ("x = [[a], b]", "x = [[a, b]]"),
        ("x = a[b,]", "x = a[b]"),
        ("x = a[b:]", "x = a[:b]"),
        ("f(g(a), b)", "f(g(a, b))"),
        ("f(a=1, b=2)", "f(a=2, b=1)"),
        ("f(*a)", "f(**a)"),
        ("x = a.b()", "x = a().b"),
        ("x = a is b", "x = a is not b"),
        ("x = isinstance(a, B)", "x = isinstance(a, C)"),
        ("x = getattr(a, 'b')", "x = getattr(a, 'c')"),
        ("x = getattr(a, 'b', 1)", "x = getattr(a, 'b', 2)"),
        ("import a.b", "import a.b as a"),
        ("from . import a", "from .. import a"),
        ("if a:\n    f()\n    g()", "if a:\n    f()\ng()"),
        ("if a:\n    f()\nelse:\n    g()", "if a:\n    g()\nelse:\n    f()"),
        ("try: f()\nexcept A: g()", "try: f()\nexcept* A: g()"),
        ("try: f()\nexcept A: pass\nelse: g()", "try: f()\nexcept A: pass\nfinally: g()"),
        ("f()\ng()", "g()\nf()"),
        ("f()", "f()\nf()"),
        ("def f(a, b): pass", "def f(a, *, b): pass"),
        ("def f(a, b): pass", "def f(a, /, b): pass"),
        ("def f(*a): pass", "def f(**a): pass"),
        ("def f(*, a=1, b): pass", "def f(*, a, b=1): pass"),
        ("def f(a: int, b): pass", "def f(a, b: int): pass"),
        ("def f(): pass", "async def f(): pass"),
        ("@a\n@b\ndef f(): pass", "@b\n@a\ndef f(): pass"),
        ("class D(A, B): pass", "class D(B, A): pass"),
        ("class D:\n    x = 1", "class D:\n    x: int = 1"),
        ("class D:\n    x = 1", "class D: pass\nx = 1"),
        ("class D:\n    f = 1\n    def f(s): pass", "class D:\n    def f(s): pass\n    f = 1"),
    ],
)
def test_meaning_is_a_difference(header, old, new):
    if header:
        old, new = inside(header, old), inside(header, new)
    assert compare(old, new)
    assert compare(new, old)


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("two()", "three()", [4]),
        ("if b:", "if not b:", [3]),
        ("    return b", "    log()\n    return b", [5]),
        ("two()", "two()\n        log()", [4]),
        ("two()", "two()\n    else:\n        log()", [3]),
        ("    b = one(a)\n", "", [2, 3, 5]),
    ],
)
def test_edit_in_a_body_reaches_only_its_place(old, new, lines):
    assert reached(FUNCTION, FUNCTION.replace(old, new)) == lines
    difference = compare(FUNCTION, FUNCTION.replace(old, new))
    assert not (difference.removed or difference.added or difference.moved)


def test_first_statement_of_an_empty_function_reaches_its_header():
    assert reached("def f():\n    pass", "def f():\n    g()") == [1]


def test_new_yield_reaches_the_whole_function():
    assert 1 in reached(FUNCTION, FUNCTION.replace("two()", "yield"))


def test_new_local_reaches_the_statements_that_read_the_global():
    assert 2 in reached(FUNCTION, FUNCTION.replace("two()", "one = 1"))


def test_new_global_line_reaches_the_assignment():
    assert 2 in reached(FUNCTION, FUNCTION.replace("    b =", "    global b\n    b ="))


def test_new_nonlocal_line_reaches_the_assignment():
    old = "def f():\n    x = 1\n    def g():\n        x = 2\n"
    assert reached(old, old.replace("x = 2", "nonlocal x; x = 2")) == [4]


def test_new_except_clause_reaches_the_try():
    old = "def f():\n    g()\n    try: h()\n    except A: pass\n"
    assert reached(old, old + "    except B: pass\n") == [3]


def test_changed_default_keeps_the_body_paired():
    difference = compare(FUNCTION, FUNCTION.replace("f(a)", "f(a=1)"))
    assert [difference.old.units[index].kind for index in difference.removed] == [DEF]
    assert len(difference.pairs) == len(difference.old.units)
    assert not difference.edits


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("'One.'", "'Two.'", DOC),
        ("def f():\n    'One.'", "def f():\n    'Two.'", DOC),
        ("class C:\n    'One.'", "class C:\n    'Two.'", DOC),
        ("def f(a: int): pass", "def f(a: str): pass", HINTS),
        ("x: int = 1", "x: str = 1", HINTS),
    ],
)
def test_docstrings_and_annotations_differ_on_their_own(old, new, kind):
    difference = compare(old, new)
    assert [difference.old.units[index].kind for index in difference.removed] == [kind]
    assert [difference.new.units[index].kind for index in difference.added] == [kind]
    assert not difference.edits


def test_moved_definition_is_only_moved():
    others = "x = 1\ny = 2\nz = 3\n"
    difference = compare(FUNCTION + others, others + FUNCTION)
    assert starts(difference.old, difference.moved) == [1]
    assert not (difference.removed or difference.added or difference.edits)


def test_changed_condition_changes_the_bindings_beneath_it():
    difference = compare("if a:\n    x = 1\ny = 2", "if b:\n    x = 1\ny = 2")
    assert starts(difference.old, difference.removed) == [1, 2]


def test_edit_in_a_body_too_long_to_align_is_still_reached():
    old = inside("def f():", "".join(f"g({n})\n" for n in range(MAX_ALIGNED + 1)))
    assert 9 in reached(old, old.replace("g(7)", "h(7)"))


def renumber(old, new, *lines):
    moved = compare(old, new).line_mover()(sum(1 << line for line in lines))
    return [line for line in range(moved.bit_length()) if moved >> line & 1]


def test_lines_follow_their_statements_down_and_up():
    longer = "# one\n# two\n" + FUNCTION.replace("    return", "\n    return")
    assert renumber(FUNCTION, longer, 2, 3, 5) == [4, 5, 8]
    assert renumber(longer, FUNCTION, 4, 5, 8) == [2, 3, 5]


def test_lines_follow_functions_that_swap_places():
    other = "def g():\n    return 1\n"
    assert renumber(FUNCTION + other, other + FUNCTION, 4, 7) == [2, 6]


def test_line_of_a_deleted_statement_is_dropped():
    assert renumber(FUNCTION, FUNCTION.replace("two()", "pass"), 2, 4) == [2]


def test_any_line_of_a_rewrapped_statement_stands_for_it():
    wrapped = FUNCTION.replace("one(a)", "one(\n        a\n    )")
    assert renumber(wrapped, FUNCTION, 3) == [2]
    assert renumber(FUNCTION, wrapped, 2, 5) == [2, 7]


def test_shared_line_goes_to_each_statement_on_it():
    assert renumber("def f():\n    g(); h()", "def f():\n    g()\n    h()", 2) == [2, 3]


def test_line_in_a_function_with_an_empty_body_stays_in_it():
    assert renumber("def f():\n    pass", "\n\ndef f():\n    pass", 2) == [4]
