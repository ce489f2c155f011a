"""Which way round a table is."""

from collections.abc import Collection

from ._cls import Classes
from ._sheet import Sheet
from ._table import Table
from ._vocabulary import header_names, identifiers_name, is_id_header

_BY_ROWS = {"genes": "rows", "samples": "columns", None: None}
_BY_COLUMNS = {"genes": "columns", "samples": "rows", None: None}
_WAY_OUT = "Set genes_in='rows' or 'columns' (--genes-in)."


def orient(
    table: Table, sheet: Sheet | Classes | None, genes: Collection[str] | None, samples: Collection[str] = ()
) -> tuple[str, str]:
    """Return where the genes are, "rows" or "columns", and the reason. The strongest evidence comes first."""
    if table.genes_in:
        return table.genes_in, "the format says so"
    rows, columns = table.rows.index.tolist(), table.columns.index.tolist()
    # The side that a sheet fits holds the samples, so the genes are on the other.
    by_sheet = sheet and _clear_winner(rows=sheet.share(columns), columns=sheet.share(rows))
    if by_sheet and isinstance(sheet, Sheet):
        return by_sheet, "the sample sheet's IDs fit that way"
    if side := _clear_winner(len(set(samples).intersection(columns)), len(set(samples).intersection(rows))):
        return side, "the other layers' sample IDs fit that way"
    known = set(() if genes is None else genes)
    if known and (side := _clear_winner(len(known.intersection(rows)), len(known.intersection(columns)))):
        return side, f"the {side} have the expected gene names"

    by_names = {_BY_ROWS[identifiers_name(rows)], _BY_COLUMNS[identifiers_name(columns)]} - {None}
    for header in (table.id_header, *filter(is_id_header, table.rows.columns)):
        if by_header := _BY_ROWS[header_names(header)]:
            if by_names and by_header not in by_names:
                raise ValueError(
                    f"the header {header!r} puts genes in {by_header}, but names such as {rows[0]!r} and "
                    f"{columns[0]!r} say otherwise. {_WAY_OUT}"
                )
            return by_header, f"the header says {header!r}"
    if len(by_names) == 1:
        return by_names.pop() or "", f"the names are like {rows[0]!r} and {columns[0]!r}"
    for name, values in table.rows.items():
        if identifiers_name([str(value) for value in values]) == "genes":
            return "rows", f"the column {name!r} lists genes"
    if by_sheet:
        return by_sheet, "the CLS file's length fits that way"
    if (len(rows) >= 1000 and len(columns) < 20) or len(rows) >= max(5000, 2 * len(columns)):
        return "rows", f"the table has {len(rows):,} rows and only {len(columns):,} columns"
    raise ValueError(
        f"cannot tell whether the genes are the {len(rows):,} rows ({rows[0][:60]!r}, ...) or the "
        f"{len(columns):,} columns ({columns[0][:60]!r}, ...). {_WAY_OUT}"
    )


def _clear_winner(rows: float, columns: float) -> str | None:
    return "rows" if rows > 2 * columns else "columns" if columns > 2 * rows else None
