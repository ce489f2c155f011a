"""Turn a matrix or data frame, from Parquet or R, into a `Table`. Its columns have types, so nothing is parsed."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ._annotations.columns import id_column_of_frame, note_annotation_columns, value_columns_of_frame
from ._cells import storable_names
from ._notes import Notes
from ._table import Table
from ._vocabulary import is_id_header

DATA_FRAME, PARQUET = "data.frame", "Parquet"


def read_parquet(path: Path, notes: Notes) -> Table:
    frame = pd.read_parquet(path).rename(columns=str)
    index_name = str(frame.index.name or "")
    # Beside a column that could hold the IDs, an unnamed index of integers is only pandas' own numbering.
    has_id_column = any(dtype.kind == "O" or is_id_header(name) for name, dtype in frame.dtypes.items())
    is_numbering = not index_name and frame.index.dtype.kind in "iu" and has_id_column
    frame.index = pd.Index(_row_numbers(frame) if is_numbering else list(map(str, frame.index)), object)
    table = frame_to_table(frame, DATA_FRAME, notes)
    return replace(table, format=PARQUET, id_header=table.id_header or index_name)


def frame_to_table(frame: pd.DataFrame, r_class: str, notes: Notes) -> Table:
    """`r_class` is "data.frame" or the class of a matrix. Rows that are only numbered take their IDs from a column."""
    is_value = np.array(value_columns_of_frame(frame, is_matrix=r_class != DATA_FRAME), dtype=bool)
    if not is_value.any() or not len(frame):
        raise ValueError(f"the {r_class} holds no numbers.")
    annotations = frame.loc[:, ~is_value].copy()
    annotations.columns = storable_names(annotations.columns)
    id_header = id_column_of_frame(annotations) if list(frame.index) == _row_numbers(frame) else ""
    if id_header:
        annotations.index = pd.Index([str(name) for name in annotations.pop(id_header)], dtype=object)
    note_annotation_columns(annotations.columns, notes)
    values = frame.loc[:, is_value]
    matrix = values.to_numpy(float, na_value=np.nan, copy=True)
    return Table(r_class, matrix, annotations, pd.DataFrame(index=values.columns), id_header=id_header)


def _row_numbers(frame: pd.DataFrame) -> list[str]:
    """The row names that R gives to a data frame without any."""
    return [str(number) for number in range(1, len(frame) + 1)]
