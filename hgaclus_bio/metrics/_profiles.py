"""Homogeneity and separation (Sharan and Shamir 2000): how alike profiles are within and between clusters."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._anndata import labelled
from ..core.geometry import Points
from ..core.geometry.scores import Labels
from ..core.geometry.space import Space
from ..core.geometry.sums import add_rows
from ..core.runtime.arrays import Floats
from ..core.runtime.threads import spans

_STRIP_CLUSTERS = 256
"""Clusters whose correlations with all others are held at once."""


class Homogeneity(NamedTuple):
    mean: float
    minimum: float


class Separation(NamedTuple):
    mean: float
    maximum: float


def homogeneity(data: Any, labels: str | ArrayLike = "hgaclus", **options: Any) -> Homogeneity:
    """Pearson's correlation of each row with the mean of its cluster. Higher is better.

    It is taken on the values as they are stored, whatever the metric of the clustering. A flat profile
    correlates with nothing, and counts 0. scikit-learn's ``homogeneity_score`` is unrelated. The parameters are
    those of `vrc`.

    Returns
    -------
    The `mean` and the `minimum` over the rows.

    Examples
    --------
    >>> round(homogeneity([[1, 2, 3], [2, 4, 6], [3, 2, 1]], list("aab")).mean, 6)
    1.0
    """
    points, codes, means = _mean_profiles(data, labels, options)
    by_block = [
        np.einsum("ij,ij->i", _directions(block), means[codes[span]])
        for span, block in points.blocks(np.float64)
    ]
    correlations = np.concatenate(by_block).clip(-1, 1)
    return Homogeneity(float(correlations.mean()), float(correlations.min()))


def separation(data: Any, labels: str | ArrayLike = "hgaclus", **options: Any) -> Separation:
    """Pearson's correlation between the means of two clusters. Lower is better.

    Values, flat profiles and parameters are as in `homogeneity`.

    Returns
    -------
    The `mean` over pairs of clusters, weighted by the product of their sizes, and the `maximum`.

    Examples
    --------
    >>> round(separation([[1, 2, 3], [2, 4, 6], [3, 2, 1]], list("aab")).mean, 6)
    -1.0
    """
    _, codes, means = _mean_profiles(data, labels, options)
    if len(means) < 2:
        raise ValueError("Separation needs at least 2 clusters, and the labels make 1.")
    sizes, total, largest = np.bincount(codes).astype(float), 0.0, -1.0
    for span in spans(len(means) - 1, _STRIP_CLUSTERS):
        correlations = (means[span] @ means.T).clip(-1, 1)
        above_diagonal = np.arange(len(means)) > np.arange(span.start, span.stop)[:, None]
        total += sizes[span] @ (correlations * above_diagonal) @ sizes
        largest = max(largest, correlations[above_diagonal].max())
    total_weight = (sizes.sum() ** 2 - sizes @ sizes) / 2
    return Separation(float(total / total_weight), float(largest))


def _mean_profiles(
    data: Any, labels: str | ArrayLike, options: dict[str, Any]
) -> tuple[Points, Labels, Floats]:
    """The stored rows, their labels, and the direction of each cluster's mean."""
    geometry, codes = labelled(data, labels, options)
    if not isinstance(geometry, Points):
        raise ValueError(
            "Homogeneity and separation correlate profiles, so they cannot use a distance matrix."
        )
    points = replace(geometry, source=geometry.stored, space=Space("euclidean"))
    sums = np.zeros((codes.max() + 1, points.d))
    for span, block in points.blocks(np.float64):
        add_rows(block, codes[span], np.ones(len(block)), sums)
    return points, codes, _directions(sums)


def _directions(rows: Floats) -> Floats:
    """Centred rows of length 1, whose dot products are correlations; a flat row is zero."""
    return np.nan_to_num(Space("correlation", check=False).coordinates(rows, np.float64), copy=False)
