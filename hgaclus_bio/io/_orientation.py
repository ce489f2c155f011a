"""Decide whether a table has its genes in rows or in columns."""

from collections.abc import Collection

from ._cls import Classes
from ._sheet import Sheet
from ._table import Table
from ._vocabulary import header_names, identifiers_name, is_id_header

FROM_FORMAT = "the format says so"

# Where the genes are, if the rows, or the columns, are known to be genes or samples.
_IF_ROWS_ARE = {"genes": "rows", "samples": "columns", None: None}
_IF_COLUMNS_ARE = {"genes": "columns", "samples": "rows", None: None}
_CLEAR_MARGIN = 2
"""One orientation wins if it matches more than this many times as many names as the other."""
# By shape alone, the rows are genes if they are many and the columns few, or very many and twice the columns.
_MANY_ROWS, _FEW_COLUMNS, _VERY_MANY_ROWS = 1000, 20, 5000
_HOW_TO_SAY = "Set genes_in='rows' or 'columns' (--genes-in)."


def orient(
    table: Table,
    given: str | None,
    sheet: Sheet | Classes | None,
    known_genes: Collection[str] | None,
    known_samples: Collection[str],
) -> tuple[str, str]:
    """Return where the genes are, "rows" or "columns", and the reason. The strongest evidence is tried first."""
    if given:
        return given, "you said so"
    if table.genes_in:
        return table.genes_in, FROM_FORMAT
    rows, columns = table.rows.index.tolist(), table.columns.index.tolist()

    # Samples among the columns speak for genes in rows, and the reverse.
    by_sheet = None
    if sheet is not None:
        by_sheet = _clear_winner(for_rows=sheet.share_listed(columns), for_columns=sheet.share_listed(rows))
    if by_sheet and isinstance(sheet, Sheet):
        return by_sheet, "the sample sheet's IDs fit that way"
    samples = set(known_samples)
    if side := _clear_winner(
        for_rows=len(samples.intersection(columns)), for_columns=len(samples.intersection(rows))
    ):
        return side, "the other layers' sample IDs fit that way"
    genes = set(() if known_genes is None else known_genes)
    if side := _clear_winner(
        for_rows=len(genes.intersection(rows)), for_columns=len(genes.intersection(columns))
    ):
        return side, f"the {side} have the expected gene names"
    if by_names := _by_headers_and_ids(table, rows, columns):
        return by_names
    if by_sheet:
        return by_sheet, "the CLS file's length fits that way"
    is_narrow = len(rows) >= _MANY_ROWS and len(columns) < _FEW_COLUMNS
    if is_narrow or len(rows) >= max(_VERY_MANY_ROWS, 2 * len(columns)):
        return "rows", f"the table has {len(rows):,} rows and only {len(columns):,} columns"
    raise ValueError(
        f"cannot tell whether the genes are the {len(rows):,} rows ({rows[0][:60]!r}, ...) or the "
        f"{len(columns):,} columns ({columns[0][:60]!r}, ...). {_HOW_TO_SAY}"
    )


def _by_headers_and_ids(table: Table, rows: list[str], columns: list[str]) -> tuple[str, str] | None:
    """What the headers of ID columns and well-known kinds of ID say. It is an error if they disagree."""
    sides = (_IF_ROWS_ARE[identifiers_name(rows)], _IF_COLUMNS_ARE[identifiers_name(columns)])
    by_ids = {side for side in sides if side}
    for header in (table.id_header, *filter(is_id_header, table.rows.columns)):
        if by_header := _IF_ROWS_ARE[header_names(header)]:
            if by_ids and by_header not in by_ids:
                raise ValueError(
                    f"the header {header!r} puts genes in {by_header}, but names such as {rows[0]!r} and "
                    f"{columns[0]!r} say otherwise. {_HOW_TO_SAY}"
                )
            return by_header, f"the header says {header!r}"
    if len(by_ids) == 1:
        return by_ids.pop(), f"the names are like {rows[0]!r} and {columns[0]!r}"
    for name, values in table.rows.items():
        if identifiers_name([str(value) for value in values]) == "genes":
            return "rows", f"the column {name!r} lists genes"
    return None


def _clear_winner(*, for_rows: float, for_columns: float) -> str | None:
    if for_rows > _CLEAR_MARGIN * for_columns:
        return "rows"
    if for_columns > _CLEAR_MARGIN * for_rows:
        return "columns"
    return None
