"""Read the columns of ``obs`` that the tests of a clustering take, and make their tables."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import pandas as pd
from anndata import AnnData

from .._anndata.layers import sheet_of
from .._anndata.slots import is_result
from .._gene_ids import as_text

MAX_COLUMNS_SHOWN = 30
"""How many names an error lists when the column that was asked for is not there."""


def column(adata: AnnData, name: str, argument: str) -> pd.Series:
    """Return ``obs[name]`` indexed by position, since observation names may repeat.

    `argument` is the option that named the column, for the error if it is not there.
    """
    if name not in (sheet := sheet_of(adata)):
        known = ", ".join(map(repr, sheet.columns[:MAX_COLUMNS_SHOWN])) or "none"
        raise ValueError(f"{argument}={name!r} is not a sample annotation. The columns of obs are: {known}.")
    return sheet[name].reset_index(drop=True)


def as_groups(values: pd.Series) -> pd.Series:
    """Return a categorical of text with no unused category. Blank text is missing."""
    groups = values.astype("category").cat.remove_unused_categories()
    texts = {level: as_text(level) for level in groups.cat.categories}
    levels = [text for text in dict.fromkeys(texts.values()) if text.strip()]
    as_strings = groups.astype(object).map(texts)
    return as_strings.where(as_strings.isin(levels)).astype(pd.CategoricalDtype(levels))


def clusters(adata: AnnData, key: str) -> pd.Series:
    """Return the column `key` as groups, of which there must be at least one."""
    groups = as_groups(column(adata, key, "key"))
    if groups.isna().all():
        raise ValueError(f"key={key!r} labels no row: every value is missing.")
    return groups


def recorded_replicates(adata: AnnData, key: str) -> str | Literal[False] | None:
    """The `replicates` option of the result under `key`. None if it has none, or the column is gone."""
    result = adata.uns.get(key)
    replicates = result["params"].get("replicates") if is_result(result) else None
    return replicates if replicates in (False, *sheet_of(adata).columns) else None


def typed_table(rows: Iterable[Any], dtypes: Mapping[str, Any]) -> pd.DataFrame:
    """A table whose columns have these `dtypes` even if it has no `rows`, so that h5ad can store it."""
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)


def words_of(name: str) -> str:
    """Split a column's name into words in lower case, without digits.

    >>> words_of("PatientID"), words_of("seq_run2")
    ('patient id', 'seq run')
    """
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def names(value: str | Iterable[str] | None) -> list[str]:
    """Accept one column name, several or none, and drop repeats."""
    return [value] if isinstance(value, str) else list(dict.fromkeys(() if value is None else value))
