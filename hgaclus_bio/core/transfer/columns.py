"""Operations on the columns of a samples x genes matrix: collapse repeated genes, fill gaps, detect centring."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..prepare.genes import gene_moments
from ..runtime.arrays import Floats

COPY_TOLERANCE = 1e-4
"""Columns are copies if, in every sample, each is within this share of its value from their mean."""
CENTRED_TOLERANCE = 0.01
"""A gene was centred on its cohort if its mean or median is within this many standard deviations of zero."""
CENTRED_SHARE = 0.9
"""A cohort was centred if more than this share of its genes were."""


def collapse_genes(values: Floats, gene_numbers: NDArray[np.intp], scale: str) -> Floats:
    """One column for each gene. Repeated genes are added if the `scale` is counts, and otherwise averaged.

    `gene_numbers` says which gene each column measures; a column with -1 is dropped.
    """
    columns = np.flatnonzero(gene_numbers >= 0)
    genes, n_genes = gene_numbers[columns], gene_numbers.max(initial=-1) + 1
    if len(columns) == n_genes:
        return values[:, columns[np.argsort(genes)]]

    ones = np.ones(len(columns), values.dtype)
    column_to_gene = sparse.csr_array((ones, (columns, genes)), (len(gene_numbers), n_genes))
    n_measured = (~np.isnan(values)).astype(values.dtype) @ column_to_gene
    with np.errstate(invalid="ignore"):
        means = np.nan_to_num(values) @ column_to_gene / n_measured
    if scale != "counts":
        return means

    # Columns that agree in every sample are copies, as a join with an annotation leaves, and count once.
    differs = (np.abs(values[:, columns] - means[:, genes]) > COPY_TOLERANCE * values[:, columns]).any(axis=0)
    are_copies = np.bincount(genes, differs) == 0
    n_added = np.where(are_copies, 1, np.bincount(genes))
    return means * n_added.astype(means.dtype)


def mean_imputed(values: Floats) -> Floats:
    """The values with each gene's mean where one is missing, and 0 for a gene without any."""
    means, _ = gene_moments(values)
    return np.where(np.isnan(values), np.nan_to_num(means), values)


def is_centred(values: Floats) -> bool:
    """Whether the genes were centred on this very cohort, which hides a different mix of classes."""
    has_negative_values = np.nanmin(values) < 0
    if not has_negative_values:
        return False
    values = mean_imputed(values)
    from_zero = np.minimum(np.abs(values.mean(axis=0)), np.abs(np.median(values, axis=0)))
    return bool((from_zero <= CENTRED_TOLERANCE * values.std(axis=0)).mean() > CENTRED_SHARE)
