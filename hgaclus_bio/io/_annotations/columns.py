"""Sort the columns of a plain table or a data frame into IDs, annotations and values, by name and type."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from ..._gene_ids.symbols import is_symbol
from ...core.runtime.naming import some
from .._notes import Notes
from .._numbers import are_rising_integers, is_code, is_number, share_of_numbers
from .._vocabulary import header_names, is_id_header
from .names import is_annotation_header

_FRACTION = re.compile(r"[.,]0*[1-9]")
_MIN_DISTINCT_SHARE = 0.5
"""A column can hold the IDs if more than this share of its cells are distinct."""
_NAMES_CHECKED = 100


class ColumnRoles(NamedTuple):
    """Positions of columns, from 0."""

    id_column: int | None
    annotations: list[int]
    values: list[int]


def roles_in_text(header: list[str], columns: list[list[str]]) -> ColumnRoles:
    """The roles in a text table. `columns` has a sample of each column's cells."""
    annotations: list[int] = []
    values: list[int] = []
    for at, (name, cells) in enumerate(zip(header, columns, strict=True)):
        if not name and not any(cells):
            continue
        is_annotation = (
            _holds_text(cells, follows_values=bool(values))
            or (at == 0 and _could_be_row_names(name, cells))
            or _is_named_as_annotation(at, header, cells)
        )
        (annotations if is_annotation else values).append(at)
    leading = [at for at in annotations if not values or at < values[0]]
    if _starts_with_row_numbers(header, columns, leading):
        del annotations[0], leading[0]
    id_column = _id_column(header, columns, annotations, leading)
    return ColumnRoles(id_column, [at for at in annotations if at != id_column], values)


def value_columns_of_frame(frame: pd.DataFrame, *, is_matrix: bool) -> list[bool]:
    """Whether each column holds expression. In a matrix, names do not count."""
    header = ["", *frame.columns]
    return [
        dtype.kind in "iuf" and (is_matrix or not is_annotation_header(name) or _is_gene(name, header))
        for name, dtype in frame.dtypes.items()
    ]


def id_column_of_frame(annotations: pd.DataFrame) -> str:
    """The column to name a frame's rows by: one with an ID's header, else one of text, else the first, else ""."""
    return max(
        annotations.columns,
        key=lambda name: (is_id_header(name), annotations[name].dtype.kind == "O"),
        default="",
    )


def note_annotation_columns(names: Iterable[str], notes: Notes) -> None:
    if names := list(names):
        notes.add(f"Kept as annotations, not as values, the columns {some(names, 10)}.")


def _holds_text(cells: list[str], *, follows_values: bool) -> bool:
    share = share_of_numbers(cells)
    if share is None:
        return False
    # After the first column of values, text among numbers is an error to report. It must not hide a sample.
    is_mostly_text = share < 0.5 and not follows_values
    return share == 0 or is_mostly_text or any(map(is_code, cells))


def _could_be_row_names(name: str, cells: list[str]) -> bool:
    """Whether a first column has no header, numbers its rows, or mixes text with integers as IDs can."""
    mixes_text_and_integers = share_of_numbers(cells) != 1 and all(
        cell.isdigit() for cell in cells if is_number(cell)
    )
    return not name or are_rising_integers(cells) or mixes_text_and_integers


def _is_named_as_annotation(at: int, header: list[str], cells: list[str]) -> bool:
    name = header[at]
    if not is_annotation_header(name):
        return False
    return at == 0 or not (_is_sample_named_like_ids(name, cells, header[0]) or _is_gene(name, header))


def _is_sample_named_like_ids(name: str, cells: list[str], first_header: str) -> bool:
    """Whether a column with a name such as "case" or "ref" is a sample, and not a column of IDs."""
    if not is_id_header(name) or header_names(name) == "genes":
        return False
    # If the rows are genes, a column cannot list samples. And no ID has a fraction.
    rows_are_genes = header_names(first_header) == "genes"
    has_fractions = share_of_numbers(cells) == 1 and any(map(_FRACTION.search, cells))
    return (rows_are_genes and header_names(name) == "samples") or has_fractions


def _is_gene(name: str, header: list[str]) -> bool:
    """Whether a column that is named like an annotation, such as GC, is one gene among others."""
    if not is_symbol(name):
        return False
    others = header[1 :: 1 + len(header) // _NAMES_CHECKED]
    return header_names(header[0]) == "samples" or sum(map(is_symbol, others)) > len(others) / 2


def _starts_with_row_numbers(header: list[str], columns: list[list[str]], leading: list[int]) -> bool:
    """R and pandas number the rows from 1 or 0 in an unnamed column, even if the IDs have a column of their own."""
    return (
        leading[:2] == [0, 1]
        and not header[0]
        and any(is_id_header(header[at]) for at in leading[1:])
        and are_rising_integers(columns[0])
        and int(columns[0][0]) <= 1
    )


def _id_column(
    header: list[str], columns: list[list[str]], annotations: list[int], leading: list[int]
) -> int | None:
    """The annotation column that names the rows. `leading` are those to the left of all values."""
    headed_as_ids = [at for at in annotations if is_id_header(header[at])]
    for at in leading:
        # A column whose cells repeat, such as a probe's class, gives way to one with an ID's header.
        is_varied = len(set(columns[at])) > _MIN_DISTINCT_SHARE * len(columns[at])
        if at in headed_as_ids or ((is_varied or not headed_as_ids) and not is_annotation_header(header[at])):
            return at
    return next(iter(headed_as_ids + leading), None)
