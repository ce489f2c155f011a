"""Parse a block of a table's rows into numbers and columns of text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from ._grid import Grid, Layout
from ._numbers import MISSING, to_number

Block = tuple[NDArray[np.float64], list[list[str]]]
"""The rows' values, and the cells of each column of text."""


class BlockParser:
    """Tries Arrow first. The fallback goes cell by cell, reads more kinds of number, and names a bad cell."""

    def __init__(self, grid: Grid, layout: Layout, decimal: str | None) -> None:
        self.grid, self.layout, self.decimal = grid, layout, decimal
        ids = [] if layout.id_column is None else [layout.id_column]
        self.text_columns = [*ids, *layout.row_annotations]

    def parse(self, rows: range) -> Block:
        try:
            table = csv.read_csv(
                pa.BufferReader(b"\n".join([*self.grid.rows[rows.start : rows.stop], b""])),
                **self._arrow_options,
            )
        except pa.ArrowInvalid:
            return self._cell_by_cell(rows)
        if table.num_rows != len(rows):  # A stray quote swallowed a line end.
            return self._cell_by_cell(rows)
        n_values = len(self.layout.values)
        numbers = table.select(range(n_values)).combine_chunks().to_batches()[0]
        texts = [table.column(n_values + i).to_pylist() for i in range(len(self.text_columns))]
        return numbers.to_tensor(null_to_nan=True, row_major=False).to_numpy(), texts

    def _cell_by_cell(self, rows: Sequence[int]) -> Block:
        layout = self.layout
        values = np.empty((len(rows), len(layout.values)))
        texts: list[list[str]] = [[] for _ in self.text_columns]
        for position, row in enumerate(rows):
            cells = self.grid.exact_cells(row, len(layout.header))
            numbers = [to_number(cells[at], self.decimal) for at in layout.values]
            if None in numbers:
                at = layout.values[numbers.index(None)]
                name = "" if layout.id_column is None else f" ({cells[layout.id_column][:60]!r})"
                raise ValueError(
                    f"{self.grid.place(row)}{name}, column {at + 1} ({layout.header[at][:60]!r}): "
                    f"{cells[at][:60]!r} is not a number. Leave a missing value empty, or write NA."
                )
            values[position] = numbers
            for column, at in zip(texts, self.text_columns, strict=True):
                column.append(cells[at])
        return values, texts

    @cached_property
    def _arrow_options(self) -> dict[str, Any]:
        layout = self.layout
        types = {str(at): pa.float64() for at in layout.values} | {
            str(at): pa.string() for at in self.text_columns
        }
        # Rows may end in separators that the header lacks. Only a missing value converts to Arrow's null type.
        width = max(len(layout.header), len(self.grid.cells(layout.body[0])))
        types |= {str(at): pa.null() for at in range(len(layout.header), width)}
        names, point = [str(at) for at in range(width)], self.decimal or "."
        return {
            "read_options": csv.ReadOptions(column_names=names, use_threads=False, block_size=2**30),
            "parse_options": csv.ParseOptions(delimiter=self.grid.separator),
            "convert_options": csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=list(MISSING),
                decimal_point=point,
            ),
        }
