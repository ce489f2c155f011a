"""Clean text cells, and turn them into typed columns with names that h5ad can store."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._numbers import MISSING, is_code, to_number

# Missing in any column. "None" is not among them, since it can be a treatment.
_MISSING_TEXT = (MISSING - {"None"}) | {"[Not Available]", "[Not Applicable]", "[Unknown]", "--", "'--"}
# Missing only in a column of numbers.
_MISSING_NUMBER = {"none", "unknown", "missing", "not available", "n.a.", "nd", "n.d.", "-", "–", ".", "?"}
_NEEDS_CLEANING = re.compile(r"[ \t\0']")
_RESERVED_NAMES = ("_index", ".", "..")
_ID_WORDS = {"id", "entrez", "entrezid", "geneid"}
"""A column with one of these in its name stays text, even if it holds only digits."""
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
    """Normalise accents and spaces, and remove the apostrophe that `write_csv` puts before a formula."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ")
    cell = cell.strip(" \t\0\ufeff")
    return cell[1:] if "'" in cell and cell[:2] in ("'=", "'+", "'-", "'@") else cell


def cleaned(cells: Sequence[str]) -> list[str]:
    """`clean` for many cells, most of which need nothing."""
    text = "".join(cells)
    return list(cells if text.isascii() and not _NEEDS_CLEANING.search(text) else map(clean, cells))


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
    taken = dict.fromkeys(_RESERVED_NAMES, 1)  # Each name, and the last number that was appended to it.
    for position, name in enumerate(names, 1):
        stem = name = re.sub(r"[/\\\0]", "_", clean(name)) or f"column_{position}"
        while name in taken:
            taken[stem] += 1
            name = f"{stem}_{taken[stem]}"
        taken[name] = 1
    return list(taken)[len(_RESERVED_NAMES) :]


def new_column_names(names: Iterable[str], existing: Collection[str]) -> list[str]:
    """`storable_names` for columns that are added beside `existing` ones.

    >>> new_column_names(["age", "sex"], existing=["age"])
    ['age_2', 'sex']
    """
    return storable_names([*existing, *names])[len(existing) :]


def has_value(cell: str) -> bool:
    return cell not in _MISSING_TEXT


def as_value(cell: str, decimal: str | None) -> float | None:
    """Like `to_number`, with the many ways in which a clinical sheet says that it has no value."""
    return np.nan if cell in _MISSING_TEXT or cell.lower() in _MISSING_NUMBER else to_number(cell, decimal)


def _typed(name: str, cells: Sequence[str], decimal: str | None) -> Any:
    """A column as booleans, numbers or categories. Each distinct cell is converted once."""
    codes, distinct = pd.factorize(np.array(cleaned(cells), dtype=object))
    present = list(filter(has_value, distinct))
    if present and all(cell.lower() in ("true", "false") for cell in present):
        flags = pd.array(
            [cell.lower() == "true" if has_value(cell) else None for cell in distinct], "boolean"
        )
        return flags[codes] if len(present) < len(distinct) else flags.to_numpy(bool)[codes]
    numbers = _as_numbers(distinct, decimal) if _ID_WORDS.isdisjoint(words(name)) else None
    # A column that only ever says "unknown" is text.
    if numbers is not None and (not present or not np.isnan(numbers).all()):
        are_integers = (np.abs(numbers) < 2**53).all() and (numbers == np.round(numbers)).all()
        return (numbers.astype(np.int64) if are_integers else numbers)[codes]
    category_of = _iso_dates(present) or {cell: cell for cell in present}
    return pd.Categorical(np.array([category_of.get(cell) for cell in distinct], dtype=object)[codes])


def _as_numbers(cells: Iterable[str], decimal: str | None) -> np.ndarray | None:
    """The cells' values, or None if any is text or a code such as 007."""
    numbers = []
    for cell in cells:
        if (number := as_value(cell, decimal)) is None or is_code(cell):
            return None
        numbers.append(number)
    return np.array(numbers, dtype=float)


def _iso_dates(cells: list[str]) -> dict[str, str] | None:
    """Each cell as YYYY-MM-DD, if all are dates and there is just one way to read them."""
    if not cells or not all(map(_DATE.fullmatch, cells)):
        return None
    parsed = (pd.to_datetime(cells, format=pattern, errors="coerce") for pattern in _DATE_FORMATS)
    readings = {tuple(dates.strftime("%Y-%m-%d")) for dates in parsed if not dates.hasnans}
    return dict(zip(cells, readings.pop(), strict=True)) if len(readings) == 1 else None
