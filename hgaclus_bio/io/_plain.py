"""Find the header, the identifiers and the annotation columns of a table that follows no format."""

from itertools import pairwise
from statistics import mode

from ._grid import HEAD, Grid, trimmed
from ._notes import Notes, some
from ._numbers import MISSING, is_code, is_number
from ._table import Layout, spread
from ._vocabulary import is_annotation_header, is_id_header, is_summary


def plain_layout(grid: Grid, notes: Notes) -> Layout:
    """Tell the parts apart by what a sample of the rows holds."""
    if len(grid) < 2:
        raise ValueError(f"there is nothing after {grid.place(0)}: no values. The file may be truncated.")
    columns = _sampled_columns(grid, range(min(len(grid) // 2, HEAD), len(grid)))
    top, block = _header_block(grid, columns)
    header = max(block, key=lambda cells: (any(map(is_id_header, cells[:2])), len(set(cells) - {""})))
    body = range(top + len(block), len(grid))
    while body and is_summary(grid.cells(body[-1])[0]):
        notes.add(f"Left out the summary row {grid.cells(body[-1])[0]!r} at {grid.place(body[-1])}.")
        body = body[:-1]
    if top:
        notes.add(f"Skipped what is above the header at {grid.place(top)}.")
    if not body:
        raise ValueError(f"no row of numbers follows the header at {grid.place(top)}.")

    width = len(trimmed(header))
    sampled = [grid.cells(row) for row in spread(body, width)]
    width = max(width, mode(len(trimmed(cells)) for cells in sampled))
    columns = [[cells[at] for cells in sampled if at < len(cells)] for at in range(width)]
    header, *others = [(cells + [""] * width)[:width] for cells in [header, *block]]
    id_column, annotations, values = _roles(header, columns)
    if not values:
        raise ValueError(f"no column under the header at {grid.place(top)} holds numbers.")
    _refuse_values_as_header(grid.place(top), header, id_column, values)
    if annotations:
        notes.add(
            f"Kept as annotations, not as values, the columns {some((header[at] for at in annotations), 10)}."
        )
    fields = [(cells[id_column or 0], cells) for cells in others if cells != header]
    return Layout("table", header, body, values, id_column, annotations, fields, genes_in=None)


def _sampled_columns(grid: Grid, rows: range) -> list[list[str]]:
    """The cells, by column, of some rows of the usual width."""
    sampled = [grid.cells(row) for row in spread(rows, len(grid.cells(rows[0])))]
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
    last_used = max(at for at, cells in enumerate(columns) if any(cells))
    top, block = 0, list[list[str]]()
    for row in range(min(len(grid), HEAD)):
        cells = grid.cells(row)
        # R's write.table leaves out the header's first cell.
        if (
            not block
            and len(trimmed(cells)) == last_used
            and len(cells) < len(columns) + (last_used + 1 < len(columns))
        ):
            cells = cells if is_id_header(cells[0]) and last_used > 1 and 0 not in numeric else ["", *cells]
        names = [cells[at] for at in numeric if at < len(cells)]
        if block:
            is_text = len(names) > 1 and _share_of_numbers(names[1:] if numeric[0] == 0 else names) == 0
            if len(names) < len(numeric) or not (
                is_text or (is_id_header(cells[0]) and not is_id_header(block[0][0]))
            ):
                break
            block.append(cells)
        elif len(cells) >= last_used and 2 * sum(map(bool, names)) > len(numeric) and len(trimmed(cells)) > 1:
            top, block = row, [cells]
    if not block:
        raise ValueError(
            f"there is no header: {grid.place(0)} does not name the {last_used + 1} columns below it."
        )
    return top, block


def _roles(header: list[str], columns: list[list[str]]) -> tuple[int | None, list[int], list[int]]:
    """The column of identifiers, the annotation columns and the columns of values."""
    annotations, values = list[int](), list[int]()
    for at, (name, cells) in enumerate(zip(header, columns, strict=True)):
        share = _share_of_numbers(cells)
        if share is None and not name and not any(cells):
            continue
        is_text = share is not None and (share < 0.5 or any(map(is_code, cells)))
        is_key = at == 0 and (
            not name
            or _is_serial(cells)
            or any(cell not in MISSING and not is_number(cell) for cell in cells[:1])
        )
        (annotations if is_text or is_key or is_annotation_header(name) else values).append(at)
    named = [at for at in annotations if is_id_header(header[at])]
    if annotations and (not values or annotations[0] < values[0]):
        # R and pandas number the rows in a column without a name, when the identifiers have their own.
        is_counter = (
            not header[annotations[0]]
            and columns[annotations[0]][0] in ("0", "1")
            and _is_serial(columns[annotations[0]])
        )
        if is_counter and len(annotations) > 1 and annotations[1] in named:
            del annotations[0]
        first = annotations[0]
        id_column: int | None = (
            named[0] if named and is_annotation_header(header[first]) and first not in named else first
        )
    else:
        id_column = named[0] if named else None
    return id_column, [at for at in annotations if at != id_column], values


def _is_serial(cells: list[str]) -> bool:
    """Whether these are whole numbers that only rise, as identifiers often are and counts are not."""
    whole = all(cell.isdecimal() and len(cell) < 19 for cell in cells)
    return whole and len(cells) > 1 and all(int(one) < int(following) for one, following in pairwise(cells))


def _refuse_values_as_header(place: str, header: list[str], id_column: int | None, values: list[int]) -> None:
    names = [header[at] for at in values]
    if id_column is not None and (not header[id_column] or is_id_header(header[id_column])):
        return
    if _share_of_numbers(names) == 1 and not _is_serial(names) and not any(map(is_code, names)):
        raise ValueError(
            f"{place} holds numbers where the header should name the columns. Add a header, or, if these "
            "are names, call the first column 'gene' or 'sample'."
        )
