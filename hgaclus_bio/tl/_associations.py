"""Test a clustering against each sample annotation."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .._anndata.layers import Data, sheet_of
from .._anndata.naming import Naming
from .._anndata.slots import SUBTYPE_COLUMNS, written_columns
from ..core.stats.p_values import benjamini_hochberg
from ..io._vocabulary import is_id_header
from ._columns import as_groups, clusters, column, names, typed_table, words_of

_MAX_CODES = 10
_SAMPLES_PER_CODE = 3
"""Whole numbers are codes for categories if they take at most `_MAX_CODES` values, each this often on average."""
_SAMPLES_PER_LEVEL = 2
"""Categories or batches that hold fewer samples on average identify the samples, and do not group them."""
_MAX_LEVELS = 1000

FEW_EXPECTED = 5
"""Cochran's rule: with fewer samples expected in a cell, the chi-squared distribution does not apply."""
PERMUTATIONS = 99_999
_MAX_PERMUTED_CELLS = 20_000_000
_MIN_PERMUTATIONS = 999
"""A large table is permuted less often, to stay within that many cells in all, but at least this often."""
_ENOUGH_EXTREME_TABLES = 1000
"""Permuting stops early once this many random tables were as extreme as the real one."""
_CELLS_PER_DRAW = 100_000
_MAX_TABLES_PER_DRAW = 2000

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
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
    adata: Data,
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
    tested = read_variables(adata, chosen, technical, rows=groups.notna().to_numpy())
    table = associate(tested, groups, Naming.of(adata, key), np.random.default_rng(rng))
    adata.uns[f"{key}_associations"] = table
    return table


class Variable(NamedTuple):
    """An annotation that is ready to be tested against any grouping."""

    name: str
    is_batch: bool
    numbers: np.ndarray
    """For each sample, the rank of its measurement or the position of its category in `levels`; NaN if missing."""
    levels: pd.Index | None
    """The categories; None for a measurement."""
    values: pd.Series
    """The annotation itself, indexed by the samples' positions."""


def read_variables(
    adata: AnnData, chosen: list[str], technical: list[str], rows: np.ndarray
) -> list[Variable]:
    """Read each column as a measurement or as categories. Samples outside the mask `rows` count as missing."""
    variables = []
    for name in dict.fromkeys([*chosen, *technical]):
        is_batch = name in technical or is_batch_name(str(name))
        values = column(adata, name, "batch" if name in technical else "variables")[rows]
        values = _as_measurement_or_categories(values, is_batch)
        if isinstance(values.dtype, pd.CategoricalDtype):
            levels, coded = values.cat.categories, values.cat.codes.where(values.notna())
        else:
            levels, coded = None, values.dropna().rank().reindex(values.index)
        numbers = np.full(len(rows), np.nan)
        numbers[rows] = coded.to_numpy(float, na_value=np.nan)
        variables.append(Variable(str(name), is_batch, numbers, levels, values))
    return variables


def associate(
    variables: list[Variable],
    groups: pd.Series,
    naming: Naming,
    rng: np.random.Generator,
    n_permutations: int = PERMUTATIONS,
) -> pd.DataFrame:
    """The table of `associations`. Samples without a group take no part."""
    codes = groups.cat.codes.to_numpy()
    group_names = [naming.phrase(name) for name in groups.cat.categories]
    rows = [
        {"variable": variable.name, "batch": variable.is_batch, "test": "none", "effect": ""}
        | _test(variable, codes, group_names, rng, n_permutations)
        for variable in variables
    ]
    table = typed_table(rows, _COLUMNS)
    table["fdr"] = benjamini_hochberg(table["p_value"])
    return table.sort_values(["p_value", "effect_size"], ascending=[True, False], ignore_index=True)


def annotations(adata: AnnData, key: str) -> list[str]:
    """The columns of ``obs``, but for clusterings and what was written beside them."""
    written = written_columns(adata) | {key + suffix for suffix in SUBTYPE_COLUMNS}
    return [name for name in sheet_of(adata).columns if name not in written]


def is_batch_name(name: str) -> bool:
    """Whether a column is named like a technical variable.

    >>> [is_batch_name(name) for name in ("PlateID", "seq_run2", "platelets", "tumour site")]
    [True, True, False, False]
    """
    return bool(_BATCH_WORDS.search(words_of(name)))


def _as_measurement_or_categories(values: pd.Series, is_batch: bool) -> pd.Series:
    """Numbers or dates if the column is a measurement, and else a categorical."""
    is_identifier = is_id_header(str(values.name)) and values.is_unique
    if not is_identifier and _is_measurement(values.dropna(), is_batch):
        return values
    categories = as_groups(values)
    dates = _as_dates(categories, is_batch)
    return categories if dates is None else dates


def _is_measurement(values: pd.Series, is_batch: bool) -> bool:
    if values.dtype.kind in "mM":  # Time spans and dates.
        return True
    if values.dtype.kind not in "iuf":
        return False
    has_fractions = bool((values != values.round()).any())
    return has_fractions or _too_many_for_codes(values, is_batch)


def _too_many_for_codes(values: pd.Series, is_batch: bool) -> bool:
    """Whether there are too many different values for them to stand for categories. Two never are."""
    n = values.count()
    max_codes = n / _SAMPLES_PER_LEVEL if is_batch else min(_MAX_CODES, n / _SAMPLES_PER_CODE)
    return bool(values.nunique() > max(2, max_codes))


