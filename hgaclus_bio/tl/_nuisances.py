"""Read batches, covariates and patients from the sample sheet, and find the columns that look like them."""

import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata.layers import sheet_of
from ..core.prepare.adjustment import Design
from ..core.runtime.naming import some
from ._columns import as_groups, column, names, words_of

NO_BATCH = "(not given)"
LEAST_BATCH = 3
"""Centring a pair leaves two mirror images, which look like two groups."""
MOST_REPLICATES = 50
"""With more samples for each donor, the samples are cells, and the column is not taken for replicates unasked."""
FEW_WORDS = 5
"""A column with no more values than this holds IDs only if they have digits. "Living" and "deceased" are no donors."""
_PERSON = "patient|donor|subject|individual|participant"
_PATIENT_WORDS = re.compile(
    rf"^({_PERSON})$|\b({_PERSON}|case|pt|pat) ?(id|identifier|barcode|no|number|name|code)$"
)
_NO_ID = re.compile(
    r"\W*(na|n/a|nan|none|null|unknown|unk|missing|not (available|reported|applicable))?\W*", re.I
)


def describe_nuisances(
    adata: AnnData,
    rows: NDArray[np.intp],
    batch: str | Iterable[str] | None,
    covariates: str | Iterable[str] | None,
) -> dict[str, Any] | None:
    """The terms of the design as they are stored: each one's `column` and `level`, and the `mean` and `sd` to apply."""
    if both := [name for name in names(batch) if name in names(covariates)]:
        raise ValueError(f"{both[0]!r} is named both as a batch and as a covariate. Choose one.")
    terms = []
    for name in names(batch):
        sizes = _batches(adata, name).iloc[rows].value_counts(sort=False)
        if len(sizes) < 2 and NO_BATCH in sizes:
            raise ValueError(f"batch={name!r} is missing for every sample.")
        if sizes[sizes >= LEAST_BATCH].sum() < len(rows) / 2:
            raise ValueError(
                f"batch={name!r} puts most samples in batches of under {LEAST_BATCH}, whose effects cannot be told "
                "from the samples themselves. If it pairs samples of one patient, name it as replicates."
            )
        # The effect of a batch of one sample cannot be told from that sample.
        terms += [(name, level, size / len(rows), 1.0) for level, size in sizes.items() if size > 1]
    for name in names(covariates):
        values = _numbers(adata, name).iloc[rows]
        if not values.std() > 0:
            raise ValueError(f"covariates={name!r} does not vary among the samples, so it cannot be removed.")
        terms.append((name, "", values.mean(), values.std()))
    if not terms:
        return None
    columns, levels, means, sds = zip(*terms, strict=True)
    return {
        "column": np.array(columns, object),
        "level": np.array(levels, object),
        "mean": np.array(means),
        "sd": np.array(sds),
    }


def design_of(adata: AnnData, terms: Mapping[str, Any] | None, *, warn: bool = False) -> Design | None:
    """The design of all samples. A covariate or batch that the cohort did not have is taken to be its average."""
    if terms is None:
        return None
    table, n = pd.DataFrame(dict(terms)), adata.n_obs
    of_batches = pd.Index(table.loc[table["level"] != "", "column"].unique())
    matrix = np.zeros((n, len(table)))
    batches, is_missing = np.zeros((n, len(of_batches)), np.intp), np.zeros((n, len(of_batches)), bool)
    for name, part in table.groupby("column", sort=False):
        if name not in adata.obs:
            is_known = has_term = np.zeros(n, bool)
            values = np.zeros((n, 1))
        elif name in of_batches:
            levels, number = _batches(adata, name).to_numpy(object), of_batches.get_loc(name)
            values = levels[:, None] == part["level"].to_numpy(object)
            has_term, is_missing[:, number] = values.any(axis=1), levels == NO_BATCH
            batches[:, number] = np.where(has_term, values.argmax(axis=1), len(part))
            is_known = has_term | is_missing[:, number]
        else:
            values = _numbers(adata, name).to_numpy()[:, None]
            is_known = has_term = ~np.isnan(values[:, 0])
        standardised = (values - part["mean"].to_numpy()) / part["sd"].to_numpy()
        matrix[:, part.index] = np.where(has_term[:, None], standardised, 0)
        if warn and not is_known.all():
            warnings.warn(
                f"The effect of {name!r} was removed from the reference, but is not known for "
                f"{some(adata.obs_names[~is_known])}. They are taken to be average in it.",
                stacklevel=5,
            )
    return Design(
        matrix, batches, of_batches.get_indexer(table["column"]), table["mean"].to_numpy(), is_missing
    )


def replicate_column(adata: AnnData, replicates: str | Literal[False] | None) -> str | None:
    """The column that was named; or, for None, the first that is named like a patient's ID and has repeats."""
    if replicates is not None and not replicates:
        return None
    if replicates is not None:
        return str(column(adata, replicates, "replicates").name)
    for name in sheet_of(adata).columns:
        if _PATIENT_WORDS.search(words_of(str(name))):
            sizes = _patients(adata, name).value_counts()
            are_ids = len(sizes) > FEW_WORDS or (len(sizes) > 2 and sizes.index.str.contains(r"\d").all())
            if are_ids and sizes.max() > 1 and sizes.mean() <= MOST_REPLICATES:
                return name
    return None


def patient_numbers(adata: AnnData, name: str | None) -> NDArray[np.intp]:
    """A number for each sample, which replicates share. A sample without an ID is a patient of its own."""
    own = np.arange(adata.n_obs)
    if name is None:
        return own
    codes = _patients(adata, name).cat.codes.to_numpy().astype(np.intp)
    return np.where(codes >= 0, codes, codes.max() + 1 + own)


def _patients(adata: AnnData, name: str) -> pd.Series:
    ids = as_groups(column(adata, name, "replicates"))
    return ids.cat.remove_categories([text for text in ids.cat.categories if _NO_ID.fullmatch(text)])


def _batches(adata: AnnData, name: str) -> pd.Series:
    return as_groups(column(adata, name, "batch")).astype(object).fillna(NO_BATCH)


def _numbers(adata: AnnData, name: str) -> pd.Series:
    values = column(adata, name, "covariates")
    numbers = pd.to_numeric(values.astype(object), errors="coerce").astype(float)
    if len(wrong := values[values.notna() & ~np.isfinite(numbers)]):
        raise ValueError(
            f"covariates={name!r} must hold numbers, but has {some(wrong.unique(), 3)}. Name a category as a batch."
        )
    return numbers
