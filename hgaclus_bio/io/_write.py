"""CSV in which users' text stays text when a spreadsheet opens it."""

import re
from typing import Any, TextIO

import pandas as pd

from ._output import StrPath

# Spreadsheets evaluate a cell that starts with one of these signs, unless it is a plain number.
FORMULA = r"(?![+-][\d.]+$)\s*[=+\-@].|[\t\r]"


def write_csv(table: pd.DataFrame, file: StrPath | TextIO, *, index: bool = True) -> None:
    """Write `table` as UTF-8 CSV, with an apostrophe before any text that a spreadsheet would evaluate.

    Parameters
    ----------
    table
        What to write.
    file
        A path or an open text stream.
    index
        Whether the index is the first column.

    Examples
    --------
    >>> import sys
    >>> write_csv(pd.DataFrame({"x": [-1.5]}, index=pd.Index(["=1+1"], name="sample")), sys.stdout)
    sample,x
    '=1+1,-1.5
    """
    safe = table.reset_index(allow_duplicates=True) if index else table.copy()
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].map(_as_text))
    safe.rename(columns=_as_text).to_csv(file, index=False, lineterminator="\n")


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value) else value
