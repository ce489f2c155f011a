"""The rows of a plain table that hold no expression: text under the header, and totals or footnotes at the end."""

from .._grid import MAX_HEADER_ROWS, Grid, trimmed
from .._notes import Notes
from .._numbers import share_of_numbers
from .._vocabulary import starts_like_header
from .names import is_summary


def rows_under_header(
    grid: Grid, top: int, header: list[str], numeric: list[int], width: int
) -> list[list[str]]:
    """The rows right below the `header`, which is row `top`, that annotate the columns or continue the header.

    Such a row has text in the `numeric` columns, or starts with a word such as "gene" where the header does not.
    """
    found = []
    for row in range(top + 1, min(len(grid), MAX_HEADER_ROWS)):
        cells = grid.cells(row)
        in_numeric_columns = [cells[at] for at in numeric if 0 < at < len(cells)]
        is_text = len(in_numeric_columns) > 1 and share_of_numbers(in_numeric_columns) == 0
        continues_header = starts_like_header(cells) and not starts_like_header(header)
        if len(cells) < width or not (is_text or continues_header):
            break
        found.append(cells)
    return found


def without_footer(grid: Grid, body: range, notes: Notes) -> range:
    """The rows of `body` without the totals and footnotes at its end."""
    while body and (is_summary(grid.cells(body[-1])[0]) or _is_footnote(grid, body[-1])):
        notes.add(f"Left out the last row {grid.cells(body[-1])[0]!r} at {grid.place(body[-1])}.")
        body = body[:-1]
    return body


def _is_footnote(grid: Grid, row: int) -> bool:
    """Whether a row is a lone sentence or comment. In a truncated file it could be the start of a gene's row."""
    cells = trimmed(grid.cells(row))
    return grid.ends_with_newline and len(cells) == 1 and (" " in cells[0] or cells[0].startswith("#"))
