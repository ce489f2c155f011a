"""Worksheets as grids, so that a workbook is read by the same rules as a text table."""

import csv
import datetime
import io
import re
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from ..core.runtime.memory import require_memory
from ..core.runtime.naming import some
from ._files import read_bytes, read_text, suffix
from ._grid import Grid
from ._notes import Notes

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_BYTES_PER_CELL = 64
_ZIP_MAGIC, _XLS_MAGIC = b"PK", b"\xd0\xcf"


def read_largest_worksheet(path: Path, only: str | None, notes: Notes) -> Grid:
    """The worksheet with the most cells, or `only` that one."""
    grids = read_worksheets(path, only)
    name = max(grids, key=lambda title: len(grids[title]) * len(grids[title].cells(-1)))
    if len(grids) > 1:
        notes.warn(f"Read the largest worksheet, {name!r}; table= (--table) chooses among {some(grids)}.")
    return grids[name]


def read_worksheets(path: Path, only: str | None = None) -> dict[str, Grid]:
    """Every worksheet that holds something, or `only` that one."""
    content = read_bytes(path)
    if content and suffix(path) == ".xls" and not content.startswith((_ZIP_MAGIC, _XLS_MAGIC)):
        return {"": Grid.from_text(read_text(path))}  # Many pipelines call a text table .xls.
    try:
        _require_room(path, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [name for name in book.sheet_names if only in (None, name)]
        grids = {name: _grid(book.get_sheet_by_name(name, load_merged_cells=False)) for name in names}
    except MemoryError, KeyboardInterrupt:
        raise
    except BaseException as error:  # A damaged file can cause a Rust panic, which is not an Exception.
        raise ValueError(f"the workbook is truncated, damaged or locked ({str(error)[:200]!r}).") from None
    if only is not None and not grids:
        raise ValueError(f"there is no worksheet {only!r}, only {book.sheet_names}.")
    if not any(grids.values()):
        raise ValueError("the workbook is empty." if only is None else f"the worksheet {only!r} is empty.")
    return {name: grid for name, grid in grids.items() if grid}


def _require_room(path: Path, content: bytes) -> None:
    """One stray cell in a far corner makes a small file a vast sheet, and the library would abort on it."""
    if not content.startswith(_ZIP_MAGIC):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                columns = _column_number(corner[1].decode())
                what = f"Reading {path}, whose cells reach {(corner[1] + corner[2]).decode()},"
                advice = "Delete the unused rows and columns, or save the table as CSV."
                require_memory(columns * int(corner[2]) * _BYTES_PER_CELL, what, advice)


def _column_number(letters: str) -> int:
    """A spreadsheet column's position, from 1.

    >>> _column_number("A"), _column_number("AB")
    (1, 28)
    """
    return sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters)))


def _grid(sheet: Any) -> Grid:
    grid = Grid([], [], "\t", "row")
    for number, values in enumerate(sheet.to_python(), sheet.start[0] + 1 if sheet.start else 1):
        cells = [_text(value) for value in values]
        if any(cells):
            line = io.StringIO()
            csv.writer(line, delimiter="\t", lineterminator="").writerow(cells)
            grid.rows.append(line.getvalue().encode())
            grid.line_numbers.append(number)
    return grid


def _text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return " ".join(str(value).splitlines()).strip()
