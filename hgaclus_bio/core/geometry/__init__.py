"""What is clustered: rows under a metric (`Points`), or a precomputed matrix (`Distances`).

`Points` joins a `Source`, which reads stored values, to a `Space`, which turns them into coordinates. A pass over
the rows is cut into parts, one for each task of a thread or a Dask worker, and a part is read in blocks, which are
small enough to be made dense.
"""

from .points import Points
from .precomputed import Distances
from .space import METRICS

Geometry = Points | Distances

__all__ = ["METRICS", "Distances", "Geometry", "Points"]
