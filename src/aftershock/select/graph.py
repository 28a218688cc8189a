"""Walk from a change out to the tests, and solve for all tests at once with one bit for each."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from aftershock.select.nodes import Node, Term, describe

ARROW = " -> "

Steps = tuple[str, "Steps | None"]


class Seed(NamedTuple):
    """A change in words, and where its effects start."""

    change: str
    term: Term
    # The changed file, if it is a file that changed.
    path: str = ""
    # The qualified name of the code that changed, if it is of a kind that tests should reach.
    code: str = ""
    # Whether another machine with the same files and packages may not see this change.
    is_local: bool = False


class Why(NamedTuple):
    """The path from a change to a test."""

    steps: tuple[str, ...]
    path: str = ""
    is_local: bool = False

    def __str__(self) -> str:
        return ARROW.join(self.steps)


def because(reason: str, path: str = "") -> Why:
    return Why((reason,), path)


class Graph:
    """Plain data once explored, so that it can be sent to another process."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._numbers: dict[Node, int] = {}
        # For each node: the terms whose tests are also its tests.
        self._terms: list[list[tuple[int, ...]]] = []

    def explore(
        self, terms: Iterable[Term], expand: Callable[[Node], Iterable[Term]]
    ) -> list[Node]:
        """Add some terms and all that they lead to, and return the nodes that are new."""
        known = len(self.nodes)
        for term in terms:
            self._term(term)
        number = known
        while number < len(self.nodes):
            self._terms.append(list(dict.fromkeys(map(self._term, expand(self.nodes[number])))))
            number += 1
        return self.nodes[known:]

    def solve(self, direct: Mapping[Node, int]) -> "Solution":
        """`direct` gives the tests that depend on a node by themselves."""
        own = [direct.get(node, 0) for node in self.nodes]
        values = own.copy()
        order = [(number, self._terms[number]) for number in self._leaves_first()]
        changed = True
        while changed:
            changed = False
            for number, terms in order:
                value = values[number]
                for term in terms:
                    tests = values[term[0]]
                    if tests:
                        for other in term[1:]:
                            tests &= values[other]
                        value |= tests
                if value != values[number]:
                    values[number], changed = value, True
        return Solution(self, own, values)

    def _term(self, term: Term) -> tuple[int, ...]:
        if isinstance(term, list):
            return tuple(map(self._number, term))
        return (self._number(term),)

    def _number(self, node: Node) -> int:
        number = self._numbers.get(node)
        if number is None:
            number = self._numbers[node] = len(self.nodes)
            self.nodes.append(node)
        return number

    def _leaves_first(self) -> Iterator[int]:
        seen = set()
        stack: list[tuple[int, Iterator[int]]] = [(-1, iter(range(len(self.nodes))))]
        while stack:
            number, children = stack[-1]
            for child in children:
                if child not in seen:
                    seen.add(child)
                    stack.append((child, (each for term in self._terms[child] for each in term)))
                    break
            else:
                stack.pop()
                if stack and self._terms[number]:
                    yield number


class Solution:
    def __init__(self, graph: Graph, own: list[int], values: list[int]) -> None:
        self._graph = graph
        self._own = own
        self._values = values

    def tests(self, terms: Iterable[Term]) -> int:
        return reduce(or_, (self._value(self._graph._term(term)) for term in terms), 0)

    def explain(self, seeds: Sequence[Seed], tests: Sequence[str]) -> dict[str, Why]:
        """The affected tests, each with a shortest path from a change."""
        reasons: dict[str, Why] = {}
        # A change that every machine sees is the better reason. Sets have left the seeds in no
        # fixed order, and equal inputs must give equal reasons.
        for is_local in (True, False):
            chosen = [seed for seed in seeds if seed.is_local == is_local]
            chosen.sort(key=lambda seed: (seed.change, self._order(self._graph._term(seed.term))))
            for group, why in self._paths(chosen):
                reasons |= dict.fromkeys((tests[bit] for bit in members(group)), why)
        return reasons

    def _paths(self, seeds: Sequence[Seed]) -> Iterator[tuple[int, Why]]:
        """Each affected test once, in groups that share a path."""
        graph = self._graph
        queue: deque[tuple[int, int, Steps, Seed]] = deque()
        seen: dict[int, int] = {}
        unexplained = 0

        def follow(term: tuple[int, ...], tests: int, steps: Steps, seed: Seed) -> None:
            if tests := tests & self._value(term) & ~seen.get(term[0], 0):
                seen[term[0]] = seen.get(term[0], 0) | tests
                queue.append((term[0], tests, steps, seed))

        for seed in seeds:
            unexplained |= self.tests([seed.term])
            follow(graph._term(seed.term), unexplained, (seed.change, None), seed)
        while queue and unexplained:
            number, tests, steps, seed = queue.popleft()
            if not (tests := tests & unexplained):
                continue
            step = describe(graph.nodes[number])
            if step and step not in steps[0]:
                steps = (step, steps)
            if arrived := tests & self._own[number]:
                unexplained &= ~arrived
                yield arrived, Why(_unwind(steps), seed.path, seed.is_local)
            useful = [term for term in graph._terms[number] if self._values[term[0]] & tests]
            for term in sorted(useful, key=self._order):
                follow(term, tests & unexplained, steps, seed)

    def _order(self, term: tuple[int, ...]) -> tuple[int, list[Node]]:
        return len(term), [self._graph.nodes[number] for number in term]

    def _value(self, term: tuple[int, ...]) -> int:
        tests = self._values[term[0]]
        for other in term[1:]:
            tests &= self._values[other]
        return tests


def _unwind(steps: Steps | None) -> tuple[str, ...]:
    path = []
    while steps is not None:
        path.append(steps[0])
        steps = steps[1]
    return tuple(reversed(path))


def bitmap(numbers: Iterable[int]) -> int:
    """Shifting and joining a large integer once for each number would be quadratic."""
    numbers = list(numbers)
    bits = bytearray(max(numbers, default=0) // 8 + 1)
    for number in numbers:
        bits[number >> 3] |= 1 << (number & 7)
    return int.from_bytes(bits, "little")


def members(tests: int) -> Iterator[int]:
    digits = f"{tests:b}"[::-1]
    position = digits.find("1")
    while position >= 0:
        yield position
        position = digits.find("1", position + 1)
