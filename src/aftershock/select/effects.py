"""What a statement changes besides the names it binds, followed through the code that it calls."""

import sys
from collections.abc import Iterable, Iterator
from functools import cache

from aftershock.baseline.environment import PROCESS_VARIABLES
from aftershock.outline import model
from aftershock.outline.model import Unit, split_chain
from aftershock.outline.texts import exact
from aftershock.outline.vocabulary import is_mutator, is_test_name
from aftershock.select import features, nodes
from aftershock.select.nodes import EVERYTHING, OUTSIDE, Node
from aftershock.select.project import FOREIGN, GLOBAL, MODULE, UNBOUND, Meaning, Project

Place = tuple[str, int]

CONSTRUCTORS = ("__new__", "__init__", "__post_init__", "__call__")
METACLASSES = ("builtins.type", "ABCMeta", "EnumMeta", "EnumType")
CLASS_MAKERS = ("__init_subclass__", "__set_name__")


class Effects:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.at_import = cache(self._at_import)
        self.written = cache(self._written)
        self._callees = cache(self._find_callees)

    def _at_import(self, path: str, index: int) -> list[Node]:
        """All that may hold something of an import-time statement once it has run."""
        unit = self.project.outline(path).units[index]
        if unit.flags & model.DORMANT or unit.kind in (model.IMPORT, model.DOC, model.HINTS):
            return []
        if not (unit.flags & model.RISKY or unit.writes) or self._is_test(path, unit):
            return []
        functions = self.reach(path, index)
        statements = [(path, unit), *self.steps(functions)]
        changes_arguments = any(set(step.mutates) - {"self"} for _, step in statements)
        found: list[Node] = []
        for file, statement in statements:
            is_root = statement is unit
            for chain in statement.writes:
                found += self.written(file, chain)
            for chain in statement.effects:
                found += self._called_for_effect(file, chain, statement, is_root=is_root)
            if statement.calls and changes_arguments:
                found += self._objects_among(file, statement.values, classes=False)
        if unit.effects:
            found += self._objects_among(path, unit.values, classes=unit.kind == model.PLAIN)
        found += self._instances_used(path, unit)
        if unit.kind == model.CLASS:
            found += self._registering_bases(path, unit)
        if unit.flags & model.BARE and not found:
            found.append(Node(nodes.LOADS, path))
        if OUTSIDE in found or any(node.kind == nodes.TEXT for node in found):
            found += [Node(nodes.LOADS, path)] if unit.kind == model.PLAIN else []
        return list(dict.fromkeys(found))

    def leaked_by(self, path: str, index: int) -> Iterator[Node]:
        """The shared state that a statement in a function may leave changed for later tests."""
        unit = self.project.outline(path).units[index]
        statements = [(path, unit)]
        for file, function in self.reach(path, index):
            header = self.project.outline(file).units[function]
            # What a cache stores does not depend on who asks first.
            if unit.flags & model.BARE or not header.flags & model.GUARDED:
                statements += self.steps([(file, function)])
        for file, statement in statements:
            for chain in statement.writes:
                leaks = self.written(file, chain)
                yield from (n for n in leaks if statement is unit or n.kind != nodes.EVERY_TEST)
        for chain in unit.calls:
            for meaning in self.project.follow(path, chain):
                if meaning.kind == FOREIGN and meaning.name in features.PROCESS_CHANGERS:
                    yield EVERYTHING
        for chain in unit.origins:
            # Handing out a shared container, in place of a copy, lets others change it.
            for meaning in self.project.follow(path, chain):
                if meaning.kind == GLOBAL and self._is_container(meaning):
                    yield Node(nodes.NAME, meaning.path, meaning.name)
        if any(set(step.mutates) - {"self"} for _, step in statements[1:]):
            yield from self._objects_among(path, unit.values, classes=False)

    def kept_by(self, path: str, index: int) -> Iterator[Node]:
        """The project's globals that a function writes."""
        outline = self.project.outline(path)
        for _, step in self.steps([(path, index)]):
            for chain in step.writes:
                for node in self.written(path, chain):
                    if node.kind == nodes.NAME:
                        yield node
                    elif (
                        node.kind == nodes.LOADS and "__getattr__" not in outline.units[index].binds
                    ):
                        yield node

    # Who is called.

    def reach(self, path: str, index: int) -> list[Place]:
        """The functions that a unit calls, at any depth, as far as names tell."""
        found = list(self._callees(path, index))
        seen = set(found)
        for file, function in found:
            for step in self.project.outline(file).within(function)[1:]:
                new = [callee for callee in self._callees(file, step) if callee not in seen]
                seen.update(new)
                found += new
        return found

    def steps(self, functions: Iterable[Place]) -> Iterator[tuple[str, Unit]]:
        for path, index in functions:
            outline = self.project.outline(path)
            for each in outline.within(index):
                if outline.units[each].kind == model.STEP:
                    yield path, outline.units[each]

    def _find_callees(self, path: str, index: int) -> list[Place]:
        project = self.project
        outline = project.outline(path)
        unit = outline.units[index]
        found: list[Place] = []
        for chain in (*unit.calls, *unit.effects):
            for meaning in project.follow(path, chain):
                if meaning.kind == GLOBAL:
                    found += self._called(meaning)
        if unit.kind == model.STEP and (owner := outline.units[outline.enclosing(index)].owner):
            found += self._methods(path, owner, unit.methods)
        if unit.kind == model.CLASS:
            for base in project.ancestry(path, unit.qualname)[1:]:
                if base.kind == GLOBAL:
                    ancestry = project.ancestry(base.path, base.name)
                    is_metaclass = any(each.name.endswith(METACLASSES) for each in ancestry)
                    names = ("__new__", "__init__") if is_metaclass else CLASS_MAKERS
                    found += self._functions(base.path, [f"{base.name}.{n}" for n in names])
        return list(dict.fromkeys(found))

    def _called(self, meaning: Meaning) -> Iterator[Place]:
        path, name, rest = meaning.path, meaning.name, meaning.rest
        for unit in self.project.definitions(meaning):
            if unit.kind == model.DEF:
                yield from self._functions(path, [name]) if not rest else ()
            elif unit.kind == model.CLASS:
                yield from self._methods(path, name, rest[:1] or CONSTRUCTORS)
            else:
                # An instance, an alias, or the result of a factory.
                for chain in (*unit.calls, *unit.origins):
                    for maker in self.project.follow(path, chain):
                        if maker.kind == GLOBAL:
                            names = rest[:1] or maker.rest[:1] or ("__call__",)
                            yield from self._methods(maker.path, maker.name, names)
                            yield from self._functions(maker.path, [] if rest else [maker.name])

    def _methods(self, path: str, owner: str, names: Iterable[str]) -> Iterator[Place]:
        for each in self.project.ancestry(path, owner) if names else ():
            if each.kind == GLOBAL:
                yield from self._functions(each.path, [f"{each.name}.{name}" for name in names])

    def _functions(self, path: str, qualnames: Iterable[str]) -> Iterator[Place]:
        outline = self.project.outline(path)
        for qualname in qualnames:
            for index in outline.bindings.get(qualname, ()):
                if outline.units[index].kind == model.DEF:
                    yield path, index

    # What is written.

    def _written(self, path: str, chain: str) -> list[Node]:
        """Whoever can see a change to the object at a chain, under any of its names."""
        found: list[Node] = []
        pending, seen = [(path, chain)], {(path, chain)}
        while pending:
            path, chain = pending.pop()
            meanings = self.project.follow(path, chain)
            # In `pool.connect()`, a module's function only sounds like a container's method.
            if meanings and all(map(_is_module, meanings)) and "." not in chain.rpartition(":")[2]:
                continue
            found += self._module_attributes(path, chain)
            for meaning in meanings:
                if meaning.kind == FOREIGN:
                    found += _foreign_write(path, meaning)
                elif meaning.kind == GLOBAL:
                    found.append(Node(nodes.NAME, meaning.path, meaning.name))
                    aliases = {(meaning.path, each) for each in self._aliases(meaning)} - seen
                    seen |= aliases
                    pending += sorted(aliases)
        return list(dict.fromkeys(found))

    def _aliases(self, meaning: Meaning) -> Iterator[str]:
        outline = self.project.outline(meaning.path)
        for index in outline.bindings.get(meaning.name, ()):
            unit = outline.units[index]
            if unit.kind in (model.PLAIN, model.GUARD):
                yield from unit.origins
            elif unit.kind == model.DEF and not meaning.rest:
                # A getter: what it returns is one of the variables that it names.
                for _, step in self.steps([(meaning.path, index)]):
                    yield from (v for v in step.values if self._is_variable(meaning.path, v))

    def _module_attributes(self, path: str, chain: str) -> Iterator[Node]:
        """`module.name = value` and `global name` bind a name, whatever it meant before."""
        spec, names = split_chain(chain)
        if spec is None and len(names) == 1:
            yield Node(nodes.NAME, path, chain)
        prefix = ("" if spec is None else f"{spec}:") + ".".join(names[:-1])
        for meaning in self.project.follow(path, prefix) if prefix and names else ():
            if meaning.kind == MODULE:
                for file in self.project.modules.files(meaning.path):
                    is_any = names[-1] == "__dict__"
                    yield Node(nodes.LOADS, file) if is_any else Node(nodes.NAME, file, names[-1])

    def _called_for_effect(
        self, path: str, chain: str, unit: Unit, *, is_root: bool
    ) -> Iterator[Node]:
        last = split_chain(chain)[1][-1:]
        if features.HARMLESS_CALLS.intersection(last):
            return
        for meaning in self.project.follow(path, chain):
            if meaning.kind == FOREIGN:
                yield from _foreign_call(meaning.name, unit, is_root=is_root)
            elif meaning.kind == GLOBAL and (meaning.rest or self._is_variable(path, chain)):
                yield from self.written(meaning.path, meaning.name)

    def _objects_among(self, path: str, chains: Iterable[str], *, classes: bool) -> Iterator[Node]:
        for chain in chains:
            for meaning in self.project.follow(path, chain):
                if meaning.kind == GLOBAL and any(
                    _is_mutable(unit) or (classes and unit.kind == model.CLASS)
                    for unit in self.project.definitions(meaning)
                ):
                    written = self.written(meaning.path, meaning.name)
                    yield from (node for node in written if node.kind == nodes.NAME)

    def _instances_used(self, path: str, unit: Unit) -> Iterator[Node]:
        """`child = app.group()` and `Table("t", metadata)` also tell an object about the result."""
        is_library_call = any(
            meaning.kind == FOREIGN and _may_register(meaning.name)
            for chain in unit.calls
            for meaning in self.project.follow(path, chain)
        )
        for chain in (*unit.calls, *(unit.values if is_library_call else ())):
            for meaning in self.project.follow(path, chain):
                if meaning.kind == GLOBAL and self._is_changed_by_use(meaning):
                    yield Node(nodes.NAME, meaning.path, meaning.name)

    def _is_changed_by_use(self, meaning: Meaning) -> bool:
        if meaning.rest and meaning.rest[-1][:1].isupper():
            return False
        makers = [
            maker
            for unit in self.project.definitions(meaning)
            if unit.kind == model.PLAIN
            for chain in unit.calls
            for maker in self.project.follow(meaning.path, chain)
        ]
        if any(maker.kind == FOREIGN and _may_register(maker.name) for maker in makers):
            return True
        methods = self._called(meaning) if makers and meaning.rest else ()
        functions = [each for method in methods for each in (method, *self._beneath(method))]
        return any(step.mutates for _, step in self.steps(functions))

    def _beneath(self, function: Place) -> Iterator[Place]:
        path, index = function
        for step in self.project.outline(path).within(index)[1:]:
            yield from self._callees(path, step)

    def _registering_bases(self, path: str, unit: Unit) -> Iterator[Node]:
        """A base that comes from a library, such as an ORM's, may keep a list of its subclasses."""
        for base in self.project.ancestry(path, unit.qualname)[1:]:
            for definition in self.project.definitions(base) if base.kind == GLOBAL else ():
                chains = definition.origins if definition.kind == model.CLASS else definition.calls
                parents = (each for c in chains if c for each in self.project.follow(base.path, c))
                if any(each.kind == FOREIGN and _may_register(each.name) for each in parents):
                    yield Node(nodes.NAME, base.path, base.name)

    def _is_container(self, meaning: Meaning) -> bool:
        definitions = self.project.outline(meaning.path).definitions(meaning.qualname)
        return any(unit.flags & model.CONTAINER for unit in definitions)

    def _is_variable(self, path: str, chain: str) -> bool:
        return any(
            _is_mutable(unit) or unit.flags & model.LITERAL
            for meaning in self.project.follow(path, chain)
            if meaning.kind == GLOBAL
            for unit in self.project.definitions(meaning)
        )

    def _is_test(self, path: str, unit: Unit) -> bool:
        if unit.kind == model.CLASS:
            prefix = unit.qualname + ".test"
            return any(name.startswith(prefix) for name in self.project.outline(path).bindings)
        return unit.kind == model.DEF and is_test_name(unit.binds[0])


