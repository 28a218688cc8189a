"""Measure a workbook before it is loaded.

The reader keeps every cell of a sheet's rectangle, with a copy of its text, and ends the process
if it runs out of memory. A file of a few kilobytes can ask for terabytes.
"""

import io
from collections import Counter
from functools import cache
from string import digits
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from aftershock.cases.formats.limits import ITEM_BYTES, Budget
from aftershock.cases.formats.xml_tree import guarded_parser


def measured_copy(name: str, content: bytes) -> tuple[io.BytesIO, Budget]:
    """An archive of just the parts that were measured, and what is left for reading it."""
    copy = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as packed, ZipFile(copy, "w") as unpacked:
        parts = {p.filename: p for p in packed.infolist() if p.filename.endswith((".xml", ".rels"))}
        size = sum(part.file_size for part in parts.values())
        Budget(name, len(content)).spend(size, "when it is unpacked")
        survey = _Survey(name, Budget(name, size))
        for path, part in parts.items():
            if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise BadZipFile(f"{path} is not packed as spreadsheets pack it")
            with packed.open(part) as file:
                # Without a size, a part that understates its own is unpacked in full.
                xml = file.read(part.file_size)
            survey.measure(xml)
            unpacked.writestr(path, xml)
    survey.count_shared_text()
    copy.seek(0)
    return copy, Budget(name, size)


@cache
def _column_number(letters: str) -> int:
    if len(letters) > 3:
        raise ValueError(f"there is no column {letters[:10]}")
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(letters.upper()[::-1]))


class _Survey:
    def __init__(self, name: str, budget: Budget) -> None:
        self._name = name
        self._budget = budget
        self._text_sizes: dict[int, int] = {}
        self._text_uses: Counter[str] = Counter()

    def measure(self, xml: bytes) -> None:
        parser = guarded_parser(self._name)
        parser.buffer_text = True
        row = column = height = width = 0
        shared = False
        text_starts: list[int] = []
        uses: list[str] = []

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column, height, width, shared
            if ":" in tag:
                tag = tag.rpartition(":")[2]
            if tag == "c":
                if address := attributes.get("r"):
                    letters = address.rstrip(digits)
                    row, column = int(address[len(letters) :]), _column_number(letters)
                else:
                    column += 1
                shared = attributes.get("t") == "s"
                parser.CharacterDataHandler = None
            elif tag in ("v", "is"):
                height, width = max(height, row), max(width, column)
                if shared:
                    parser.CharacterDataHandler = uses.append
            elif tag == "row":
                row, column = int(attributes.get("r", row + 1)), 0
            elif tag == "si":
                text_starts.append(parser.CurrentByteIndex)
            elif tag == "sst":
                declared = max(int(attributes.get("uniqueCount") or 0), 0)
                self._budget.spend(declared * ITEM_BYTES, "with the texts that it declares")

        parser.StartElementHandler = start
        parser.Parse(xml, True)
        # The two refer to each other, and would keep `uses` alive.
        parser.StartElementHandler = None
        area = f"with a sheet of {height:,} rows and {width:,} columns"
        self._budget.spend(max(height * width, 0) * ITEM_BYTES, area)
        self._text_uses.update(uses)
        ends = [*text_starts, len(xml)][1:]
        for index, (begin, end) in enumerate(zip(text_starts, ends, strict=True)):
            self._text_sizes[index] = max(end - begin, self._text_sizes.get(index, 0))

    def count_shared_text(self) -> None:
        size = sum(
            self._text_sizes.get(int(index), 0) * uses
            for index, uses in self._text_uses.items()
            if index.isdecimal()
        )
        self._budget.spend(size, "with the text that its cells repeat")
