"""From what a search found to a finished clustering, scored exactly on all rows."""

import numpy as np

from ..geometry import Geometry, Points
from ..geometry.scores import central_rows, dispersion, silhouettes
from .clustering import Clustering
from .problem import Solution

_NO_HISTORY = np.empty(0)


def score_solution(geometry: Geometry, objective: str, solution: Solution) -> Clustering:
    """Fill in the labels, medoids and centres that `solution` lacks, and compute the objective's value.

    The centres are what new rows are compared with. They are the medoids if the solution has no labels or the metric
    is Manhattan, and otherwise the centroids. A precomputed matrix has none.
    """
    labels, medoids, centres = solution
    points = geometry if isinstance(geometry, Points) else None
    sums_of_squares = to_centre = None
    if labels is None:
        assert medoids is not None
        labels, distances = geometry.nearest_rows(medoids)
        labels[medoids] = np.arange(len(medoids))
        if points:
            centres, to_centre = points.coordinates(medoids), points.space.raw(distances)
    elif points and points.space.manhattan:
        assert medoids is not None
        centres = points.coordinates(medoids)
        to_centre = points.nearest(centres)[1]
    elif points or medoids is None:
        sums_of_squares = dispersion(geometry, labels, centres)
        centres, to_centre = sums_of_squares.centres, sums_of_squares.squares
        medoids = central_rows(labels, to_centre) if medoids is None else medoids

    estimated = False
    if objective == "vrc":
        score = (sums_of_squares or dispersion(geometry, labels)).vrc
    elif objective == "silhouette":
        result = silhouettes(geometry, labels)
        score, estimated = result.average, result.estimated
    else:
        score = float(distances.sum() if objective == "distance" else distances.max())
    assert medoids is not None
    return Clustering(labels, medoids, score, _NO_HISTORY, centres, to_centre, {"score_estimated": estimated})
