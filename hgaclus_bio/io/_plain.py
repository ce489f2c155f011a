"""Find the header, the identifiers and the annotation columns of a table that follows no format."""

import re
from itertools import pairwise
from statistics import mode

from .._gene_ids.symbols import is_symbol
from ..core.runtime.naming import some
from ._grid import HEAD, Grid, Layout, trimmed
from ._notes import Notes
from ._numbers import MISSING, is_code, is_number
from ._table import spread
from ._vocabulary import header_names, is_annotation_header, is_id_header, is_summary

_FRACTION = re.compile(r"[.,]0*[1-9]")
MOSTLY = 0.5


def plain_layout(grid: Grid, notes: Notes) -> Layout:
    """Tell the parts apart by what a sample of the rows holds."""
    if len(grid) < 2:
        raise ValueError(f"there is nothing after {grid.place(0)}: no values.{grid.truncation}")
    columns = _sampled_columns(grid, range(min(len(grid) // 2, HEAD), len(grid)))
    top, block = _header_block(grid, columns)
    header = _naming_row(block)
    body = range(top + len(block), len(grid))
    while body and (is_summary(grid.cells(body[-1])[0]) or _is_footnote(grid, body[-1])):
        notes.add(f"Left out the last row {grid.cells(body[-1])[0]!r} at {grid.place(body[-1])}.")
        body = body[:-1]
    if top:
        notes.add(f"Skipped what is above the header at {grid.place(top)}.")
    if not body:
        raise ValueError(f"no row of numbers follows the header at {grid.place(top)}.")

    width = len(trimmed(header))
    sampled = [grid.cells(row) for row in spread(body, width, 4_000)]
    width = max(width, mode(len(trimmed(cells)) for cells in sampled))
    columns = [[cells[at] for cells in sampled if at < len(cells)] for at in range(width)]
    header, *others = [(cells + [""] * width)[:width] for cells in [header, *block]]
    id_column, annotations, values = _roles(header, columns)
    if not values:
        raise ValueError(f"no column under the header at {grid.place(top)} holds numbers.")
    _refuse_values_as_header(grid.place(top), header, id_column, values)
    if unnamed := [at + 1 for at in values if not header[at]]:
        raise ValueError(
            f"column {unnamed[0]} holds numbers, but the header at {grid.place(top)} gives it no name."
        )
    if annotations:
        notes.add(
            f"Kept as annotations, not as values, the columns {some((header[at] for at in annotations), 10)}."
        )
    fields = [(cells[id_column or 0], cells) for cells in others if cells != header]
    if id_column is not None and not is_id_header(header[id_column]):
        header[id_column] = next(
            (name for name, _ in fields if header_names(name) == "genes" and is_id_header(name)),
            header[id_column],
        )
    return Layout("table", header, body, values, id_column, annotations, fields, genes_in=None)


def _naming_row(block: list[list[str]]) -> list[str]:
    """Of a header of several rows, the one that tells the columns apart."""
    names = max(block, key=lambda cells: (len(set(cells[1:]) - {""}), any(map(is_id_header, cells[:2]))))
    if len(block) > 1 and len(set(names[1:])) < len(names) - 1:
        # Where each sample has several quantities, the row of samples comes first.
        names = next((cells for cells in block if _names_ids(cells) and not _has_repeats(cells)), block[0])
    return names


def _has_repeats(cells: list[str]) -> bool:
    return len(set(named := list(filter(None, cells)))) < len(named)


def _is_footnote(grid: Grid, row: int) -> bool:
    """A sentence or comment alone in its row, in a file that was not cut short."""
    cells = trimmed(grid.cells(row))
    return grid.is_ended and len(cells) == 1 and (" " in cells[0] or cells[0].startswith("#"))


def _sampled_columns(grid: Grid, rows: range) -> list[list[str]]:
    """The cells, by column, of some rows of the usual width."""
    sampled = [grid.cells(row) for row in spread(rows, len(grid.cells(rows[0])), 2_000)]
    width = mode(map(len, sampled))
    return [list(column) for column in zip(*(cells for cells in sampled if len(cells) == width), strict=True)]


def _share_of_numbers(cells: list[str]) -> float | None:
    """The share of numbers among the cells that hold something, or None if none does."""
    present = [cell for cell in cells if cell not in MISSING]
    return sum(map(is_number, present)) / len(present) if present else None


def _header_block(grid: Grid, columns: list[list[str]]) -> tuple[int, list[list[str]]]:
    """The first row that names most columns of numbers, and the rows of text that follow it."""
    numeric = [at for at, cells in enumerate(columns) if (_share_of_numbers(cells) or 0) >= 0.5]
    if not numeric:
        grid.fitted(len(grid) - 1, len(trimmed(grid.cells(0))))
        raise ValueError(f"no column holds numbers; {grid.place(-1)} starts {grid.rows[-1].decode()[:60]!r}.")
    width = 1 + max(at for at, cells in enumerate(columns) if any(cells))
    for top in range(min(len(grid), HEAD)):
        cells = grid.cells(top)
        # R's write.table leaves out the header's first cell, and a spreadsheet then pads the other end.
        lacks_a_cell = len(trimmed(cells)) == width - 1 and (len(cells) < width or numeric[-1] == width - 1)
        if lacks_a_cell and cells[0] and not (is_id_header(cells[0]) and 1 in numeric and 0 not in numeric):
            cells = ["", *cells]
        n_named = sum(bool(cells[at]) for at in numeric if at < len(cells))
        if len(cells) >= width - 1 and len(trimmed(cells)) > 1 and 2 * n_named > len(numeric):
            break
    else:
        raise ValueError(f"there is no header: {grid.place(0)} does not name the {width} columns below it.")
    block = [cells]
    for cells in map(grid.cells, range(top + 1, min(len(grid), HEAD))):
        names = [cells[at] for at in numeric if 0 < at < len(cells)]
        is_text = len(names) > 1 and _share_of_numbers(names) == 0
        if len(cells) < width or not (is_text or (_names_ids(cells) and not _names_ids(block[0]))):
            break
        block.append(cells)
    return top, block


def _names_ids(cells: list[str]) -> bool:
    """Whether a row starts as a header does, with a word such as "gene". "sample_ID" does; "BID" does not."""
    return header_names(cells[0]) is not None and is_id_header(cells[0])


def _roles(header: list[str], columns: list[list[str]]) -> tuple[int | None, list[int], list[int]]:
    """The column of identifiers, the annotation columns and the columns of values."""
    annotations, values = list[int](), list[int]()
    for at, (name, cells) in enumerate(zip(header, columns, strict=True)):
        if name or any(cells):
            share = _share_of_numbers(cells)
            # Once the values have begun, text among numbers is a fault, and must not hide a sample.
            is_text = share is not None and (
                share == 0 or (share < 0.5 and not values) or any(map(is_code, cells))
            )
            is_key = at == 0 and (not name or _is_serial(cells) or _has_names(cells))
            is_named = is_annotation_header(name) and not (
                at and (_only_sounds_like_ids(header[0], name, cells) or is_gene(name, header))
            )
            (annotations if is_text or is_key or is_named else values).append(at)
    named = [at for at in annotations if is_id_header(header[at])]
    leading = [at for at in annotations if not values or at < values[0]]
    # R and pandas number the rows in a column without a name, also when the identifiers have their own.
    if (
        leading[:2] == [0, 1]
        and not header[0]
        and set(named) & set(leading[1:])
        and _is_serial(columns[0])
        and int(columns[0][0]) < 2
    ):
        del annotations[0], leading[0]
    # A column such as a probe's class may come before the IDs. Its values repeat.
    are_distinct = [at for at in leading if len(set(columns[at])) > MOSTLY * len(columns[at]) or not named]
    candidates = [
        at for at in leading if at in named or (at in are_distinct and not is_annotation_header(header[at]))
    ]
    candidates += named + leading
    id_column = candidates[0] if candidates else None
    return id_column, [at for at in annotations if at != id_column], values


def _only_sounds_like_ids(first: str, name: str, cells: list[str]) -> bool:
    """Whether a column is a sample with a name such as "case" or "ref": genes have no case, and IDs no fraction."""
    if not is_id_header(name) or header_names(name) == "genes":
        return False
    is_sample = header_names(first) == "genes" and header_names(name) == "samples"
    return is_sample or (_share_of_numbers(cells) == 1 and any(map(_FRACTION.search, cells)))


def is_gene(name: str, header: list[str]) -> bool:
    """Whether a column that is named like an annotation, such as GC, is one gene among others."""
    others = header[1 :: 1 + len(header) // 100]
    return is_symbol(name) and (
        header_names(header[0]) == "samples" or 2 * sum(map(is_symbol, others)) > len(others)
    )


def _has_names(cells: list[str]) -> bool:
    """Whether a first column mixes text with whole numbers, as identifiers can."""
    return _share_of_numbers(cells) != 1 and all(cell.isdigit() for cell in cells if is_number(cell))


def _is_serial(cells: list[str]) -> bool:
    """Whether these are whole numbers that only rise, as identifiers often are and counts are not."""
    whole = all(cell.isdecimal() and len(cell) < 19 for cell in cells)
    return whole and len(cells) > 1 and all(int(one) < int(following) for one, following in pairwise(cells))


def _refuse_values_as_header(place: str, header: list[str], id_column: int | None, values: list[int]) -> None:
    names = [header[at] for at in values]
    if id_column is not None and (not header[id_column] or is_id_header(header[id_column])):
        return
    are_ids = (len(names) >= 5 and _is_serial(names)) or any(map(is_code, names))
    if _share_of_numbers(names) == 1 and not are_ids:
        raise ValueError(
            f"{place} holds numbers where the header should name the columns. Add a header, or, if these "
            "are names, call the first column 'gene' or 'sample'."
        )
