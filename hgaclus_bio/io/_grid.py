"""A delimited text or a worksheet as rows of text cells, each row with its place in the file."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from statistics import mode
from typing import Self

_SEPARATORS = "\t;,| "
_QUOTE = ord('"')
_FILLED = re.compile(rb'[^\s,;"|]')
# No table has this many rows above its header, but for a GEO series matrix, which marks its table.
HEAD = 200


@dataclass
class Grid:
    """The rows that are not blank. They stay unsplit bytes until they are needed."""

    rows: list[bytes]
    numbers: list[int]
    separator: str
    unit: str = "line"
    is_ended: bool = True
    """Whether the last line has its line end, which a file that was cut short hardly ever has."""

    @classmethod
    def from_text(cls, text: bytes) -> Self:
        lines = text.splitlines()
        filled = list(map(bool, map(_FILLED.search, lines)))
        rows, numbers = list(compress(lines, filled)), list(compress(count(1), filled))
        if not numbers:
            raise ValueError("the file is empty.")
        separator, width = _separator(rows)
        if separator == " ":
            rows = [re.sub(rb"  +", b" ", row.strip()) if b"  " in row else row.strip() for row in rows]
        grid = cls(rows, numbers, separator, is_ended=text.endswith((b"\n", b"\r")))
        grid._join_quoted_breaks(width)
        return grid

    def __len__(self) -> int:
        return len(self.rows)

    def cells(self, row: int) -> list[str]:
        return _split(self.rows[row], self.separator)

    @property
    def truncation(self) -> str:
        """The end of a message about something that is missing at the end of the file."""
        return "" if self.is_ended else " The file may be truncated."

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"

    def fitted(self, row: int, width: int) -> list[str]:
        """The cells of a row that must have `width` of them, not counting empty ones past the end."""
        cells = self.cells(row)
        if len(cells) < width or any(cells[width:]):
            cause = self.truncation * (len(cells) < width and row == len(self) - 1)
            raise ValueError(f"{self.place(row)} should have {width} cells, not {len(cells)}.{cause}")
        return cells[:width]

    def _join_quoted_breaks(self, width: int) -> None:
        """Make one row of the lines that a quoted cell spans. A stray quote in a whole row joins nothing."""
        opened = [
            at
            for at, row in enumerate(self.rows)
            if _QUOTE in row and row.count(b'"', 0, row.rfind(b'"') + 1) % 2
        ]
        joined: set[int] = set()
        for at in opened:
            pair = self.rows[at : at + 2]
            if at in joined or [row.count(self.separator.encode()) + 1 for row in pair] == [width, width]:
                continue
            following = (row.decode() for row in self.rows[at : at + HEAD])
            reader = csv.reader(following, delimiter=self.separator, strict=True)
            try:
                next(reader)
            except csv.Error:
                if len(pair) == 1 and self.cells(at)[-1].startswith('"'):
                    raise ValueError(
                        f"{self.place(at)} ends inside quotes. The file may be truncated."
                    ) from None
                continue
            self.rows[at] = b" ".join(self.rows[at : at + reader.line_num])
            joined.update(range(at + 1, at + reader.line_num))
        if joined:
            self.rows = [row for at, row in enumerate(self.rows) if at not in joined]
            self.numbers = [number for at, number in enumerate(self.numbers) if at not in joined]


@dataclass
class Layout:
    """Where a table's parts are. Columns count from 0, and each list of cells has one for every column."""

    format: str
    header: list[str]
    body: range
    values: Sequence[int]
    id_column: int | None
    row_annotations: Sequence[int] = ()
    column_annotations: list[tuple[str, list[str]]] = field(default_factory=list)
    genes_in: str | None = "rows"
    missing_code: int | None = None
    """The number that the format writes for a missing value or annotation."""


def trimmed(cells: list[str]) -> list[str]:
    """`cells` without the empty ones at the end."""
    return cells[: next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)]


def _split(row: bytes, separator: str) -> list[str]:
    text = row.decode()
    if '"' not in text:
        return list(map(str.strip, text.split(separator)))
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = [re.sub(r'^\s*"(.*)"\s*$', r"\1", cell) for cell in text.split(separator)]
    return list(map(str.strip, cells))


def _separator(rows: list[bytes]) -> tuple[str, int]:
    """The separator that cuts the most rows, the header included, to one width; and that width."""
    head = rows[:20]
    body = rows[len(rows) // 2 :][:9]
    best = (0, ",", 1)
    for separator in (mark for mark in _SEPARATORS if any(mark.encode() in row for row in body)):
        width = mode(_width(row, separator) for row in body)
        if width > 1 and separator == "\t":
            return separator, width
        if width > 1:
            votes = sum(max(2, width - 1) <= _width(row, separator) <= width for row in head + body)
            best = max(best, (votes, separator, width), key=lambda candidate: candidate[0])
    if not best[0]:
        # A file cut short, or with a single column, has no row of the usual width in its middle.
        return max(_SEPARATORS[:-1], key=lambda mark: sum(row.count(mark.encode()) for row in head)), 1
    return best[1:]


def _width(row: bytes, separator: str) -> int:
    bare = re.sub(rb'"[^"]*"', b"_", row) if b'"' in row else row
    return len(bare.split()) if separator == " " else bare.count(separator.encode()) + 1
