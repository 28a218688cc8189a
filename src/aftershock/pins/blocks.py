"""Comments, blocks and declarations in any language, judged by braces and indentation."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise

from aftershock.pins.model import Span
from aftershock.pins.symbols import Symbol, SymbolKind, name_parts, nest

# No declaration is sought further along a line.
MAX_HEADER = 300
LINE_COMMENT = re.compile(r"//|#(?:[\s#!@]|$)|--(?:[\s@-]|$)|;|%|'\s|(?i:rem)\s")
BLOCK_COMMENTS = {"/*": "*/", "{/*": "*/", "<!--": "-->", "(* ": "*)", "=begin": "=end", "<#": "#>"}
TRIPLE_QUOTE = re.compile(r'"""|\'\'\'')
BRACKET = re.compile(r""""(?:\\.|[^"\\]){0,500}"|'[^']{0,500}'|(?<!:)//.*|\s#\s.*|([][(){}])""")
CLOSER = re.compile(r"[\])}]|</|(?i:end|fi\b|done\b|esac\b)")
CONTINUATION = re.compile(r"(?:else|elif|elsif|elseif|except|catch|finally|rescue|ensure)\b")
# A declaration that is whole on its line has one of these.
INLINE_BODY = re.compile(r"[}=]|\bend\b")
NAME = r"(?P<name>[\w$][\w$.:!?-]*(?<![.:]))"
FUNCTION_WORDS = "def defp defmacro function func fun fn sub proc procedure method rpc trigger"
TYPE_WORDS = """
    class struct interface enum trait object module defmodule namespace type record contract
    message service table view mixin extension
"""
CONTROL_WORDS = "if elseif for foreach while switch catch with return else new await throw match"


def _after(words: str) -> str:
    keyword = "|".join(words.split())
    return rf"(?:[\w@]+ +){{0,4}}?(?i:{keyword}) +(?i:if not exists +)?[\"`]?{NAME}"


NOT_CONTROL = rf"(?!(?:{'|'.join(CONTROL_WORDS.split())})\b)"
DECLARATIONS = [
    (SymbolKind.FUNCTION, re.compile(_after(FUNCTION_WORDS))),
    (SymbolKind.FUNCTION, re.compile(rf"{NAME} +(?:::? |<- *function)")),
    (SymbolKind.TYPE, re.compile(_after(TYPE_WORDS))),
    (SymbolKind.TYPE, re.compile(r'\w+ +(?:"[^"]*" +)?"(?P<name>[^"]+)" *\{')),
    (
        SymbolKind.FUNCTION,
        re.compile(rf"(?:{NOT_CONTROL}[\w<>?*\[\],]+ +)*{NOT_CONTROL}{NAME} *\([^;]*\)[\w ]*\{{"),
    ),
    (
        SymbolKind.VALUE,
        re.compile(rf"(?:(?:export|const|let|val|var|local|final) +)*[\"'.#]?{NAME}[\"']? *[:={{]"),
    ),
]


class Line(Enum):
    CODE = auto()
    # Blank, or nothing but a comment.
    REMARK = auto()
    DOCSTRING = auto()


def classify(lines: Sequence[str]) -> list[Line]:
    kinds = []
    closer, kind = "", Line.CODE
    for line in lines:
        text = line.strip()
        if closer:
            closer = "" if closer in text else closer
        elif opener := next(filter(text.startswith, BLOCK_COMMENTS), None):
            _, closed, rest = text[len(opener) :].partition(BLOCK_COMMENTS[opener])
            closer = "" if closed else BLOCK_COMMENTS[opener]
            kind = Line.CODE if rest.strip("} ") else Line.REMARK
        elif not text or LINE_COMMENT.match(text):
            kind = Line.REMARK
        elif quote := TRIPLE_QUOTE.search(text):
            closer = quote[0] if text.count(quote[0]) % 2 else ""
            kind = Line.DOCSTRING if quote.start() <= 1 else Line.CODE
        else:
            kind = Line.CODE
        kinds.append(kind)
    return kinds


def block_ends(lines: Sequence[str], kinds: Sequence[Line]) -> dict[int, int]:
    """For each line of code, the last line of the block that it opens. The wider reading wins."""
    code = [(n, line) for n, line in enumerate(lines, 1) if kinds[n - 1] == Line.CODE]
    ends = _by_indent(code)
    for start, end in _by_brackets(code):
        ends[start] = max(ends[start], end)
    after = {number: following for (number, _), (following, _) in pairwise(code)}
    for number, line in reversed(code):
        following = after.get(number)
        # A header may end on the line that opens the body, or the body may open on the next.
        if following and (lines[following - 1].lstrip().startswith("{") or _is_decorator(line)):
            ends[number] = max(ends[number], ends[following])
        ends[number] = ends[ends[number]]
        if (rest := after.get(ends[number])) and _continues(line, lines[rest - 1]):
            ends[number] = ends[rest]
    return ends


def guess_symbols(lines: Sequence[str], ends: dict[int, int]) -> list[Symbol]:
    found = []
    next_start = len(lines) + 1
    for number, end in sorted(ends.items(), reverse=True):
        header = lines[number - 1].strip()[:MAX_HEADER]
        if number < len(lines) and lines[number].lstrip().startswith("{"):
            header += " {"
        for kind, pattern in DECLARATIONS:
            if match := pattern.match(header):
                start = number
                while start - 1 in ends and _is_decorator(lines[start - 2]):
                    start -= 1
                if kind != SymbolKind.VALUE:
                    # A body that is not indented, as in SQL, runs up to the next declaration.
                    if end == number and not INLINE_BODY.search(header.replace("=>", "")):
                        end = next_start - 1
                    next_start = start
                symbol = Symbol(name_parts(match["name"]), kind, Span(start, end))
                found.append((number, end + 1, symbol))
                break
    return nest(found)


def _continues(header: str, line: str) -> bool:
    indent = header[: len(header) - len(header.lstrip())]
    return line.startswith(indent) and CONTINUATION.match(line, len(indent)) is not None


def _is_decorator(line: str) -> bool:
    return re.fullmatch(r"\s*(?:@[\w.]+(?:\(.*\))?|#\[.*\])\s*", line[:MAX_HEADER]) is not None


def _by_indent(code: Sequence[tuple[int, str]]) -> dict[int, int]:
    ends = {}
    open_lines: list[tuple[int, int, str]] = []
    last = 0
    for number, line in code:
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        while open_lines and open_lines[-1][1] >= indent:
            start, level, header = open_lines[-1]
            # YAML lets a list stand level with its key.
            if level == indent and header.endswith(":") and text.startswith("- "):
                break
            open_lines.pop()
            ends[start] = (
                number if level == indent and start < last and CLOSER.match(text) else last
            )
        open_lines.append((number, indent, text))
        last = number
    return ends | {start: last for start, _, _ in open_lines}


def _by_brackets(code: Sequence[tuple[int, str]]) -> Iterator[tuple[int, int]]:
    opened: list[int] = []
    for number, line in code:
        for bracket in filter(None, BRACKET.findall(line)):
            if bracket in "([{":
                opened.append(number)
            elif opened:
                yield opened.pop(), number
