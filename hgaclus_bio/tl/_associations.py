"""Test a clustering against each sample annotation."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

from .._anndata.layers import sheet_of
from .._anndata.naming import Naming
from .._anndata.slots import SUBTYPE_COLUMNS, written_columns
from ..io._vocabulary import is_id_header
from ._columns import as_groups, clusters, column, names, words_of

_MOST_CODES = 10
_MOST_LEVELS = 1000
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
FEW_EXPECTED = 5
"""Cochran's rule: with fewer samples expected in a cell, the chi-squared distribution does not apply."""
PERMUTATIONS = 99_999
_PERMUTED_CELLS = 20_000_000
_BATCH_WORDS = re.compile(
    r"batch|\b(plate|run|lane|flow ?cell|chip|slide|platform|scanner|instrument|operator|technician|kit|lot"
    r"|lab|laboratory|cent(er|re)|hospital|institution|study|series|dataset|tss"
    r"|^site|(source|collection) site|(scan|processing|extraction|hybridi[sz]ation|sequencing) date)\b"
)
_COLUMNS = {
    "variable": object,
    "batch": bool,
    "test": object,
    "n": int,
    "n_missing": int,
    "statistic": float,
    "effect": object,
    "effect_size": float,
    "p_value": float,
    "fdr": float,
    "note": object,
}


def associations(
    adata: AnnData,
    key: str = "subtype",
    variables: str | Iterable[str] | None = None,
    *,
    batch: str | Iterable[str] | None = None,
    rng: int | np.random.Generator | None = 0,
) -> pd.DataFrame:
    """Test the clusters against each clinical and batch variable.

    Numbers and dates get the Kruskal-Wallis test, with epsilon squared, ``H / (n - 1)``, as the effect size.
    Categories get Pearson's chi-squared test without continuity correction, with Cramér's V. Where a cell
    expects fewer than five samples, the p-value is Fisher's for a 2 x 2 table, and otherwise comes from
    random tables with the same margins. Whole numbers are categories if they take at most ten values, each
    three times on average, or if they number batches; the same goes for dates written as YYYY-MM-DD. Each test
    leaves out the samples that lack its variable.

    Parameters
    ----------
    adata
        Samples with their annotations in ``obs``.
    key
        The column of ``obs`` that holds the clusters.
    variables
        The columns to test. By default, all but those that a clustering wrote.
    batch
        Columns that are technical, besides those with a name such as "batch", "plate" or "centre".
    rng
        Seed of the random tables.

    Returns
    -------
    A table with a row for each variable, smallest p-value first, also stored in ``uns[key + "_associations"]``:
    ``variable``, ``batch``, ``test``, ``n``, ``n_missing``, ``statistic``, ``effect``, ``effect_size``,
    ``p_value``, ``fdr`` (Benjamini-Hochberg) and ``note``, which gives the largest difference, or the reason
    why a variable was not tested.
    """
    groups, technical = clusters(adata, key), names(batch)
    chosen = annotations(adata, key) if variables is None else names(variables)
    tested = read_variables(adata, chosen, technical, groups.notna().to_numpy())
    table = associate(tested, groups, Naming.of(adata, key), np.random.default_rng(rng))
    adata.uns[f"{key}_associations"] = table
    return table


class Variable(NamedTuple):
    """An annotation as `numbers`, with NaN for missing ones. For categories they are positions among the `levels`."""

    name: str
    is_batch: bool
    numbers: np.ndarray
    levels: pd.Index | None
    values: pd.Series


def read_variables(
    adata: AnnData, chosen: list[str], technical: list[str], rows: np.ndarray
) -> list[Variable]:
    """Each is taken as a measurement or as categories, judging by these `rows`. The others count as missing."""
    variables = []
    for name in dict.fromkeys([*chosen, *technical]):
        values = column(adata, name, "batch" if name in technical else "variables")[rows]
        is_batch, levels = name in technical or is_batch_name(str(name)), None
        if (is_id_header(str(name)) and values.is_unique) or not _is_measurement(values.dropna(), is_batch):
            values = as_groups(values)
            if (dates := _as_dates(values, is_batch)) is None:
                levels = values.cat.categories
            else:
                values = dates
        numbers = np.full(len(rows), np.nan)
        known = (
            values.dropna().rank().reindex(values.index)
            if levels is None
            else values.cat.codes.where(values.notna())
        )
        numbers[rows] = known.to_numpy(float, na_value=np.nan)
        variables.append(Variable(str(name), is_batch, numbers, levels, values))
    return variables


def associate(
    variables: list[Variable],
    groups: pd.Series,
    naming: Naming,
    rng: np.random.Generator,
    n_permutations: int = PERMUTATIONS,
) -> pd.DataFrame:
    """The table of `associations`, for `groups` that may lack any samples."""
    codes, phrases = groups.cat.codes.to_numpy(), list(map(naming.phrase, groups.cat.categories))
    rows = [
        {"variable": variable.name, "batch": variable.is_batch, "test": "none", "effect": ""}
        | _test(variable, codes, phrases, rng, n_permutations)
        for variable in variables
    ]
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    tested = table["p_value"].notna()
    table.loc[tested, "fdr"] = stats.false_discovery_control(table.loc[tested, "p_value"])
    return table.sort_values(["p_value", "effect_size"], ascending=[True, False], ignore_index=True)


def annotations(adata: AnnData, key: str) -> list[str]:
    """The columns of ``obs``, but for clusterings and what was written beside them."""
    written = written_columns(adata) | {key + suffix for suffix in SUBTYPE_COLUMNS}
    return [name for name in sheet_of(adata).columns if name not in written]


