"""Find the supposed samples that annotate the genes, such as a column of gene lengths beside the counts."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._cells import words
from .._profiles import HOW_TO_PICK_COLUMNS, SAMPLES_CHECKED, TypicalSample, refuse_two_quantities
from .names import has_summary_word, hints_at_annotation
from .shared import GENES_CHECKED, HOW_TO_LIST_ANNOTATIONS, runs_at_ends

_MIN_SAMPLES = 3
"""Fewer are not examined. It takes one more to refuse a file for a sample's values alone."""


def annotations_among_samples(adata: AnnData, is_gene: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the annotations in ``obs_names``, judging by the genes in `is_gene`. A doubtful case is an error."""
    names = list(adata.obs_names)
    is_annotation = np.zeros(len(names), bool)
    if len(names) < _MIN_SAMPLES:
        return is_annotation
    genes = np.flatnonzero(is_gene)[:: 1 + adata.n_vars // GENES_CHECKED]
    are_numbered = sum(map(_has_digit, names)) >= len(names) / 2
    is_suspect = _unusually_named(names, are_numbered)
    trusted = np.flatnonzero(~is_suspect) if (~is_suspect).sum() >= 2 else np.arange(len(names))
    typical = TypicalSample(adata.X[np.ix_(trusted[:: 1 + len(trusted) // SAMPLES_CHECKED], genes)])
    has_unusual_values = runs_at_ends(
        range(len(names)), lambda at: bool(is_suspect[at]) and typical.differs_from(adata.X[at, genes])
    )
    for at in np.flatnonzero(is_suspect):
        name, values = names[at], adata.X[at, genes]
        if has_unusual_values[at] and hints_at_annotation(name):
            is_annotation[at] = True
            continue
        doubtful_by_values = (
            has_unusual_values[at] and len(names) > _MIN_SAMPLES and not typical.is_stronger_than(values)
        )
        doubtful_by_name = are_numbered and hints_at_annotation(name) and not _has_digit(name)
        if doubtful_by_values or (doubtful_by_name and typical.is_unrelated_to(values)):
            raise ValueError(
                f"{name!r} is unlike the other samples, and may be an annotation of the genes. "
                f"{HOW_TO_LIST_ANNOTATIONS}"
            )
    _refuse_samples_among_annotations(adata.var, genes, typical)
    refuse_two_quantities(adata.X[np.ix_(~is_annotation, genes)], adata.obs_names[~is_annotation])
    return is_annotation


def _unusually_named(names: list[str], are_numbered: bool) -> NDArray[np.bool_]:
    """Mark the names at either end that do not fit a numbered series, or alone have a word such as "length"."""
    name_counts = Counter(names)
    word_counts = Counter(word for name in names for word in set(words(name)))

    def is_unusual(name: str) -> bool:
        has_own_hint = any(word_counts[word] == 1 and hints_at_annotation(word) for word in words(name))
        fits_series = are_numbered and _has_digit(name)
        return name_counts[name] == 1 and (has_own_hint or not fits_series)

    return runs_at_ends(names, is_unusual)


def _refuse_samples_among_annotations(
    var: pd.DataFrame, genes: NDArray[np.intp], typical: TypicalSample
) -> None:
    """The opposite mistake: a sample called "stage", say, was set aside for its name. A mean does look like one."""
    for name, values in var.select_dtypes("number").items():
        was_set_aside_by_name = hints_at_annotation(str(name)) and not has_summary_word(str(name))
        if was_set_aside_by_name and typical.resembles(values.to_numpy(float)[genes]):
            raise ValueError(
                f"the column {name!r} is named like an annotation, but has values like a sample's. "
                f"{HOW_TO_PICK_COLUMNS}"
            )


def _has_digit(name: str) -> bool:
    return bool(re.search(r"\d", name))
