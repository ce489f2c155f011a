"""Read the numbers and annotations of a grid, once a format has said where they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..core.runtime.memory import require_memory
from ..core.runtime.progress import Progress
from ..core.runtime.threads import spans, thread_map
from ._annotations import annotation_frame, clean, cleaned
from ._blocks import BlockParser
from ._grid import Grid, Layout
from ._numbers import decimal_mark, to_number

_BLOCK_CELLS = 500_000


@dataclass
class Table:
    """A matrix the way round that its file has it. `genes_in` is None if the format does not say."""

    format: str
    values: NDArray[np.float64]
    rows: pd.DataFrame
    columns: pd.DataFrame
    genes_in: str | None = None
    id_header: str = ""
    quantity: str = ""
    """The column that was taken from one sample's file."""


def spread(rows: range, width: int, n_cells: int) -> range:
    """Evenly spaced `rows` of this `width`, with about `n_cells` in all, but at least five."""
    return rows[:: max(1, len(rows) // max(5, n_cells // max(width, 20)))]


def _is_code(cell: str, code: int | None) -> bool:
    return code is not None and to_number(cell.strip(), ".") == code


def read_table(grid: Grid, layout: Layout, decimal: str | None) -> Table:
    """Parse the body, in blocks on all cores."""
    if not layout.body or not layout.values:
        raise ValueError(f"there is a header but no values.{grid.truncation}")
    sampled = (
        grid.fitted(row, len(layout.header)) for row in spread(layout.body, len(layout.header), 20_000)
    )
    continental = grid.separator != "," and grid.unit == "line"
    decimal = decimal_mark(
        (cells[at] for cells in sampled for at in layout.values), decimal, continental=continental
    )
    n_rows, n_columns = len(layout.body), len(layout.values)
    require_memory(8 * n_rows * n_columns, f"A {n_rows:,} x {n_columns:,} table", "Use a larger machine.")
    # The shorter side is usually the samples, and each sample's values should lie together.
    values = np.empty((n_rows, n_columns), order="F" if n_rows > n_columns else "C")
    parser = BlockParser(grid, layout, decimal)
    blocks = spans(n_rows, max(100, _BLOCK_CELLS // len(layout.header)))

    def parse(block: slice) -> list[list[str]]:
        values[block], texts = parser.parse(layout.body[block])
        progress.advance(block.stop - block.start)
        return texts

    with Progress("Reading", n_rows, "row") as progress:
        parts = thread_map(parse, blocks, pa.cpu_count())
    if layout.missing_code is not None:
        values[values == layout.missing_code] = np.nan
    texts = {at: list(chain.from_iterable(part[i] for part in parts)) for i, at in enumerate(parser.texts)}

    def frame(names: Sequence[str], annotations: list[tuple[str, list[str]]]) -> pd.DataFrame:
        blanked = [
            (name, ["" if _is_code(cell, layout.missing_code) else cell for cell in cells])
            for name, cells in annotations
        ]
        return annotation_frame(blanked, names, decimal)

    if layout.id_column is None:
        row_names = [str(number) for number in range(1, n_rows + 1)]
    else:
        names = cleaned(texts[layout.id_column])
        row_names = [name or grid.place(row) for row, name in zip(layout.body, names, strict=True)]
    column_names = [clean(layout.header[at]) or f"column {at + 1}" for at in layout.values]
    return Table(
        layout.format,
        values,
        frame(row_names, [(layout.header[at], texts[at]) for at in layout.row_annotations]),
        frame(
            column_names,
            [(name, [cells[at] for at in layout.values]) for name, cells in layout.column_annotations],
        ),
        layout.genes_in,
        "" if layout.id_column is None else layout.header[layout.id_column],
    )
