"""Every place in a Python file where a fault can go."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from aftershock.audit.faults.expressions import in_expression
from aftershock.audit.faults.model import Area, Site, Splice
from aftershock.audit.faults.source import Function, Source, parse

# Python calls these without anyone naming them.
SPECIAL_METHODS = {
    "__bool__": "return False",
    "__len__": "return 0",
    "__eq__": "return False",
    "__getattr__": "return None",
    "__setattr__": "pass",
    "__str__": "return 'x'",
}
NEVER_RUNS = ("TYPE_CHECKING", "'__main__'")


def sites_in_python(content: bytes, *, is_test_support: bool) -> list[Site]:
    """All of a conftest, and all of a test file but its tests, is test support."""
    if (module := parse(content)) is None:
        return []
    finder = SiteFinder(Source(content), module, is_test_support)
    sites = list(finder.in_block(module.body, None))
    return [site._replace(area=Area.FIXTURE) for site in sites] if is_test_support else sites


class SiteFinder:
    def __init__(self, source: Source, module: ast.Module, spares_tests: bool) -> None:
        self._source = source
        self._spares_tests = spares_tests
        self._classes = {each.name: each for each in module.body if isinstance(each, ast.ClassDef)}

    def in_block(
        self, block: Sequence[ast.stmt], owner: Function | ast.ClassDef | None, function: str = ""
    ) -> Iterator[Site]:
        """`function` is the innermost one around the block, or "" if it runs on import."""
        area = Area.BODY if function else Area.IMPORT_TIME
        for statement in filter(self._matters, block):
            splices = [
                *self._in_statement(statement, _value_kind(owner)),
                *self._deletions(statement, owner, is_alone=len(block) == 1),
            ]
            if isinstance(statement, Function):
                # A change to its header mostly shows when it is called.
                sites = [Site(area, each, statement.name) for each in splices]
                sites += self.in_block(statement.body, statement, statement.name)
                is_fixture = any(map(_is_fixture, statement.decorator_list))
                yield from (s._replace(area=Area.FIXTURE) if is_fixture else s for s in sites)
                continue
            yield from (Site(area, each, function) for each in splices)
            inner = statement if isinstance(statement, ast.ClassDef) else owner
            for nested in _blocks(statement):
                yield from self.in_block(nested, inner, function)

    def _matters(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Expr(value=ast.Constant()) | ast.ImportFrom(module="__future__"):
                return False
            case ast.If(orelse=[]):
                return not ast.unparse(statement.test).endswith(NEVER_RUNS)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                is_overload = any(
                    ast.unparse(d).endswith("overload") for d in statement.decorator_list
                )
                is_fixture = any(map(_is_fixture, statement.decorator_list))
                is_test = self._spares_tests and statement.name.startswith("test")
                return is_fixture or not (is_overload or is_test)
        return True

    def _in_statement(self, statement: ast.stmt, value_kind: str) -> Iterator[Splice]:
        source = self._source
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield from self._in_decorators(statement.decorator_list)
                yield from self._in_signature(statement.args)
                return
            case ast.ClassDef():
                yield from self._in_decorators(statement.decorator_list)
                yield from (source.drop("remove-base", each) for each in statement.bases)
                yield from self._added_methods(statement)
                return
            case ast.ImportFrom(names=[first, second, *_]):
                other = f"{second.name} as {first.asname or first.name}"
                yield source.replace("retarget-import", first, other)
            case ast.If(test=test):
                yield source.replace("negate-condition", test, f"not ({source.text(test)})")
            case ast.Return(value=ast.expr() as value) if source.text(value) != "None":
                yield source.replace("return-none", statement, "return None")
        for field in ("value", "test", "iter", "exc"):
            if expression := getattr(statement, field, None):
                yield from in_expression(source, expression, value_kind)

    def _deletions(
        self, statement: ast.stmt, owner: ast.AST | None, *, is_alone: bool
    ) -> Iterator[Splice]:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                kind = "delete-method" if isinstance(owner, ast.ClassDef) else "delete-function"
            case ast.Import() | ast.ImportFrom():
                kind = "delete-import"
            case ast.Expr() | ast.Assign() | ast.AugAssign() | ast.Raise() | ast.Delete():
                kind = "delete-statement"
            case _:
                return
        yield self._source.delete(kind, statement, is_alone=is_alone)

    def _in_decorators(self, decorators: Iterable[ast.expr]) -> Iterator[Splice]:
        source = self._source
        for decorator in decorators:
            yield source.delete_lines("remove-decorator", decorator)
            yield from in_expression(source, decorator, "change-decorator-argument")
            if _is_fixture(decorator) and not isinstance(decorator, ast.Call):
                name = source.text(decorator)
                yield source.replace("widen-fixture-scope", decorator, f"{name}(scope='session')")
                yield source.replace("make-fixture-autouse", decorator, f"{name}(autouse=True)")

    def _in_signature(self, arguments: ast.arguments) -> Iterator[Splice]:
        for default in filter(None, (*arguments.defaults, *arguments.kw_defaults)):
            yield from in_expression(self._source, default, "change-default")
        named = [each for each in arguments.args if each.arg not in ("self", "cls")]
        if len(named) > 1:
            yield self._source.swap("swap-parameters", named[0], named[1])

    def _added_methods(self, cls: ast.ClassDef) -> Iterator[Splice]:
        bases = filter(None, (self._classes.get(ast.unparse(base)) for base in cls.bases))
        inherited = {name: "return None" for base in bases for name in _methods(base)}
        for kind, bodies in (("add-special-method", SPECIAL_METHODS), ("add-override", inherited)):
            for name in sorted(bodies.keys() - _methods(cls)):
                line = f"def {name}(self, *args, **kwargs): {bodies[name]}"
                yield self._source.insert_after(kind, cls.body[-1], line)


def _value_kind(owner: ast.AST | None) -> str:
    if owner is None:
        return "change-constant"
    return "change-class-attribute" if isinstance(owner, ast.ClassDef) else "change-literal"


def _blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    clauses = (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ()))
    yield from (clause.body for clause in clauses)
    yield from (getattr(statement, field, []) for field in ("body", "orelse", "finalbody"))


def _methods(cls: ast.ClassDef) -> set[str]:
    return {each.name for each in cls.body if isinstance(each, Function)}


def _is_fixture(decorator: ast.expr) -> bool:
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    return ast.unparse(called).endswith("fixture")