def _as_dates(text: pd.Series, is_batch: bool) -> pd.Series | None:
    """The dates that `text` spells, if it has many. An h5ad file holds no dates, so the readers give ISO text."""
    if not (_too_many_for_codes(text, is_batch) and all(map(_ISO_DATE.match, text.cat.categories))):
        return None
    dates = pd.to_datetime(text.astype(object), format="ISO8601", utc=True, errors="coerce")
    return dates.dt.tz_localize(None) if dates.count() == text.count() else None


def _test(
    variable: Variable,
    codes: np.ndarray,
    group_names: list[str],
    rng: np.random.Generator,
    n_permutations: int,
) -> dict[str, Any]:
    """One variable's row of the table. If it cannot be tested, the note says why."""
    rows = np.flatnonzero((codes >= 0) & ~np.isnan(variable.numbers))
    sizes = {"n": len(rows), "n_missing": int((codes >= 0).sum()) - len(rows)}
    distinct_values, value_of_row = np.unique(variable.numbers[rows], return_inverse=True)
    present_groups, group_of_row = np.unique(codes[rows], return_inverse=True)
    n_values, n_groups = len(distinct_values), len(present_groups)
    group_names = [group_names[code] for code in present_groups]
    if n_values < 2:
        return {**sizes, "note": "one value" if n_values else "no values"}
    if n_groups < 2:
        return {**sizes, "note": f"known only in {group_names[0]}"}
    if variable.levels is None:
        rows_by_group = [rows[group_of_row == group] for group in range(n_groups)]
        return sizes | _test_measurement(variable, rows_by_group, group_names)
    if n_values > min(len(rows) / _SAMPLES_PER_LEVEL, _MAX_LEVELS):
        return {**sizes, "note": f"{n_values:,} different values, like an identifier"}
    cell_of_row = group_of_row * n_values + value_of_row
    counts = np.bincount(cell_of_row, minlength=n_groups * n_values).reshape(n_groups, n_values)
    level_names = [f"{variable.name} = {level}" for level in variable.levels[distinct_values.astype(int)]]
    return sizes | _test_categories(counts, group_names, level_names, rng, n_permutations)


def _test_measurement(
    variable: Variable, rows_by_group: list[np.ndarray], group_names: list[str]
) -> dict[str, Any]:
    """The Kruskal-Wallis test. The note gives the medians of the groups that rank highest and lowest."""
    from scipy.stats import kruskal

    ranks = [variable.numbers[rows] for rows in rows_by_group]
    statistic, p_value = kruskal(*ranks)
    mean_ranks = [of_group.mean() for of_group in ranks]
    # Dates, time spans, and else numbers.
    number_format = {"M": "%Y-%m-%d", "m": ""}.get(variable.values.dtype.kind, ".4g")

    def median_in(group: np.intp) -> str:
        median = variable.values.loc[rows_by_group[group]].median()
        return f"{median:{number_format}} in {group_names[group]}"

    return {
        "test": "Kruskal-Wallis",
        "statistic": statistic,
        "effect": "epsilon squared",
        "effect_size": statistic / (sum(map(len, ranks)) - 1),
        "p_value": p_value,
        "note": f"median {median_in(np.argmax(mean_ranks))}, against {median_in(np.argmin(mean_ranks))}",
    }


def _test_categories(
    counts: np.ndarray,
    group_names: list[str],
    level_names: list[str],
    rng: np.random.Generator,
    n_permutations: int,
) -> dict[str, Any]:
    """Test a table of groups x levels. The note describes the cell with the largest Pearson residual."""
    from scipy.stats import chi2_contingency, fisher_exact

    statistic, p_value, _, expected = chi2_contingency(counts, correction=False)
    if expected.min() >= FEW_EXPECTED:
        test = "chi-squared"
    elif counts.shape == (2, 2):
        test, p_value = "Fisher", fisher_exact(counts).pvalue
    else:
        test = "chi-squared, permuted"
        p_value = _permuted_p_value(counts, expected, statistic, rng, n_permutations)

    residuals = (counts - expected) / np.sqrt(expected)
    group, level = np.unravel_index(residuals.argmax(), counts.shape)
    in_cell, group_size = counts[group, level], counts[group].sum()
    share_inside = in_cell / group_size
    share_outside = (counts[:, level].sum() - in_cell) / (counts.sum() - group_size)
    return {
        "test": test,
        "statistic": statistic,
        "effect": "Cramér's V",
        "effect_size": np.sqrt(statistic / (counts.sum() * (min(counts.shape) - 1))),
        "p_value": p_value,
        "note": f"{level_names[level]} in {share_inside:.0%} of {group_names[group]}, "
        f"against {share_outside:.0%} of the rest",
    }


def _permuted_p_value(
    counts: np.ndarray, expected: np.ndarray, statistic: float, rng: np.random.Generator, n_permutations: int
) -> float:
    """The share of random tables with the same margins whose chi-squared is at least `statistic`."""
    from scipy.stats import random_table

    tables = random_table(counts.sum(axis=1), counts.sum(axis=0), seed=rng)
    max_tables = min(n_permutations, max(_MIN_PERMUTATIONS, _MAX_PERMUTED_CELLS // counts.size))
    tables_per_draw = min(1 + _CELLS_PER_DRAW // counts.size, _MAX_TABLES_PER_DRAW)
    n_drawn = n_extreme = 0
    while n_drawn < max_tables and n_extreme < _ENOUGH_EXTREME_TABLES:
        size = min(max_tables - n_drawn, tables_per_draw)
        statistics = ((tables.rvs(size) - expected) ** 2 / expected).sum(axis=(1, 2))
        # A table that ties with the real one counts, despite rounding.
        n_extreme += int((statistics >= statistic * (1 - 1e-12)).sum())
        n_drawn += size
    return (n_extreme + 1) / (n_drawn + 1)
