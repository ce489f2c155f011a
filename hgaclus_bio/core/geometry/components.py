"""Principal components from distances alone."""

import numpy as np

from .distances import Floats


def gram_of(squared: Floats) -> Floats:
    """The inner products of centred points with these squared distances."""
    means = squared.mean(axis=0, dtype=float)
    return (means[:, None] + means - means.mean() - squared) / 2


def squared_of(gram: Floats) -> Floats:
    """The squared distances of points with these inner products."""
    return np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0)


def leading_components(gram: Floats, count: int) -> tuple[Floats, Floats]:
    """Centre a Gram matrix, and return up to `count` eigenvalues, largest first, with their unit-length scores."""
    from scipy.sparse.linalg import eigsh

    means = gram.mean(axis=0)
    gram = gram - means - (means - means.mean())[:, None]
    if len(gram) > 30 * count and gram.any():
        start = np.random.default_rng(0).normal(size=len(gram))
        variances, scores = eigsh(gram, count, which="LA", v0=start, tol=1e-6)
    else:
        variances, scores = np.linalg.eigh(gram)
    return variances[::-1][:count], scores[:, ::-1][:, :count]
