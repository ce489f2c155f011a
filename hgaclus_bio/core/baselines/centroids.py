"""Input and output shared by the methods that work with cluster means: k-means, KGACLUS and COWCLUS."""

from typing import Any

from ..geometry import Points
from ..geometry.scores import Dispersion, Labels, central_rows
from ..geometry.space import power_of_two_above
from ..runtime.arrays import Floats
from ..search.clustering import Clustering, too_few_distinct
from ..search.genetic.population import Doubles
from ..search.genetic.settings import NUMERIC_OPTIONS, Settings


def standard_rows(points: Points, k: int) -> tuple[Floats, float]:
    """Return the rows dense, centred and scaled into (-1, 1), and the unit that they were divided by."""
    if points.space.manhattan:
        raise ValueError("Cluster means do not suit metric='manhattan'. Use `tl.pam`, or another metric.")
    rows = points.coordinates()
    rows = rows - rows.mean(axis=0)
    _require_distinct(rows, k)
    unit = power_of_two_above(max(rows.max(), -rows.min()))
    rows /= unit
    return rows, unit


def _require_distinct(rows: Floats, k: int) -> None:
    seen = set()
    for row in rows:
        seen.add((row + 0.0).tobytes())  # Adding 0 turns -0.0 into 0.0.
        if len(seen) == k:
            return
    raise too_few_distinct(k, len(seen))


def around_means(
    labels: Labels, dispersion: Dispersion, score: float, history: Doubles, settings: dict[str, Any]
) -> Clustering:
    """A result whose medoids are the members nearest to each cluster's mean."""
    medoids, details = central_rows(labels, dispersion.squares), {"settings": settings}
    return Clustering(
        labels, medoids, score, history, dispersion.centres, dispersion.squares, details
    ).by_size()


def used_settings(settings: Settings) -> dict[str, Any]:
    """The settings that KGACLUS and COWCLUS read. They have no temperature."""
    return {name: getattr(settings, name) for name in NUMERIC_OPTIONS if name != "initial_temperature"}
