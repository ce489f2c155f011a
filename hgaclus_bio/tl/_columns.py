"""Read the columns of ``obs`` that the tests of a clustering take."""

import re
from collections.abc import Iterable

import pandas as pd
from anndata import AnnData

from .._anndata.layers import sheet_of


def column(adata: AnnData, name: str, argument: str) -> pd.Series:
    """Return ``obs[name]`` indexed by position, since observation names may repeat."""
    if name not in (sheet := sheet_of(adata)):
        known = ", ".join(map(repr, sheet.columns[:30])) or "none"
        raise ValueError(f"{argument}={name!r} is not a sample annotation. The columns of obs are: {known}.")
    return sheet[name].reset_index(drop=True)


def as_groups(values: pd.Series) -> pd.Series:
    """Return a categorical of text with no unused category. Blank text is missing."""
    groups = values.astype("category").cat.remove_unused_categories()
    names = {
        level: f"{level:.15g}" if isinstance(level, float) else str(level) for level in groups.cat.categories
    }
    levels = [name for name in dict.fromkeys(names.values()) if name.strip()]
    text = groups.astype(object).map(names)
    return text.where(text.isin(levels)).astype(pd.CategoricalDtype(levels))


def clusters(adata: AnnData, key: str) -> pd.Series:
    groups = as_groups(column(adata, key, "key"))
    if groups.isna().all():
        raise ValueError(f"key={key!r} labels no row: every value is missing.")
    return groups


def words_of(name: str) -> str:
    """
    >>> words_of("PatientID"), words_of("seq_run2")
    ('patient id', 'seq run')
    """
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def names(value: str | Iterable[str] | None) -> list[str]:
    """Accept one column name, several or none, and drop repeats."""
    return [value] if isinstance(value, str) else list(dict.fromkeys(() if value is None else value))
