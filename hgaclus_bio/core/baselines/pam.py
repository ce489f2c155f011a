"""Partitioning Around Medoids (Kaufman and Rousseeuw 1990): greedy BUILD, then the best SWAP until none pays.

The moves are the classic ones. They are priced from a table of every possible move, and after each move only
the rows whose two nearest medoids changed are counted again.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..geometry import Geometry
from ..runtime.arrays import Floats
from ..runtime.jit import kernel
from ..runtime.progress import Progress
from ..runtime.threads import spans, thread_map
from ..search.clustering import Clustering, check_distinct, check_n_clusters
from ..search.problem import Solution
from ..search.scoring import score_solution

TIE = 1e-12
"""Moves whose prices differ by less than this share of the cost are tied."""
_THREAD_VALUES = 2**18


def pam(geometry: Geometry, k: int) -> Clustering:
    """Minimise the sum of distances to the nearest medoid. `history` starts with the cost after BUILD."""
    k = check_n_clusters(k, geometry.n)
    matrix = geometry.matrix(dtype=np.float64)
    check_distinct(matrix, k)
    totals = matrix.sum(axis=1)
    # Ties fall as in R's cluster::pam: on the last row in BUILD, and on the first in SWAP.
    table = _Prices(matrix, k, _tied(totals, totals.min())[-1], geometry.n_threads)
    with Progress("PAM", unit="move") as progress:
        while len(table.medoids) < k:
            table.move_to([*table.medoids, _tied(table.of_adding(), table.cost)[-1]])
            progress.advance()
        history = [table.cost]
        while (prices := table.of_swapping()).min() < -TIE * table.cost:
            medoids, by_row = list(table.medoids), np.argsort(table.medoids)
            row = _tied(prices.min(axis=0), table.cost)[0]
            medoids[by_row[_tied(prices[by_row, row], table.cost)[0]]] = row
            table.move_to(medoids)
            if not table.cost < history[-1]:
                break
            history.append(table.cost)
            progress.advance()

    found = score_solution(geometry, "distance", Solution(None, np.sort(table.medoids)))
    return replace(found, history=np.array(history)).by_size()


def _tied(prices: Floats, cost: float) -> NDArray[np.intp]:
    return np.flatnonzero(prices <= prices.min() + TIE * cost)


class _Prices:
    """What each move would add to the cost: ``adding[row]``, plus ``removing[position, row]`` for a swap."""

    def __init__(self, matrix: Floats, k: int, first_medoid: int, n_threads: int) -> None:
        self.matrix, self.n, self.n_threads = matrix, len(matrix), n_threads
        self.adding, self.removing = np.zeros(self.n), np.zeros((k, self.n))
        # For each row: its medoid's position, the distance to it, and the distance to the second nearest.
        self.nearest = np.zeros((self.n, 3))
        self.cost_when_fresh = np.inf
        self.move_to([first_medoid])

    def of_adding(self) -> Floats:
        prices = self.adding.copy()
        prices[self.medoids] = np.inf
        return prices

    def of_swapping(self) -> Floats:
        return self.removing + self.of_adding()

    def move_to(self, medoids: list[int]) -> None:
        self.medoids, before = medoids, self.nearest
        self.nearest = np.empty_like(before)
        _two_nearest(self.matrix, np.array(medoids, np.intp), self.nearest)
        self.cost = float(self.nearest[:, 1].sum())
        # Once an outlier has its medoid, the rounding left by its distances could outweigh real prices.
        if fresh := self.cost < self.cost_when_fresh / 16:
            self.adding[:], self.removing[:], self.cost_when_fresh = 0, 0, self.cost
        rows = np.flatnonzero(fresh | (before != self.nearest).any(axis=1))

        def recount(span: slice) -> None:
            tables = self.adding, self.removing
            _recount(self.matrix, rows, before, self.nearest, fresh, *tables, span.start, span.stop)

        n_threads = self.n_threads if len(rows) * self.n > _THREAD_VALUES else 1
        thread_map(recount, spans(self.n, -(-self.n // n_threads)), n_threads)


@kernel
def _two_nearest(matrix: Floats, medoids: NDArray[np.intp], nearest: Floats) -> None:
    for i in range(len(nearest)):
        nearest[i, 1] = nearest[i, 2] = np.inf
    for position, medoid in enumerate(medoids):
        for i in range(len(nearest)):
            distance = matrix[medoid, i]
            nearest[i, 2] = min(nearest[i, 2], max(nearest[i, 1], distance))
            if distance < nearest[i, 1]:
                nearest[i, 0], nearest[i, 1] = position, distance


@kernel
def _recount(
    matrix: Floats,
    rows: NDArray[np.intp],
    before: Floats,
    after: Floats,
    fresh: bool,
    adding: Floats,
    removing: Floats,
    start: int,
    stop: int,
) -> None:
    """Take out what `rows` contributed to the prices of candidates `start` to `stop`, and put in their new share."""
    for row in rows:
        distances, gained = matrix[row, start:stop], adding[start:stop]
        for turn in range(int(fresh), 2):
            nearest, sign = (after, 1.0) if turn else (before, -1.0)
            first, second, lost = nearest[row, 1], nearest[row, 2], removing[int(nearest[row, 0]), start:stop]
            for i in range(len(distances)):
                gained[i] += sign * min(distances[i] - first, 0.0)
                lost[i] += sign * max(min(distances[i], second) - first, 0.0)