def is_batch_name(name: str) -> bool:
    """
    >>> [is_batch_name(name) for name in ("PlateID", "seq_run2", "platelets", "tumour site")]
    [True, True, False, False]
    """
    return bool(_BATCH_WORDS.search(words_of(name)))


def _test(
    variable: Variable, codes: np.ndarray, phrases: list[str], rng: np.random.Generator, n_permutations: int
) -> dict[str, Any]:
    rows = np.flatnonzero((codes >= 0) & ~np.isnan(variable.numbers))
    counts = {"n": len(rows), "n_missing": int((codes >= 0).sum()) - len(rows)}
    distinct, kinds = np.unique(variable.numbers[rows], return_inverse=True)
    present, codes = np.unique(codes[rows], return_inverse=True)
    phrases = [phrases[code] for code in present]
    if len(distinct) < 2:
        return {**counts, "note": "one value" if len(distinct) else "no values"}
    if len(present) < 2:
        return {**counts, "note": f"known only in {phrases[0]}"}
    if variable.levels is None:
        return counts | _compare_ranks(
            variable, [rows[codes == code] for code in range(len(present))], phrases
        )
    if len(distinct) > min(len(rows) / 2, _MOST_LEVELS):
        return {**counts, "note": f"{len(distinct):,} different values, like an identifier"}
    table = np.bincount(codes * len(distinct) + kinds, minlength=len(present) * len(distinct))
    levels = [f"{variable.name} = {level}" for level in variable.levels[distinct.astype(int)]]
    return counts | _compare_counts(table.reshape(len(present), -1), phrases, levels, rng, n_permutations)


def _is_measurement(values: pd.Series, is_batch: bool) -> bool:
    if values.dtype.kind not in "iuf":
        return values.dtype.kind in "mM"
    return _too_many_for_codes(values, is_batch) or bool((values != values.round()).any())


def _too_many_for_codes(values: pd.Series, is_batch: bool) -> bool:
    most_codes = values.count() / 2 if is_batch else min(_MOST_CODES, values.count() / 3)
    return bool(values.nunique() > max(2, most_codes))


def _as_dates(text: pd.Series, is_batch: bool) -> pd.Series | None:
    """An h5ad file holds no dates, so the readers give them as ISO text."""
    if not (_too_many_for_codes(text, is_batch) and all(map(_ISO_DATE.match, text.cat.categories))):
        return None
    dates = pd.to_datetime(text.astype(object), format="ISO8601", utc=True, errors="coerce")
    return dates.dt.tz_localize(None) if dates.count() == text.count() else None


def _compare_ranks(variable: Variable, parts: list[np.ndarray], phrases: list[str]) -> dict[str, Any]:
    ranks = [variable.numbers[rows] for rows in parts]
    statistic, p_value = stats.kruskal(*ranks)
    style, order = (
        {"M": "%Y-%m-%d", "m": ""}.get(variable.values.dtype.kind, ".4g"),
        list(map(np.mean, ranks)),
    )
    low, high = (
        f"{variable.values.loc[parts[at]].median():{style}} in {phrases[at]}"
        for at in (np.argmin(order), np.argmax(order))
    )
    return {
        "test": "Kruskal-Wallis",
        "statistic": statistic,
        "effect": "epsilon squared",
        "effect_size": statistic / (sum(map(len, parts)) - 1),
        "p_value": p_value,
        "note": f"median {high}, against {low}",
    }


def _compare_counts(
    counts: np.ndarray, phrases: list[str], levels: list[str], rng: np.random.Generator, n_permutations: int
) -> dict[str, Any]:
    statistic, p_value, _, expected = stats.chi2_contingency(counts, correction=False)
    test = "chi-squared"
    if expected.min() < FEW_EXPECTED and counts.shape == (2, 2):
        test, p_value = "Fisher", stats.fisher_exact(counts).pvalue
    elif expected.min() < FEW_EXPECTED:
        test, p_value = "chi-squared, permuted", _permuted_p(counts, expected, statistic, rng, n_permutations)
    group, level = np.unravel_index(np.argmax((counts - expected) / np.sqrt(expected)), counts.shape)
    inside, size = counts[group, level], counts[group].sum()
    outside = (counts[:, level].sum() - inside) / (counts.sum() - size)
    return {
        "test": test,
        "statistic": statistic,
        "effect": "Cramér's V",
        "effect_size": np.sqrt(statistic / (counts.sum() * (min(counts.shape) - 1))),
        "p_value": p_value,
        "note": f"{levels[level]} in {inside / size:.0%} of {phrases[group]}, against {outside:.0%} of the rest",
    }


def _permuted_p(
    counts: np.ndarray, expected: np.ndarray, statistic: float, rng: np.random.Generator, n_permutations: int
) -> float:
    """The share of random tables with the same margins that are as uneven. It stops at 1,000 such tables."""
    tables = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=rng)
    most = min(n_permutations, max(999, _PERMUTED_CELLS // counts.size))
    drawn = extreme = 0
    while drawn < most and extreme < 1000:
        size = min(most - drawn, 1 + 100_000 // counts.size, 2000)
        statistics = ((tables.rvs(size) - expected) ** 2 / expected).sum(axis=(1, 2))
        extreme += int((statistics >= statistic * (1 - 1e-12)).sum())
        drawn += size
    return (extreme + 1) / (drawn + 1)
