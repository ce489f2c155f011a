"""Fill in missing values."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..runtime.arrays import Floats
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
    for rows in np.array_split(incomplete, -(-len(incomplete) * n // _TILE_VALUES)):
        sums = norms[rows, None] - (gaps @ squares[:, rows]).T + (norms - gaps[rows] @ squares)
        sums -= 2 * (centred[rows] @ centred.T)
        shared = n_known[rows, None] - (gaps @ known[rows].T.astype(float)).T
        for row, distances in zip(
            rows, np.where(shared > 0, sums / np.maximum(shared, 1), np.inf), strict=True
        ):
            columns = np.flatnonzero(~known[row])
            # The first few neighbours nearly always have enough values.
            for reach in (min(3 * k, n), n):
                near = np.argpartition(distances, reach - 1)[:reach]
                near = near[np.argsort(distances[near])]
                donors = known[near[:, None], columns] & np.isfinite(distances[near, None])
                donors &= donors.cumsum(axis=0) <= k
                if (counts := donors.sum(axis=0)).min() == k:
                    break
            means[row, columns] = (centred[near[:, None], columns] * donors).sum(axis=0) / np.maximum(
                counts, 1
            )
    return means
