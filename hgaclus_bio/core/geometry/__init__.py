"""What is clustered: rows under a metric (`Points`), or a precomputed matrix (`Distances`)."""

from .points import Points
from .precomputed import Distances
from .space import METRICS

Geometry = Points | Distances

__all__ = ["METRICS", "Distances", "Geometry", "Points"]
