"""Principal components, and conversions between squared distances and inner products."""

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.threads import spans

NEGLIGIBLE_VARIANCE = 1e-6
"""A component with less than this share of the first one's variance is rounding error in float32."""
_LANCZOS_ROWS, _LANCZOS_TOLERANCE = 900, 1e-5
"""From this size, Lanczos iterations find a few eigenvectors faster than a full reduction of the matrix."""
_CACHED_VALUES = 2**15
"""Entries of the float64 blocks in which `squared_distances` works, so that they stay in the cache."""


def gram_of(squared: Floats) -> Floats:
    """The inner products of centred points with these squared distances."""
    means = squared.mean(axis=0, dtype=float)
    return (means[:, None] + means - means.mean() - squared) / 2


def squared_of(gram: Floats) -> Floats:
    """The squared distances of points with these inner products."""
    return np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0)


def squared_distances(points: Floats) -> Floats:
    """The squared distances among `points` as the search takes them: float32, in units of the points' variance."""
    centred = points - points.mean(axis=0)
    variance = np.einsum("ij,ij->i", centred, centred).mean()
    centred /= np.sqrt(variance) or 1  # Identical points have none.
    gram, squared = centred @ centred.T, np.empty((len(points), len(points)), np.float32)
    squared_lengths = gram.diagonal()
    for rows in spans(len(points), max(1, _CACHED_VALUES // len(points))):
        block = squared_lengths[rows, None] + squared_lengths
        block -= 2 * gram[rows]
        # Identical points must be exactly 0 apart, which rounding in the inner products would spoil.
        block[block < NEGLIGIBLE_VARIANCE**2] = 0
        squared[rows] = block
    return squared


def leading_eigenvectors(gram: Floats, count: int) -> tuple[Floats, Floats]:
    """Up to `count` eigenvalues that are not negligible, largest first, and their eigenvectors as columns."""
    from scipy.linalg import eigh
    from scipy.sparse.linalg import eigsh

    n = len(gram)
    if n >= max(_LANCZOS_ROWS, 10 * count):
        # The tolerance is relative to each eigenvalue, so they are all raised away from 0.
        raised, lift = gram.copy(), gram.diagonal().mean() or 1
        raised[np.diag_indices(n)] += lift
        start = np.random.default_rng(0).normal(size=n).astype(gram.dtype)
        values, vectors = eigsh(raised, count, which="LA", v0=start, tol=_LANCZOS_TOLERANCE)
        values -= lift
    else:
        values, vectors = eigh(gram, subset_by_index=(max(0, n - count), n - 1), check_finite=False)
    kept = values > max(NEGLIGIBLE_VARIANCE * values[-1], 0)
    return values[kept][::-1], vectors[:, kept][:, ::-1]


def principal_axes(centred: Floats, count: int) -> Floats:
    """Columns x components: up to `count` orthonormal axes along which the rows vary most."""
    largest = max(centred.max(), -centred.min())
    points = (centred / (largest or 1)).astype(np.float32, copy=False)
    n, d = points.shape
    # Decompose the smaller of the two matrices of inner products.
    if n >= d:
        _, axes = leading_eigenvectors(points.T @ points, count)
    else:
        max_rank = max(n - 1, 1)
        _, row_weights = leading_eigenvectors(points @ points.T, min(count, max_rank))
        axes = points.T @ row_weights
    return _orthonormal(axes.astype(float))


def _orthonormal(axes: Floats) -> Floats:
    """Of columns that are orthogonal but for rounding. Then a Cholesky factor is as exact as QR, and far faster."""
    axes /= np.linalg.norm(axes, axis=0)
    return axes @ np.linalg.inv(np.linalg.cholesky(axes.T @ axes)).T


def classical_scaling(squared: Floats) -> Floats:
    """Points whose distances are as close to these as Euclidean ones can be (Torgerson's scaling)."""
    variances, vectors = leading_eigenvectors(gram_of(squared), len(squared))
    return vectors * np.sqrt(variances) if len(variances) else np.zeros((len(squared), 1))