def _is_module(meaning: Meaning) -> bool:
    return meaning.kind == MODULE or (meaning.kind == FOREIGN and "." not in meaning.name)


def _is_mutable(unit: Unit) -> bool:
    is_object = unit.kind == model.DEF and unit.flags & model.DECORATED
    return bool(is_object) or (
        unit.kind in (model.PLAIN, model.GUARD) and not unit.flags & model.LITERAL
    )


def _may_register(dotted: str) -> bool:
    top = dotted.partition(".")[0]
    return top not in sys.stdlib_module_names and top not in features.SELF_CONTAINED


def _foreign_write(path: str, meaning: Meaning) -> Iterator[Node]:
    dotted = meaning.name
    parts = dotted.split(".")
    if parts[:2] == ["os", "environ"] and len(parts) == 3 and parts[2] not in PROCESS_VARIABLES:
        yield Node(nodes.TEXT, parts[2], exact(parts[2]))
        yield OUTSIDE
    elif dotted == "builtins.globals":
        yield Node(nodes.LOADS, path)
    elif meaning.path == UNBOUND:
        # A comprehension's variable, or what a built-in function returned.
        return
    elif features.is_third_party(dotted):
        yield OUTSIDE
    else:
        yield EVERYTHING


def _foreign_call(dotted: str, unit: Unit, *, is_root: bool) -> Iterator[Node]:
    top, last = dotted.partition(".")[0], dotted.rpartition(".")[2]
    is_decorator = not unit.flags & model.BARE
    if dotted in features.PROCESS_CHANGERS or dotted == "atexit.register":
        yield EVERYTHING
    elif top in ("builtins", "pytest"):
        return
    elif is_decorator or is_mutator(last):
        if _may_register(dotted):
            yield OUTSIDE
        elif is_root and not is_decorator:
            yield EVERYTHING
    elif is_root:
        yield EVERYTHING
    elif features.is_third_party(dotted):
        yield OUTSIDE
