"""Split a selection between machines that cannot talk to one another."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from zlib import crc32

from aftershock.baseline.model import Baseline, Split

# Also stands for pytest's own work on a test, which no recorded duration holds.
LEAST_SECONDS = 0.001


class Shard(NamedTuple):
    number: int
    # What the baseline says of this split. It has no owners until a shard has run into it.
    split: Split
    durations: Mapping[str, float]

    @classmethod
    def of(cls, option: tuple[int, int], code: str, baseline: Baseline | None) -> "Shard":
        """Shards that take turns with one baseline keep to the split that the first one made."""
        number, count = option
        split = baseline.split if baseline else None
        if split is None or (split.code, split.shards) != (code, count):
            split = Split(code, count, {})
        return cls(number, split, baseline.durations if baseline else {})

    def divide(self, shared: Sequence[str], local: Sequence[str]) -> Split:
        """`local` are the tests that other machines may not select, so they must shift no other."""
        owners = dict(self.split.owners) or self._balance(shared)
        for test in (*shared, *local):
            if test not in owners:
                owners[test] = crc32(test.encode(errors="surrogatepass")) % self.split.shards + 1
        return self.split._replace(owners=owners, done=sorted({*self.split.done, self.number}))

    def _balance(self, tests: Iterable[str]) -> dict[str, int]:
        """The longest test goes first, each to the shard that has least to do."""
        known = self.durations
        usual = sum(sorted(known.values())) / len(known) if known else 0
        seconds = {test: known.get(test, usual) + LEAST_SECONDS for test in tests}
        loads = [(0.0, number + 1) for number in range(min(self.split.shards, len(seconds)))]
        owners = {}
        for test in sorted(seconds, key=lambda test: (-seconds[test], test)):
            load, owners[test] = loads[0]
            heapq.heapreplace(loads, (load + seconds[test], owners[test]))
        return owners
