"""Principal components, and the way between distances and inner products."""

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.threads import spans

NEGLIGIBLE_VARIANCE = 1e-6
"""A component with less than this share of the first one's variance is rounding error in float32."""
_CACHED_VALUES = 2**15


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
    centred /= np.sqrt(centred.var(axis=0).sum()) or 1
    gram, squared = centred @ centred.T, np.empty((len(points), len(points)), np.float32)
    lengths = gram.diagonal()
    for rows in spans(len(points), max(1, _CACHED_VALUES // len(points))):
        block = lengths[rows, None] + lengths
        block -= 2 * gram[rows]
        block[block < NEGLIGIBLE_VARIANCE**2] = 0
        squared[rows] = block
    return squared


def leading_eigenvectors(gram: Floats, count: int) -> tuple[Floats, Floats]:
    """Up to `count` eigenvalues that are not negligible, largest first, and their eigenvectors as columns."""
    from scipy.linalg import eigh

    n = len(gram)
    values, vectors = eigh(gram, subset_by_index=(max(0, n - count), n - 1), check_finite=False)
    real = values > max(NEGLIGIBLE_VARIANCE * values[-1], 0)
    return values[real][::-1], vectors[:, real][:, ::-1]


def principal_axes(centred: Floats, count: int) -> Floats:
    """Columns x components: up to `count` orthonormal axes along which the rows vary most."""
    points = (centred / (max(centred.max(), -centred.min()) or 1)).astype(np.float32)
    if len(points) >= points.shape[1]:
        axes = leading_eigenvectors(points.T @ points, count)[1]
    else:
        axes = points.T @ leading_eigenvectors(points @ points.T, min(count, len(points) - 1 or 1))[1]
    return np.linalg.qr(axes.astype(float)).Q


def classical_scaling(squared: Floats) -> Floats:
    """Points whose distances are as close to these as Euclidean ones can be (Torgerson's scaling)."""
    variances, vectors = leading_eigenvectors(gram_of(squared), len(squared))
    return vectors * np.sqrt(variances) if len(variances) else np.zeros((len(squared), 1))
