"""Files that do not parse, or that are very large or very deep."""

import pytest
from outlining import compare, inside, outline_of

from aftershock.outline.build import MAX_BYTES, TOO_DEEP, TOO_LARGE, build_outline, compile_failure
from aftershock.outline.model import Outline


def elif_chain(length):
    return "if x == 0: f(0)\n" + "".join(f"elif x == {n}: f({n})\n" for n in range(1, length))


@pytest.mark.parametrize(
    "source",
    [
        b"def f(:\n",
        b"if x:\ny = 1\n",
        b"x = 1\0\n",
        b"x = '\xff'\n",
        b"# coding: no-such-codec\n",
        "x = 1\n".encode("utf-16"),
        b"<<<<<<< ours\nx = 1\n=======\nx = 2\n>>>>>>> theirs\n",
    ],
)
def test_file_that_does_not_parse_has_a_failure_and_no_units(source):
    outline = build_outline(source)
    assert outline.failure.startswith("does not compile (")
    assert not outline.units
    assert Outline.from_bytes(outline.to_bytes()).failure == outline.failure


def test_failure_gives_the_line():
    assert "line 2" in build_outline(b"x = 1\ny = = 2\n").failure


@pytest.mark.parametrize(
    "source", [b"return 1", b"break", b"def f(): await x", b"def f(a, a): pass", b"nonlocal x"]
)
def test_some_errors_show_only_on_compiling(source):
    assert not build_outline(source).failure
    assert compile_failure(source).startswith("does not compile (line 1")


@pytest.mark.filterwarnings("error")
def test_warnings_are_neither_shown_nor_failures():
    source = b"x = '\\d' is 1\n"
    assert not build_outline(source).failure
    assert not compile_failure(source)


def test_size_limit():
    source = b"x = 1\n#".ljust(MAX_BYTES)
    assert outline_of(source).units
    assert build_outline(source + b" ").failure == TOO_LARGE


@pytest.mark.parametrize(
    "source",
    [elif_chain(20_000), "x = " + "-" * 100_000 + "1", "x = " + "[" * 1000 + "]" * 1000],
    ids=["elif", "signs", "brackets"],
)
def test_file_past_the_depth_limit_is_a_failure(source):
    failure = build_outline(source.encode()).failure
    assert failure == TOO_DEEP or "too many nested" in failure


@pytest.mark.parametrize("header", ["", "def g(x):"])
def test_edit_at_the_end_of_a_long_elif_chain_is_found(header):
    old = inside(header, elif_chain(300)) if header else elif_chain(300)
    assert not compare(old, "\n" + old)
    assert compare(old, old.replace("f(299)", "f(-1)"))


@pytest.mark.parametrize("link", [" + a", " or a", " < a", ".a", ".a()", "[0]"])
def test_edit_at_the_start_of_a_long_operator_chain_is_found(link):
    chain = link * 600
    assert not compare(f"x = first{chain}", f"x = (first){chain}")
    assert compare(f"x = first{chain}", f"x = other{chain}")


@pytest.mark.parametrize("value", ["0x" + "f" * 10_000, r"'\ud800'"], ids=["huge", "surrogate"])
def test_awkward_constant_is_outlined_and_stored(value):
    assert Outline.from_bytes(outline_of(f"x = {value}").to_bytes()).units
