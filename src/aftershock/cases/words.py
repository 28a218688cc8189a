"""The words of code and of prose, in the one form in which they are compared."""

import re
from collections.abc import Iterator

import Stemmer  # type: ignore[import-not-found]

RUN = re.compile(r"[^\W_]+")
# HTTPServer2 is HTTP, Server and 2, but URLs is one word.
HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\WA-Z\d])|[A-Z]?[^\WA-Z\d]+|\d+")
MAX_WORD = 40
STOP_WORDS = frozenset(
    """
    an and are as at be been but by can do does for from has have if in into is it its no not of on
    or should so such than that the their then there these they this to was when which will with
    test tests spec
    """.split()
)


class Stems:
    """Each has its own stemmer, which threads must not share."""

    def __init__(self) -> None:
        self._stemmer = Stemmer.Stemmer("english")
        self._known: dict[str, list[tuple[str, str]]] = {}

    def words(self, text: str) -> Iterator[tuple[str, str]]:
        """Each word's stem, and the word."""
        for run in RUN.findall(text):
            if run not in self._known:
                self._known[run] = [(self._stemmer.stemWord(word), word) for word in _split(run)]
            yield from self._known[run]


def _split(run: str) -> list[str]:
    parts = [part.casefold() for part in HUMP.findall(run)]
    # PayPal is paypal to some and pay_pal to others.
    parts += [run.casefold()] if len(parts) == 2 else []
    return [
        part
        for part in parts
        if 1 + part.isdigit() < len(part) <= MAX_WORD and part not in STOP_WORDS
    ]
