"""What every clustering method returns."""

from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats


@dataclass(frozen=True)
class Clustering:
    """Labels from 0 to k - 1, and for each cluster the row that represents it.

    `centres`, in the metric's coordinates, are what new rows are compared with. `history` is the best score by
    generation or iteration. `details` holds what else the method has to record.
    """

    labels: NDArray[np.int32]
    medoids: NDArray[np.integer]
    score: float
    history: NDArray[np.float64]
    centres: Floats | None = None
    distances: Floats | None = None
    """Each row's distance to its centre, as the kernels measure it: squared unless the metric is Manhattan."""
    details: dict[str, Any] = field(default_factory=dict)

    def by_size(self) -> Clustering:
        """Renumber the clusters, largest first; equal sizes go by their medoids' rows."""
        order = np.lexsort((self.medoids, -np.bincount(self.labels, minlength=len(self.medoids))))
        return replace(
            self,
            labels=np.argsort(order).astype(np.int32).take(self.labels),
            medoids=self.medoids[order],
            centres=None if self.centres is None else self.centres[order],
        )


def check_n_clusters(k: object, n: int) -> int:
    if not isinstance(k, Integral) or isinstance(k, bool) or not 1 <= int(k) <= n:
        raise ValueError(f"n_clusters must be an integer from 1 to the number of samples, {n:,}, not {k!r}.")
    return int(k)


def check_distinct(matrix: Floats, k: int) -> None:
    """Refuse more clusters than a square matrix of distances has distinct rows."""
    # Farthest-first traversal: each step finds a row unlike all those before it, or shows that there is none.
    n = len(matrix)
    gaps = matrix[0, :n]
    for n_distinct in range(1, k):
        farthest = gaps.argmax()
        if not gaps[farthest] > 0:
            raise too_few_distinct(k, n_distinct)
        gaps = np.minimum(gaps, matrix[farthest, :n])


def too_few_distinct(k: int, distinct: int) -> ValueError:
    rows = "row" if distinct == 1 else "rows"
    return ValueError(f"n_clusters={k} is too many: the matrix has only {distinct} distinct {rows}.")
