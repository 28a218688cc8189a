"""Plain text from what editors store: HTML, or TestPlanIt's JSON documents."""

import html
import json
import re

from aftershock.cases.formats.values import clean

_BLOCKS = "p div br hr ul ol li table thead tbody tr pre blockquote h1 h2 h3 h4 h5 h6".split()
_INLINE = "a b i u s em strong span font code sub sup del ins img td th col colgroup".split()
# Only real tags: testers also write placeholders such as <username>.
_TAG = re.compile(rf"<(/?)({'|'.join(_BLOCKS + _INLINE)})(?:\s[^<>]*)?/?>", re.IGNORECASE)
_END_TAG = re.compile(r"</\w+>|/>|<br>|<img ", re.IGNORECASE)
# What editors write. A lone <b> in a sentence is more likely to be a tester's input.
_EDITED = re.compile(r"<br ?/?>|<img src|</(?:p|div|li|td|a|span|strong|em)>", re.IGNORECASE)


def plain_text(text: str) -> str:
    if "<" in text and _EDITED.search(text) and not text.startswith("{"):
        return _from_html(text)
    return plain_title(text)


def plain_title(text: str) -> str:
    """A title may well speak of a tag, so it counts as markup only if it starts with some."""
    if text.startswith("<") and _TAG.match(text) and _END_TAG.search(text):
        return _from_html(text)
    if text.startswith("{") and re.search(r'"type": ?"doc"', text):
        return _from_document(text)
    return text


def _from_html(source: str) -> str:
    # The next number of each open list. Bullets have 0.
    lists: list[int] = []
    # The line break that a paragraph asks for must not part an item from its number.
    item_end = -1

    def replacement(tag: re.Match[str]) -> str:
        nonlocal item_end
        closes, name = tag[1], tag[2].lower()
        if name in ("ol", "ul"):
            if not closes:
                lists.append(int(name == "ol"))
            elif lists:
                lists.pop()
        elif name == "li" and not closes:
            item_end = tag.end()
            # Only the outer list's numbers can be steps.
            if len(lists) != 1 or not lists[0]:
                return "\n- "
            lists[0] += 1
            return f"\n{lists[0] - 1}. "
        if name in _BLOCKS:
            return "" if tag.start() == item_end else "\n"
        return " " if name in ("td", "th") else ""

    return _tidy(html.unescape(_TAG.sub(replacement, source)))


def _from_document(source: str) -> str:
    try:
        pending = [json.loads(source)]
    except (ValueError, RecursionError):
        return source
    parts = []
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            parts.append(str(node.get("text", "\n")))
            if isinstance(children := node.get("content"), list):
                pending += reversed(children)
    return _tidy("".join(parts))


def _tidy(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, clean(text).split("\n"))))
