"""The way in and out for the methods that work with cluster means: k-means, KGACLUS and COWCLUS."""

from typing import Any

import numpy as np

from ..geometry import Points
from ..geometry.scores import Dispersion, Labels, central_rows
from ..runtime.arrays import Floats
from ..search.clustering import Clustering, too_few_distinct
from ..search.genetic.population import Doubles
from ..search.genetic.settings import Options, Settings


def standard_rows(points: Points, k: int) -> tuple[Floats, float]:
    """Return the rows dense, centred and scaled into (-1, 1), and the length of that unit."""
    if points.space.manhattan:
        raise ValueError("Cluster means do not suit metric='manhattan'. Use `tl.pam`, or another metric.")
    rows = points.coordinates()
    rows = rows - rows.mean(axis=0)
    seen = set()
    for row in rows:
        seen.add((row + 0.0).tobytes())
        if len(seen) == k:
            break
    else:
        raise too_few_distinct(k, len(seen))
    unit = 2.0 ** int(np.frexp(max(rows.max(), -rows.min()))[1])
    rows /= unit
    return rows, unit


def around_means(
    labels: Labels, spread: Dispersion, score: float, history: Doubles, settings: dict[str, Any]
) -> Clustering:
    """A result whose medoids are the members nearest to each cluster's mean."""
    medoids, details = central_rows(labels, spread.squares), {"settings": settings}
    return Clustering(labels, medoids, score, history, spread.centres, spread.squares, details).by_size()


def taken_settings(settings: Settings) -> dict[str, Any]:
    """The settings that a genetic rival reads: all but the flavor and the temperature."""
    return {name: getattr(settings, name) for name in Options._fields[1:-1]}
