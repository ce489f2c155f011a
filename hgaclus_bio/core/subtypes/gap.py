"""The gap statistic (Tibshirani, Walther and Hastie 2001), with its reference box on the principal axes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.components import NEGLIGIBLE_VARIANCE, gram_of, squared_of
from ..geometry.scores import Labels
from ..runtime.arrays import Floats
from ..runtime.random import new_streams
from ..search.subsets import search_subsets
from .resampling import Pool, short_search

REFERENCES = 20
GAP_ROWS = 200


class Reference(NamedTuple):
    """The log of the within-cluster sum of squares that structureless points in the box of some `rows` have."""

    rows: NDArray[np.int32]
    log_within: dict[int, Floats]
    """For each k, in each of the `REFERENCES`; NaN if the rows are all alike."""

    @classmethod
    def of(cls, pool: Pool, counts: Sequence[int], rng: np.random.Generator) -> Reference:
        """On at most `GAP_ROWS` rows."""
        rows = np.sort(pool.draw(1, GAP_ROWS, rng)[0])
        variances, scores = np.linalg.eigh(gram_of(pool.squared[np.ix_(rows, rows)].astype(float)))
        real = variances > NEGLIGIBLE_VARIANCE * variances.max()
        sides = np.ptp(scores[:, real], axis=0) * np.sqrt(variances[real])

        n, log_within = len(rows), {k: np.full(REFERENCES, np.nan) for k in counts}
        everyone = np.arange(n, dtype=np.int32)
        for reference in range(REFERENCES if real.any() else 0):
            points = (rng.random((n, len(sides))) - 0.5) * sides
            box = squared_of(points @ points.T).astype(np.float32)
            for k in counts:
                labels = everyone % k
                if 1 < k < n:
                    stream = new_streams(rng, 1)
                    (labels,), _ = search_subsets(box, everyone[None], k, stream, short_search(k))
                log_within[k][reference] = _log_within(box, labels)
        return cls(rows, log_within)

    def gap(self, pool: Pool, k: int, labels: Labels) -> tuple[float, float]:
        """The gap of a partition of the pool, and its standard error."""
        observed = _log_within(pool.squared[np.ix_(self.rows, self.rows)].astype(float), labels[self.rows])
        expected = self.log_within[k]
        return float(expected.mean()) - observed, expected.std() * np.sqrt(1 + 1 / REFERENCES)


def _log_within(squared: Floats, labels: Labels) -> float:
    members = (labels == np.unique(labels)[:, None]).astype(squared.dtype)
    within = (((members @ squared) * members).sum(axis=1) / (2 * members.sum(axis=1))).sum()
    return float(np.log(within)) if within > 0 else np.nan
