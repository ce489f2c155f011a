"""From what a search found to a finished clustering, scored exactly on all rows."""

import numpy as np

from ..geometry import Geometry, Points
from ..geometry.scores import central_rows, dispersion, silhouettes
from .clustering import Clustering
from .problem import Solution

_NO_HISTORY = np.empty(0)


def score_solution(geometry: Geometry, objective: str, solution: Solution) -> Clustering:
    """Without labels, each row joins its nearest medoid, and medoids are what new rows are compared with.
    With labels, that is the centroids, where the metric has them."""
    labels, medoids, centres = solution
    points = geometry if isinstance(geometry, Points) else None
    spread = raw = None
    if labels is None:
        assert medoids is not None
        labels, distances = geometry.nearest_rows(medoids)
        labels[medoids] = np.arange(len(medoids))
        if points:
            centres, raw = points.coordinates(medoids), points.space.raw(distances)
    elif points and points.space.manhattan:
        assert medoids is not None
        centres = points.coordinates(medoids)
        raw = points.nearest(centres)[1]
    elif points or medoids is None:
        spread = dispersion(geometry, labels, centres)
        centres, raw = spread.centres, spread.squares
        medoids = central_rows(labels, raw) if medoids is None else medoids

    estimated = False
    if objective == "vrc":
        score = (spread or dispersion(geometry, labels)).vrc
    elif objective == "silhouette":
        _, _, score, estimated = silhouettes(geometry, labels)
    else:
        score = float(distances.sum() if objective == "distance" else distances.max())
    assert medoids is not None
    return Clustering(labels, medoids, score, _NO_HISTORY, centres, raw, {"score_estimated": estimated})
