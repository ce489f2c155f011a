"""Read the numbers and annotations of a grid, once a format has said where they are."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..core.runtime.memory import require_memory
from ..core.runtime.progress import Progress
from ..core.runtime.threads import spans, thread_map
from ._blocks import BlockParser
from ._cells import annotation_frame, clean, cleaned
from ._grid import Grid, Layout, evenly_spaced
from ._numbers import decimal_mark, to_number

_BLOCK_CELLS, _MIN_BLOCK_ROWS = 500_000, 100
"""The size of the blocks that threads parse."""
_CELLS_FOR_DECIMAL_MARK = 20_000


@dataclass
class Table:
    """A matrix as its file has it, with the annotations of its rows and columns. `genes_in` is None if unknown."""

    format: str
    values: NDArray[np.float64]
    rows: pd.DataFrame
    columns: pd.DataFrame
    genes_in: str | None = None
    id_header: str = ""
    """The header of the column that names the rows."""
    quantity: str = ""
    """The column that was taken from one sample's file."""


def read_table(grid: Grid, layout: Layout, decimal: str | None) -> Table:
    """Parse the values and the annotations. `decimal` is the user's decimal mark, for a file that does not show it."""
    if not layout.body or not layout.values:
        raise ValueError(f"there is a header but no values.{grid.truncation_hint}")
    decimal = _decimal_mark(grid, layout, decimal)
    values, texts = _parse_body(grid, layout, decimal)
    if layout.missing_code is not None:
        values[values == layout.missing_code] = np.nan

    if layout.id_column is None:
        id_header, row_names = "", [str(number) for number in range(1, len(layout.body) + 1)]
    else:
        id_header, ids = layout.header[layout.id_column], cleaned(texts[layout.id_column])
        row_names = [name or grid.place(row) for row, name in zip(layout.body, ids, strict=True)]
    column_names = [clean(layout.header[at]) or f"column {at + 1}" for at in layout.values]
    about_rows = [(layout.header[at], texts[at]) for at in layout.row_annotations]
    about_columns = [(name, [cells[at] for at in layout.values]) for name, cells in layout.column_annotations]
    return Table(
        layout.format,
        values,
        annotation_frame(_without_code(about_rows, layout.missing_code), row_names, decimal),
        annotation_frame(_without_code(about_columns, layout.missing_code), column_names, decimal),
        layout.genes_in,
        id_header,
    )


def _decimal_mark(grid: Grid, layout: Layout, given: str | None) -> str | None:
    width = len(layout.header)
    rows = (
        grid.exact_cells(row, width) for row in evenly_spaced(layout.body, width, _CELLS_FOR_DECIMAL_MARK)
    )
    # A worksheet's numbers always arrive with a point.
    comma_is_likely = grid.separator != "," and grid.unit == "line"
    return decimal_mark(
        (cells[at] for cells in rows for at in layout.values), given, comma_is_likely=comma_is_likely
    )


def _parse_body(
    grid: Grid, layout: Layout, decimal: str | None
) -> tuple[NDArray[np.float64], dict[int, list[str]]]:
    """The values, and the cells of each column of text by its position. Blocks of rows are parsed on all cores."""
    n_rows, n_columns = len(layout.body), len(layout.values)
    require_memory(8 * n_rows * n_columns, f"A {n_rows:,} x {n_columns:,} table", "Use a larger machine.")
    # The shorter side is usually the samples, and each sample's values should lie together.
    values = np.empty((n_rows, n_columns), order="F" if n_rows > n_columns else "C")
    parser = BlockParser(grid, layout, decimal)
    blocks = spans(n_rows, max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // len(layout.header)))

    def parse(block: slice) -> list[list[str]]:
        values[block], texts = parser.parse(layout.body[block])
        progress.advance(block.stop - block.start)
        return texts

    with Progress("Reading", n_rows, "row") as progress:
        parts = thread_map(parse, blocks, pa.cpu_count())
    columns = enumerate(parser.text_columns)
    return values, {at: list(chain.from_iterable(part[i] for part in parts)) for i, at in columns}


def _without_code(annotations: list[tuple[str, list[str]]], code: int | None) -> list[tuple[str, list[str]]]:
    """Empty the cells that hold the format's code for a missing value."""
    if code is None:
        return annotations
    return [
        (name, ["" if to_number(cell.strip(), ".") == code else cell for cell in cells])
        for name, cells in annotations
    ]
