"""What a statement changes besides the names it binds, followed through the code that it calls."""

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Protocol

from aftershock.baseline.environment import PROCESS_VARIABLES
from aftershock.outline import model
from aftershock.outline.model import Unit, split_chain
from aftershock.outline.texts import exact
from aftershock.outline.vocabulary import CACHE_NAME, is_mutator, is_test_name
from aftershock.select import features, nodes
from aftershock.select.nodes import EVERYTHING, OUTSIDE, Node
from aftershock.select.project import FOREIGN, GLOBAL, MODULE, UNBOUND, Meaning, Project

Place = tuple[str, int]

CONSTRUCTORS = ("__new__", "__init__", "__post_init__", "__call__")
OWN_STATE = (nodes.NAME, nodes.MEMBER)
METACLASSES = ("builtins.type", "ABCMeta", "EnumMeta", "EnumType")
CLASS_MAKERS = ("__init_subclass__", "__set_name__")


class Knowledge(Protocol):
    """What is known to have happened at import."""

    def is_loaded(self, path: str) -> bool: ...

    def ran_beneath(self, root: Place, path: str, step: Unit) -> bool: ...


class Effects:
    def __init__(self, project: Project, knowledge: Knowledge) -> None:
        self.project = project
        self._knowledge = knowledge
        self.is_loaded = knowledge.is_loaded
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
        if not self.is_loaded(path):
            return []
        beneath = self.steps(self.reach(path, index))
        ran = (each for each in beneath if self._knowledge.ran_beneath((path, index), *each))
        statements = [(path, unit), *ran]
        changes_arguments = any(set(step.mutates) - {"self"} for _, step in statements)
        found: list[Node] = []
        for file, statement in statements:
            is_root = statement is unit
            found += self._writes_of(file, statement)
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
        called_for_effect = self._callees(path, index) if unit.flags & model.BARE else ()
        for function in self.reach(path, index):
            header = self.project.outline(function[0]).units[function[1]]
            # What a cache stores does not depend on who asks first.
            if function in called_for_effect or not header.flags & model.GUARDED:
                statements += self.steps([function])
        for file, statement in statements:
            leaks = self._writes_of(file, statement)
            yield from (node for node in leaks if statement is unit or node.kind in OWN_STATE)
        for chain in unit.calls:
            for meaning in self.project.follow(path, chain):
                if meaning.kind == FOREIGN and meaning.name in features.PROCESS_CHANGERS:
                    yield from _standard_state(meaning.name)
        for chain in unit.origins:
            # Handing out a shared container, in place of a copy, lets others change it.
            for meaning in self.project.follow(path, chain):
                if meaning.kind == GLOBAL and self._is_container(meaning):
                    yield Node(nodes.NAME, meaning.path, meaning.name)
        if any(set(step.mutates) - {"self"} for _, step in statements[1:]):
            yield from self._objects_among(path, unit.values, classes=False)

    def kept_by(self, path: str, index: int) -> Iterator[Node]:
        """The project's globals that a function writes."""
        is_fallback = "__getattr__" in self.project.outline(path).units[index].binds
        for _, step in self.steps([(path, index)]):
            for node in self._writes_of(path, step):
                if node.kind in OWN_STATE and not self._is_context_variable(node):
                    yield node
                elif node.kind == nodes.LOADS and not is_fallback:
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
                    names = ("__new__", "__init__") if self.is_metaclass(base) else CLASS_MAKERS
                    found += self._functions(base.path, [f"{base.name}.{n}" for n in names])
        return list(dict.fromkeys(found))

    def is_metaclass(self, meaning: Meaning) -> bool:
        """Whether a class derives from `type`, as opposed to naming a metaclass of its own."""
        found = [meaning]
        for each in found:
            for unit in self.project.definitions(each) if each.kind == GLOBAL else ():
                bases = (chain for chain in unit.origins if chain in unit.types)
                found += [
                    m for c in bases for m in self.project.follow(each.path, c) if m not in found
                ]
        return any(each.kind == FOREIGN and each.name.endswith(METACLASSES) for each in found)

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

    def _writes_of(self, path: str, unit: Unit) -> Iterator[Node]:
        for chain in unit.writes:
            # `Segment.set_shape()` only sounds like a change, and its code says whether it is one.
            calls = [
                c
                for c in unit.calls
                if c.rpartition(".")[0] == chain or c.startswith(chain) and chain.endswith(":")
            ]
            meanings = [
                m
                for c in calls
                if is_mutator(split_chain(c)[1][-1])
                for m in self.project.follow(path, c)
            ]
            functions = [list(self._called(m)) if self._is_static(m) else [] for m in meanings]
            if not functions or not all(functions):
                yield from self.written(path, chain)
                continue
            for file, step in self.steps(each for found in functions for each in found):
                yield from (node for each in step.writes for node in self.written(file, each))

    def _is_static(self, meaning: Meaning) -> bool:
        units = self.project.definitions(meaning) if meaning.kind == GLOBAL else []
        wanted = (model.CLASS, 1) if meaning.rest else (model.DEF, 0)
        return bool(units) and all((unit.kind, len(meaning.rest)) == wanted for unit in units)

    def _class_state(self, meaning: Meaning) -> list[Node]:
        """An attribute of a class, wherever among its bases that is kept."""
        is_class = any(unit.kind == model.CLASS for unit in self.project.definitions(meaning))
        if not is_class or meaning.rest[:1] in ((), ("__dict__",)):
            return []
        ancestry = self.project.ancestry(meaning.path, meaning.name)
        members = [
            Node(nodes.MEMBER, each.path, f"{each.name}.{meaning.rest[0]}")
            for each in ancestry
            if each.kind == GLOBAL
        ]
        return [
            members[0],
            *(m for m in members[1:] if m.name in self.project.outline(m.path).bindings),
        ]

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
                elif meaning.kind == GLOBAL and (members := self._class_state(meaning)):
                    found += members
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

    def _is_context_variable(self, node: Node) -> bool:
        """One of these, or a proxy for one, holds what is going on, not what was worked out."""
        project = self.project
        return any(
            maker.name == "contextvars.ContextVar"
            for each in project.follow(node.path, node.name)
            if each.kind == GLOBAL and not self._is_container(each)
            for maker in project.ancestry(each.path, each.name)
        )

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
        yield from _standard_state(dotted)


def _standard_state(dotted: str) -> list[Node]:
    top = dotted.partition(".")[0]
    return (
        [Node(nodes.PACKAGE, name=top), OUTSIDE]
        if top in features.OWN_STATE_MODULES
        else [EVERYTHING]
    )


def _foreign_call(dotted: str, unit: Unit, *, is_root: bool) -> Iterator[Node]:
    top, last = dotted.partition(".")[0], dotted.rpartition(".")[2]
    is_decorator = not unit.flags & model.BARE
    if dotted in features.PROCESS_CHANGERS or dotted == "atexit.register":
        yield from _standard_state(dotted)
    elif top in ("builtins", "pytest"):
        return
    elif is_decorator or is_mutator(last):
        if _may_register(dotted) and not (is_decorator and CACHE_NAME.search(last)):
            yield OUTSIDE
        elif is_root and not is_decorator:
            yield from _standard_state(dotted)
    elif is_root:
        yield from _standard_state(dotted)
    elif features.is_third_party(dotted):
        yield OUTSIDE
