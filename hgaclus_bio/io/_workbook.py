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
from ._files import read_bytes, read_text, suffix
from ._grid import Grid

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_BYTES_PER_CELL = 64


def read_worksheets(path: Path, only: str | None = None) -> dict[str, Grid]:
    """Every worksheet that holds something, or `only` that one."""
    content = read_bytes(path)
    if content and suffix(path) == ".xls" and not content.startswith((b"PK", b"\xd0\xcf")):
        return {"": Grid.from_text(read_text(path))}  # Many pipelines name their text tables so.
    try:
        _require_room(path, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [name for name in book.sheet_names if only in (None, name)]
        grids = {name: _grid(book.get_sheet_by_name(name, load_merged_cells=False)) for name in names}
    except (MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:  # Damage surfaces as any exception, or as a panic in Rust, which is none.
        raise ValueError(f"the workbook is truncated, damaged or locked ({str(error)[:200]!r}).") from None
    if only is not None and not grids:
        raise ValueError(f"there is no worksheet {only!r}, only {book.sheet_names}.")
    if not any(grids.values()):
        raise ValueError("the workbook is empty." if only is None else f"the worksheet {only!r} is empty.")
    return {name: grid for name, grid in grids.items() if grid}


def _require_room(path: Path, content: bytes) -> None:
    """One stray cell in a far corner makes a small file a vast sheet, and the library would abort on it."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(corner[1])))
                what = f"Reading {path}, whose cells reach {(corner[1] + corner[2]).decode()},"
                way_out = "Delete the unused rows and columns, or save the table as CSV."
                require_memory(columns * int(corner[2]) * _BYTES_PER_CELL, what, way_out)


def _grid(sheet: Any) -> Grid:
    grid = Grid([], [], "\t", "row")
    for number, values in enumerate(sheet.to_python(), sheet.start[0] + 1 if sheet.start else 1):
        cells = [_text(value) for value in values]
        if any(cells):
            line = io.StringIO()
            csv.writer(line, delimiter="\t", lineterminator="").writerow(cells)
            grid.rows.append(line.getvalue().encode())
            grid.numbers.append(number)
    return grid


def _text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return " ".join(str(value).splitlines()).strip()
