"""Read the numbers and annotations of a grid, once a format has said where they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from ..core.memory import require_memory
from ..core.progress import Progress
from ..core.threads import spans, thread_map
from ._annotations import annotation_frame, clean
from ._grid import Grid
from ._numbers import MISSING, decimal_mark, to_number

_BLOCK_CELLS = 500_000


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
    no_annotation: str = ""  # The format's own word for a missing annotation.


@dataclass
class Table:
    """A matrix the way round that its file has it. `genes_in` is None if the format does not say."""

    format: str
    values: NDArray[np.float64]
    rows: pd.DataFrame
    columns: pd.DataFrame
    genes_in: str | None = None
    id_header: str = ""


def spread(rows: range, width: int, n_cells: int) -> range:
    """Evenly spaced `rows` of this `width`, with about `n_cells` in all, but at least five."""
    return rows[:: max(1, len(rows) // max(5, n_cells // max(width, 20)))]


def read_table(grid: Grid, layout: Layout, decimal: str | None) -> Table:
    """Parse the body, in blocks on all cores."""
    if not layout.body or not layout.values:
        raise ValueError("there is a header but no values. The file may be truncated.")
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
    parser = _BlockParser(grid, layout, decimal)
    blocks = spans(n_rows, max(100, _BLOCK_CELLS // len(layout.header)))

    def parse(block: slice) -> list[list[str]]:
        values[block], texts = parser.parse(layout.body[block])
        progress.advance(block.stop - block.start)
        return texts

    with Progress("Reading", n_rows, "row") as progress:
        parts = thread_map(parse, blocks, pa.cpu_count())
    texts = {at: [cell for part in parts for cell in part[i]] for i, at in enumerate(parser.texts)}

    def frame(names: Sequence[str], annotations: list[tuple[str, list[str]]]) -> pd.DataFrame:
        blanked = [
            (name, ["" if cell == layout.no_annotation else cell for cell in cells])
            for name, cells in annotations
        ]
        return annotation_frame(blanked, names, decimal)

    if layout.id_column is None:
        row_names = [str(number) for number in range(1, n_rows + 1)]
    else:
        row_names = [
            clean(name) or grid.place(row)
            for row, name in zip(layout.body, texts[layout.id_column], strict=True)
        ]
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


class _BlockParser:
    """Arrow parses a block of plain numbers. Any other block is read cell by cell, which also finds a fault."""

    def __init__(self, grid: Grid, layout: Layout, decimal: str | None) -> None:
        self.grid, self.layout, self.decimal = grid, layout, decimal
        self.texts = [*([] if layout.id_column is None else [layout.id_column]), *layout.row_annotations]
        types = {str(at): pa.float64() for at in layout.values} | {str(at): pa.string() for at in self.texts}
        # Rows may end in separators that the header lacks. Only emptiness converts to Arrow's null type.
        width = max(len(layout.header), len(grid.cells(layout.body[0])))
        types |= {str(at): pa.null() for at in range(len(layout.header), width)}
        self.options = {
            "read_options": csv.ReadOptions(
                column_names=[str(at) for at in range(width)], use_threads=False, block_size=2**30
            ),
            "parse_options": csv.ParseOptions(delimiter=grid.separator),
            "convert_options": csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=list(MISSING),
                decimal_point=decimal or ".",
            ),
        }

    def parse(self, rows: range) -> tuple[NDArray[np.float64], list[list[str]]]:
        text = b"\n".join([*self.grid.rows[rows.start : rows.stop], b""])
        try:
            table = csv.read_csv(pa.BufferReader(text), **self.options)
        except pa.ArrowInvalid:
            return self._cell_by_cell(rows)
        if table.num_rows != len(rows):
            return self._cell_by_cell(rows)
        n_values = len(self.layout.values)
        numbers = table.select(range(n_values)).combine_chunks().to_batches()[0]
        texts = [table.column(n_values + i).to_pylist() for i in range(len(self.texts))]
        return numbers.to_tensor(null_to_nan=True, row_major=False).to_numpy(), texts

    def _cell_by_cell(self, rows: range) -> tuple[NDArray[np.float64], list[list[str]]]:
        layout = self.layout
        values = np.empty((len(rows), len(layout.values)))
        texts: list[list[str]] = [[] for _ in self.texts]
        for position, row in enumerate(rows):
            cells = self.grid.fitted(row, len(layout.header))
            numbers = [to_number(cells[at], self.decimal) for at in layout.values]
            if None in numbers:
                at = layout.values[numbers.index(None)]
                name = "" if layout.id_column is None else f" ({cells[layout.id_column][:60]!r})"
                raise ValueError(
                    f"{self.grid.place(row)}{name}, column {at + 1} ({layout.header[at][:60]!r}): "
                    f"{cells[at][:60]!r} is not a number. Leave a missing value empty, or write NA."
                )
            values[position] = numbers
            for column, at in zip(texts, self.texts, strict=True):
                column.append(cells[at])
        return values, texts
