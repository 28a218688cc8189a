"""Every kind of statement and expression that the running Python has, and real files."""

import ast
import sys
import sysconfig
from pathlib import Path

import pytest
from outlining import compare, inside, outline_of

from aftershock.outline.diff import Difference
from aftershock.outline.model import DOC, Outline
from aftershock.outline.texts import mentions

# Each `$` is a place in which a name can be changed.
SAMPLES = [
    "def $($, /, $: $ = $, *$: $, $=$, **$) -> $: return $",
    "@$\nasync def $(): await $",
    "@$\nclass $($, $=$): $ = $",
    "del $, $.$, $[$]",
    "$ = $, *$ = $",
    "$.$ += $",
    "x: int = $",
    "for $ in $:\n    if $: break\n    continue\nelse: $()",
    "while $: $()\nelse: $()",
    "if $: $()\nelif $: pass\nelse: $()",
    "with $ as $, $: $()",
    "async def f():\n    async for $ in $: $()\n    async with $ as $: $()",
    "match $:\n    case [$, *$] if $: $()\n    case {$.$: $, **$}: $()",
    "match $:\n    case $($, $=None) as $: $()\n    case 1 | $.$: $()",
    "raise $ from $",
    "try: $()\nexcept $ as $: $()\nelse: $()\nfinally: $()",
    "try: $()\nexcept* $ as $: $()",
    "assert $, $",
    "import $.$, $ as $",
    "from .$ import $, $ as $",
    "def f():\n    global $\n    n0 = 1",
    "def f(n0, other):\n    def g():\n        nonlocal $\n        n0 = 1",
    "def f():\n    yield $\n    yield from $",
    "x = $ and $ or not $",
    "x = ($ := $ + -$)",
    "x = lambda $, *$, $=$: $",
    "x = $ if $ else $",
    "x = {$: $, **$}, {$}, [$, *$]",
    "x = [$ for $ in $ if $], {$ for $ in $}",
    "x = {$: $ for $ in $ for $ in $}, ($ for $ in $)",
    "x = $ < $ <= $, $ is $ is $",
    "x = $($, *$, $=$, **$).$.$($)[$:$:$]",
    "x = f'$ {$!r:>{$}}', '$', b'$'",
]
if sys.version_info >= (3, 12):
    SAMPLES += ["type $[$: $, *$, **$] = $", "def f[$: $](): pass", "class D[$]: pass"]
if sys.version_info >= (3, 13):
    SAMPLES += ["def f[$ = $](): pass"]
if sys.version_info >= (3, 14):
    SAMPLES += ["x = t'$ {$!r:>{$}}'", "try: $()\nexcept $, $: $()"]
if sys.version_info >= (3, 15):
    SAMPLES += ["x = [*$ for $ in $], {**$ for $ in $}", "lazy import $", "lazy from $ import $"]

LIBRARY = "argparse ast asyncio/tasks contextlib dataclasses enum functools json/decoder typing"


def fill(sample, changed=None):
    *parts, last = sample.split("$")
    names = ["other" if index == changed else f"n{index}" for index in range(len(parts))]
    return "".join(part + name for part, name in zip(parts, names, strict=True)) + last


def test_samples_hold_every_kind_of_node():
    bases = (ast.stmt, ast.expr, ast.pattern, getattr(ast, "type_param", ast.stmt))
    kinds = {kind for base in bases for kind in base.__subclasses__()}
    seen = {type(node) for sample in SAMPLES for node in ast.walk(ast.parse(fill(sample)))}
    assert kinds - seen == set()


@pytest.mark.parametrize("headers", [(), ("class C:",), ("def h():",), ("class C:", "def h():")])
@pytest.mark.parametrize("sample", SAMPLES)
def test_every_part_counts_and_layout_does_not(sample, headers):
    def source(changed=None):
        text = fill(sample, changed)
        for header in headers:
            text = inside(header, text)
        return text

    assert not compare(source(), "\n\n" + ast.unparse(ast.parse(source())))
    for place in range(sample.count("$")):
        assert compare(source(), source(place)), source(place)


@pytest.mark.parametrize(
    "forms",
    [
        [f"a {sign} b" for sign in "+ - * / // % ** @ << >> & | ^ and or".split()],
        [f"a {sign} b" for sign in ("==", "!=", "<", "<=", ">", ">=", "is", "in", "not in")],
        ["a", "+a", "-a", "~a", "not a"],
        ["(a,)", "[a]", "{a}", "[*a]", "{**a}"],
        ["f'{a}'", "f'{a!r}'", "f'{a!s}'", "f'{a=}'", "f'{a:x}'"],
    ],
)
def test_no_two_operators_look_alike(forms):
    assert len({outline_of(f"x = {form}").units[0].digest for form in forms}) == len(forms)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
@pytest.mark.parametrize("statement", ["import a", "from a import b"])
def test_making_an_import_lazy_is_a_difference(statement):
    assert compare(statement, f"lazy {statement}")


@pytest.fixture(scope="module", params=LIBRARY.split())
def library_file(request):
    source = Path(sysconfig.get_path("stdlib"), f"{request.param}.py").read_bytes()
    return source, outline_of(source)


def test_library_file_survives_storage(library_file):
    _, outline = library_file
    stored = Outline.from_bytes(outline.to_bytes())
    difference = Difference(stored, outline)
    assert not difference
    assert len(difference.pairs) == len(outline.units) > 0
    assert stored.to_bytes() == outline.to_bytes()


def test_library_file_survives_unparsing(library_file):
    source, old = library_file
    new = outline_of(ast.unparse(ast.parse(source)).encode())
    difference = Difference(old, new)
    kinds = {old.units[index].kind for index in difference.removed}
    assert kinds | {new.units[index].kind for index in difference.added} <= {DOC}
    assert not (difference.moved or difference.edits)
    move = difference.line_mover()
    for before, after in list(difference.pairs.items())[::10]:
        if old.units[before].block >= 0:
            assert move(1 << old.units[before].start) & new.units[after].lines


@pytest.mark.parametrize(
    ("text", "is_code"),
    [("age >= @MIN_AGE", True), ("city in @CITIES", True), ("write to help@example.com", False)],
)
def test_a_query_may_name_the_variables_of_its_caller(text, is_code):
    assert mentions(text)[1] == is_code
