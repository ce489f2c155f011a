"""Text cells to typed annotation columns that h5ad can store."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ._numbers import MISSING, is_code, to_number

# "None" is a treatment, and these others are no value only among numbers.
_NO_TEXT = (MISSING - {"None"}) | {"[Not Available]", "[Not Applicable]", "[Unknown]", "--", "'--"}
_NO_NUMBER = {"none", "unknown", "missing", "not available", "n.a.", "nd", "n.d.", "-", "–", ".", "?"}
_CLEANED = re.compile(r"[ \t\0']")
_DATE = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}")
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d %Y", "%b %d, %Y", "%B %d, %Y"),
)


@functools.lru_cache(maxsize=4)
def words(name: str) -> list[str]:
    """The lower-case words of a column name.

    >>> words("Hugo_Symbol"), words("sampleID")
    (['hugo', 'symbol'], ['sample', 'id'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def clean(cell: str) -> str:
    """One spelling for text that looks the same: composed accents, plain spaces, no guard against formulae."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ")
    cell = cell.strip(" \t\0\ufeff")
    return cell[1:] if "'" in cell and cell[:2] in ("'=", "'+", "'-", "'@") else cell


def cleaned(cells: Sequence[str]) -> list[str]:
    """`clean` for many cells, most of which need nothing."""
    text = "".join(cells)
    return list(cells if text.isascii() and not _CLEANED.search(text) else map(clean, cells))


def annotation_frame(
    columns: Iterable[tuple[str, Sequence[str]]], index: Sequence[str], decimal: str | None
) -> pd.DataFrame:
    """A frame of the named columns, each as numbers, booleans or categories."""
    columns = list(columns)
    names = storable_names(name for name, _ in columns)
    typed = {name: _typed(name, cells, decimal) for name, (_, cells) in zip(names, columns, strict=True)}
    return pd.DataFrame(typed, index=pd.Index(index, dtype=object))


def storable_names(names: Iterable[str]) -> list[str]:
    """Column names that h5ad and zarr take: distinct, not empty, and without a slash.

    >>> storable_names(["BCR/ABL", "age", "age", ""])
    ['BCR_ABL', 'age', 'age_2', 'column_4']
    """
    taken: dict[str, int] = {"_index": 1, ".": 1, "..": 1}
    for position, name in enumerate(names, 1):
        stem = name = re.sub(r"[/\\\0]", "_", clean(name)) or f"column_{position}"
        while name in taken:
            taken[stem] += 1
            name = f"{stem}_{taken[stem]}"
        taken[name] = 1
    return list(taken)[3:]


def has_value(cell: str) -> bool:
    return cell not in _NO_TEXT


def as_value(cell: str, decimal: str | None) -> float | None:
    """Like `to_number`, with the many ways in which a clinical sheet says that it has no value."""
    return np.nan if cell in _NO_TEXT or cell.lower() in _NO_NUMBER else to_number(cell, decimal)


def _typed(name: str, cells: Sequence[str], decimal: str | None) -> Any:
    codes, distinct = pd.factorize(np.array(cleaned(cells), dtype=object))
    present = [cell for cell in distinct if cell not in _NO_TEXT]
    if present and all(cell.lower() in ("true", "false") for cell in present):
        flags = pd.array(
            [None if cell in _NO_TEXT else cell.lower() == "true" for cell in distinct], "boolean"
        )
        return flags[codes] if len(present) < len(distinct) else flags.to_numpy(bool)[codes]
    is_identifier = bool({"id", "entrez", "entrezid", "geneid"} & set(words(name)))
    numbers = list(takewhile(lambda number: number is not None, (as_value(c, decimal) for c in distinct)))
    if not is_identifier and len(numbers) == len(distinct) and not any(map(is_code, present)):
        values = np.array(numbers, dtype=float)[codes]
        if not present or not np.isnan(values).all():
            whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
            return values.astype(np.int64) if whole else values
    spelling = _iso_dates(present) or dict(zip(present, present, strict=True))
    return pd.Categorical(np.array([spelling.get(cell) for cell in distinct], dtype=object)[codes])


def _iso_dates(cells: list[str]) -> dict[str, str] | None:
    """Each cell as YYYY-MM-DD, if all are dates and there is just one way to read them."""
    if not cells or not all(map(_DATE.fullmatch, cells)):
        return None
    parsed = (pd.to_datetime(cells, format=pattern, errors="coerce") for pattern in _DATE_FORMATS)
    readings = {tuple(dates.strftime("%Y-%m-%d")) for dates in parsed if not dates.hasnans}
    return dict(zip(cells, readings.pop(), strict=True)) if len(readings) == 1 else None
