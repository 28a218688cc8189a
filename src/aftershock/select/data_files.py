"""Python names that data files spell: attributes in templates, dotted paths in settings."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

# Larger files are data, not templates or settings.
MAX_BYTES = 1_000_000
PLACEHOLDER = re.compile(rb"\{[^{}]{1,500}\}")
WORD = re.compile(rb"\w+")
DOTTED_PATH = re.compile(rb"(?<![\w.])[A-Za-z_]\w*(?:[.:][A-Za-z_]\w*){1,20}")


class DataFiles:
    def __init__(self, paths: Callable[[], Iterable[str]], read: Callable[[str, int], bytes]):
        """`read(path, limit)` gives nothing for a file past the limit."""
        self._paths = paths
        self._read = read

    def naming_attribute(self, name: str) -> list[str]:
        return self._attributes.get(name.encode(), [])

    def naming_module(self, name: str) -> list[str]:
        return self._modules.get(name.encode(errors="replace"), [])

    @cached_property
    def _texts(self) -> dict[str, bytes]:
        texts = {p: self._read(p, MAX_BYTES) for p in self._paths() if not p.endswith(".py")}
        return {path: text for path, text in texts.items() if b"\0" not in text}

    @cached_property
    def _attributes(self) -> dict[bytes, list[str]]:
        found = defaultdict(list)
        for path, text in self._texts.items():
            for word in set(WORD.findall(b" ".join(PLACEHOLDER.findall(text)))):
                found[word].append(path)
        return found

    @cached_property
    def _modules(self) -> dict[bytes, list[str]]:
        found = defaultdict(list)
        for path, text in self._texts.items():
            dotted = {each.replace(b":", b".") for each in DOTTED_PATH.findall(text)}
            # A path ends in a module, or in a name within one.
            for name in {each.rsplit(b".", cut)[0] for each in dotted for cut in (0, 1)}:
                found[name].append(path)
        return found
