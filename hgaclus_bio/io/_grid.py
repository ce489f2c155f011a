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
MAX_HEADER_ROWS = 200
"""How far down a header is looked for. A GEO series matrix may have more above its table, but marks the start."""
_MAX_LINES_IN_CELL = 200
# The separator is chosen on this many rows from the top and from the middle.
_TOP_ROWS, _MIDDLE_ROWS = 20, 9
_MIN_SAMPLED_ROWS, _MIN_ROW_COST = 5, 20
"""A sample has at least this many rows, and a narrow row counts as this many cells."""
PLAIN_TABLE = "table"
"""The format of a table that follows none of the named formats."""


@dataclass
class Grid:
    """The rows that are not blank. They stay unsplit bytes until they are needed."""

    rows: list[bytes]
    line_numbers: list[int]
    separator: str
    unit: str = "line"
    """What messages call a row: "line" in a text file, "row" in a worksheet."""
    ends_with_newline: bool = True
    """A truncated file hardly ever does."""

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
        grid = cls(rows, numbers, separator, ends_with_newline=text.endswith((b"\n", b"\r")))
        grid._join_quoted_breaks(width)
        return grid

    def __len__(self) -> int:
        return len(self.rows)

    def cells(self, row: int) -> list[str]:
        return _split(self.rows[row], self.separator)

    def row_starts(self) -> list[bytes]:
        """The first few characters of the top rows, unquoted and in lower case, to recognise a format by."""
        return [row[:30].lstrip(b'" ').lower() for row in self.rows[:MAX_HEADER_ROWS]]

    @property
    def truncation_hint(self) -> str:
        """A sentence to append to an error about something missing at the end of the file, or nothing."""
        return "" if self.ends_with_newline else " The file may be truncated."

    def place(self, row: int) -> str:
        """Where a row is in the file, for messages: "line 12"."""
        return f"{self.unit} {self.line_numbers[row]}"

    def exact_cells(self, row: int, width: int) -> list[str]:
        """The cells of a row that must have `width` of them, not counting empty ones past the end."""
        cells = self.cells(row)
        if len(cells) < width or any(cells[width:]):
            is_short_last_row = len(cells) < width and row == len(self) - 1
            cause = self.truncation_hint if is_short_last_row else ""
            raise ValueError(f"{self.place(row)} should have {width} cells, not {len(cells)}.{cause}")
        return cells[:width]

    def _join_quoted_breaks(self, width: int) -> None:
        """Join the lines that a quoted cell spans. A stray quote in a row that has all its cells joins nothing."""
        with_open_quote = [at for at, row in enumerate(self.rows) if _QUOTE in row and _count_quotes(row) % 2]
        joined: set[int] = set()
        for at in with_open_quote:
            pair = self.rows[at : at + 2]
            are_both_complete = [row.count(self.separator.encode()) + 1 for row in pair] == [width, width]
            if at in joined or are_both_complete:
                continue
            following = (row.decode() for row in self.rows[at : at + _MAX_LINES_IN_CELL])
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
            self.line_numbers = [number for at, number in enumerate(self.line_numbers) if at not in joined]


@dataclass
class Layout:
    """Where a table's parts are in its grid. Rows and columns count from 0.

    `header` has a name for every column, `body` is the rows of values, and `values` the columns of values.
    `row_annotations` are further columns. `column_annotations` are named rows, with a cell for every column.
    `genes_in` is None if the format does not say.
    """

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
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def padded(cells: list[str], width: int) -> list[str]:
    """`cells`, cut or filled with empty ones to `width`."""
    return (cells + [""] * width)[:width]


def evenly_spaced(rows: range, width: int, n_cells: int) -> range:
    """A sample of `rows`, each `width` cells wide, with about `n_cells` in all."""
    n_rows = max(_MIN_SAMPLED_ROWS, n_cells // max(width, _MIN_ROW_COST))
    return rows[:: max(1, len(rows) // n_rows)]


def _count_quotes(row: bytes) -> int:
    """Counting stops at the last quote, which spares the numbers after a quoted ID."""
    return row.count(b'"', 0, row.rfind(b'"') + 1)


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
    """The separator that gives the most rows the same number of cells, and that number. A tab always wins."""
    top, middle = rows[:_TOP_ROWS], rows[len(rows) // 2 :][:_MIDDLE_ROWS]
    best, most_votes = None, 0
    for separator in _SEPARATORS:
        if not any(separator.encode() in row for row in middle):
            continue
        width = mode(_width(row, separator) for row in middle)
        if width <= 1:
            continue
        if separator == "\t":
            return separator, width
        # A header may be one cell short.
        votes = sum(max(2, width - 1) <= _width(row, separator) <= width for row in top + middle)
        if votes > most_votes:
            best, most_votes = (separator, width), votes
    if best is None:
        # The file is truncated or has one column. Take the commonest separator at its top, other than the space.
        return max(
            _SEPARATORS.replace(" ", ""), key=lambda mark: sum(row.count(mark.encode()) for row in top)
        ), 1
    return best


def _width(row: bytes, separator: str) -> int:
    bare = re.sub(rb'"[^"]*"', b"_", row) if b'"' in row else row
    return len(bare.split()) if separator == " " else bare.count(separator.encode()) + 1
