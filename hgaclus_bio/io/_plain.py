"""Find the header and the body of a table that follows no format. `_annotations` tells values from annotations."""

from statistics import mode

from ._annotations.columns import ColumnRoles, note_annotation_columns, roles_in_text
from ._annotations.rows import rows_under_header, without_footer
from ._grid import MAX_HEADER_ROWS, PLAIN_TABLE, Grid, Layout, evenly_spaced, padded, trimmed
from ._notes import Notes
from ._numbers import are_rising_integers, is_code, share_of_numbers
from ._vocabulary import header_names, is_id_header, starts_like_header

# About how many cells are sampled to find the header, and then to give each column its role.
_CELLS_FOR_HEADER, _CELLS_FOR_ROLES = 2_000, 4_000
_MIN_NUMBERED_COLUMNS = 5
"""A first row of at least this many rising integers is a header that numbers the columns."""


def plain_layout(grid: Grid, notes: Notes) -> Layout:
    """Work out a table's layout from a sample of its rows."""
    if len(grid) < 2:
        raise ValueError(f"there is nothing after {grid.place(0)}: no values.{grid.truncation_hint}")
    top, header_rows = _header_rows(grid)
    body = without_footer(grid, range(top + len(header_rows), len(grid)), notes)
    if top:
        notes.add(f"Skipped what is above the header at {grid.place(top)}.")
    if not body:
        raise ValueError(f"no row of numbers follows the header at {grid.place(top)}.")

    header = _row_of_column_names(header_rows)
    n_named = len(trimmed(header))
    sampled = [grid.cells(row) for row in evenly_spaced(body, n_named, _CELLS_FOR_ROLES)]
    width = max(n_named, mode(len(trimmed(cells)) for cells in sampled))
    header = padded(header, width)
    roles = roles_in_text(
        header, [[cells[at] for cells in sampled if at < len(cells)] for at in range(width)]
    )
    _check_header(header, roles, grid.place(top))
    note_annotation_columns((header[at] for at in roles.annotations), notes)

    header_rows = [padded(cells, width) for cells in header_rows]
    fields = [(cells[roles.id_column or 0], cells) for cells in header_rows if cells != header]
    if roles.id_column is not None and not is_id_header(header[roles.id_column]):
        # Another row of the header may say that the IDs are genes.
        gene_headers = (name for name, _ in fields if header_names(name) == "genes" and is_id_header(name))
        header[roles.id_column] = next(gene_headers, header[roles.id_column])
    return Layout(
        PLAIN_TABLE, header, body, roles.values, roles.id_column, roles.annotations, fields, genes_in=None
    )


def _header_rows(grid: Grid) -> tuple[int, list[list[str]]]:
    """Where the header starts, and its rows: the first that names most columns of numbers, and the text below it."""
    columns = _sampled_columns(grid, range(min(len(grid) // 2, MAX_HEADER_ROWS), len(grid)))
    numeric = [at for at, cells in enumerate(columns) if (share_of_numbers(cells) or 0) >= 0.5]
    if not numeric:
        grid.exact_cells(len(grid) - 1, len(trimmed(grid.cells(0))))  # A truncated row gets its own message.
        raise ValueError(f"no column holds numbers; {grid.place(-1)} starts {grid.rows[-1].decode()[:60]!r}.")
    width = 1 + max(at for at, cells in enumerate(columns) if any(cells))
    for top in range(min(len(grid), MAX_HEADER_ROWS)):
        cells = grid.cells(top)
        if _lacks_first_cell(cells, numeric, width):
            cells = ["", *cells]
        n_named = sum(bool(cells[at]) for at in numeric if at < len(cells))
        if len(cells) >= width - 1 and len(trimmed(cells)) > 1 and n_named > len(numeric) / 2:
            return top, [cells, *rows_under_header(grid, top, cells, numeric, width)]
    raise ValueError(f"there is no header: {grid.place(0)} does not name the {width} columns below it.")


def _sampled_columns(grid: Grid, rows: range) -> list[list[str]]:
    """The cells, by column, of some rows of the usual width."""
    sampled = [grid.cells(row) for row in evenly_spaced(rows, len(grid.cells(rows[0])), _CELLS_FOR_HEADER)]
    width = mode(map(len, sampled))
    return [list(column) for column in zip(*(cells for cells in sampled if len(cells) == width), strict=True)]


def _lacks_first_cell(cells: list[str], numeric: list[int], width: int) -> bool:
    """R's write.table leaves out the header's first cell, and a spreadsheet then pads the other end."""
    is_one_short = len(trimmed(cells)) == width - 1 and (len(cells) < width or numeric[-1] == width - 1)
    is_aligned_already = is_id_header(cells[0]) and 0 not in numeric and 1 in numeric
    return is_one_short and bool(cells[0]) and not is_aligned_already


def _row_of_column_names(header_rows: list[list[str]]) -> list[str]:
    """Of a header of several rows, the one with the most distinct names."""
    best = max(header_rows, key=lambda cells: (len(set(cells[1:]) - {""}), any(map(is_id_header, cells[:2]))))
    if len(header_rows) == 1 or not _has_repeats(best[1:]):
        return best
    # Where each sample has several quantities, the row of samples comes first.
    distinct = (
        cells
        for cells in header_rows
        if starts_like_header(cells) and not _has_repeats([*filter(None, cells)])
    )
    return next(distinct, header_rows[0])


def _has_repeats(cells: list[str]) -> bool:
    return len(set(cells)) < len(cells)


def _check_header(header: list[str], roles: ColumnRoles, place: str) -> None:
    """Refuse a header that has no values under it, is itself a row of values, or leaves some values unnamed."""
    if not roles.values:
        raise ValueError(f"no column under the header at {place} holds numbers.")
    names = [header[at] for at in roles.values]
    heads_ids = roles.id_column is not None and (
        not header[roles.id_column] or is_id_header(header[roles.id_column])
    )
    names_are_ids = (len(names) >= _MIN_NUMBERED_COLUMNS and are_rising_integers(names)) or any(
        map(is_code, names)
    )
    if not heads_ids and not names_are_ids and share_of_numbers(names) == 1:
        raise ValueError(
            f"{place} holds numbers where the header should name the columns. Add a header, or, if these "
            "are names, call the first column 'gene' or 'sample'."
        )
    if unnamed := [at + 1 for at in roles.values if not header[at]]:
        raise ValueError(f"column {unnamed[0]} holds numbers, but the header at {place} gives it no name.")
