"""Fill in missing values."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..runtime.arrays import Floats
from ..runtime.threads import spans
from .genes import gene_moments

N_NEIGHBOURS = 10
_TILE_VALUES = 2**20
_FEW_GAPS = 0.05
"""Below this share of missing values, sparse products beat dense ones."""


def fill_missing(values: Floats, method: str, n_neighbours: int = N_NEIGHBOURS) -> None:
    """Replace, in place, what is not finite by its mean over the nearest rows ("knn") or all rows ("mean")."""
    if not (missing := ~np.isfinite(values)).any():
        return
    mean, _ = gene_moments(values)
    estimates = np.broadcast_to(mean, values.shape)
    if method == "knn":
        estimates = mean + _neighbour_means(np.where(missing, 0, values - mean), ~missing, n_neighbours)
    values[missing] = estimates[missing]


def _neighbour_means(centred: NDArray[np.float64], known: NDArray[np.bool_], k: int) -> NDArray[np.float64]:
    """For each unknown value, which is 0 in `centred`, its mean over the `k` nearest rows that have it.

    This is scikit-learn's ``KNNImputer``, which loops over the columns and takes seconds on an array's genes.
    """
    n, means = len(centred), np.zeros_like(centred)
    # Sums over the genes that two rows share are sums over all genes, less those over the gaps.
    gaps = sparse.csr_array(~known, dtype=float) if known.mean() > 1 - _FEW_GAPS else (~known).astype(float)
    squares = np.square(centred.T, order="C")
    norms, n_known = squares.sum(axis=0), known.sum(axis=1)
    incomplete = np.flatnonzero(~known.all(axis=1))
    for span in spans(len(incomplete), max(1, _TILE_VALUES // n)):
        rows = incomplete[span]
        sums = norms[rows, None] - (gaps @ squares[:, rows]).T + (norms - gaps[rows] @ squares)
        sums -= 2 * (centred[rows] @ centred.T)
        n_shared = n_known[rows, None] - (gaps @ known[rows].T.astype(float)).T
        distances = np.where(n_shared > 0, sums / np.maximum(n_shared, 1), np.inf)
        for row, to_others in zip(rows, distances, strict=True):
            columns = np.flatnonzero(~known[row])
            means[row, columns] = _donor_means(centred, known, columns, to_others, k)
    return means


def _donor_means(
    centred: Floats, known: NDArray[np.bool_], columns: NDArray[np.intp], distances: Floats, k: int
) -> Floats:
    """For each of the `columns`, the mean of the `k` rows at the least `distances` that have a value in it."""
    # The first few neighbours nearly always have enough values, which saves sorting all.
    for n_nearest in (min(3 * k, len(centred)), len(centred)):
        near = np.argpartition(distances, n_nearest - 1)[:n_nearest]
        near = near[np.argsort(distances[near])]
        donors = known[near[:, None], columns] & np.isfinite(distances[near, None])
        donors &= donors.cumsum(axis=0) <= k
        if (n_donors := donors.sum(axis=0)).min() == k:
            break
    return (centred[near[:, None], columns] * donors).sum(axis=0) / np.maximum(n_donors, 1)
