"""Partitioning Around Medoids (Kaufman and Rousseeuw 1990): greedy BUILD, then the best SWAP until none pays.

The moves are the classic ones. A table holds every possible move's delta, the change that it would make to the
cost. After each move, only the rows whose two nearest medoids changed are counted again.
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
"""Moves whose deltas differ by less than this share of the cost are tied."""
REBUILD_FACTOR = 16
"""The table is built again from scratch whenever the cost has fallen by this factor.

Once an outlier has its own medoid, the rounding error left by its distances could outweigh the real deltas.
"""
_THREAD_VALUES = 2**18
"""An update of fewer distances than this runs on one thread."""
OWNER, FIRST, SECOND = range(3)
"""What `_Deltas.nearest` holds for each row: its medoid's position, and its distances to the two nearest."""


def pam(geometry: Geometry, k: int) -> Clustering:
    """Minimise the sum of distances to the nearest medoid. `history` starts with the cost after BUILD."""
    k = check_n_clusters(k, geometry.n)
    matrix = geometry.matrix(dtype=np.float64)
    check_distinct(matrix, k)
    totals = matrix.sum(axis=1)
    # Ties fall as in R's cluster::pam: on the last row in BUILD, and on the first in SWAP.
    table = _Deltas(matrix, k, _tied_for_least(totals, float(totals.min()))[-1], geometry.n_threads)
    with Progress("PAM", unit="move") as progress:
        while len(table.medoids) < k:
            row = _tied_for_least(table.of_adding(), table.cost)[-1]
            table.move_to([*table.medoids, row])
            progress.advance()
        history = [table.cost]
        while (deltas := table.of_swapping()).min() < -TIE * table.cost:
            table.move_to(_after_best_swap(table.medoids, deltas, table.cost))
            if not table.cost < history[-1]:
                break
            history.append(table.cost)
            progress.advance()

    found = score_solution(geometry, "distance", Solution(None, np.sort(table.medoids)))
    return replace(found, history=np.array(history)).by_size()


def _after_best_swap(medoids: list[int], deltas: Floats, cost: float) -> list[int]:
    """Of tied swaps, make the one that adds the first row, and then the one that removes the first row."""
    row = _tied_for_least(deltas.min(axis=0), cost)[0]
    by_row = np.argsort(medoids)
    position = by_row[_tied_for_least(deltas[by_row, row], cost)[0]]
    swapped = list(medoids)
    swapped[position] = row
    return swapped


def _tied_for_least(deltas: Floats, cost: float) -> NDArray[np.intp]:
    return np.flatnonzero(deltas <= deltas.min() + TIE * cost)


class _Deltas:
    """What each move would add to the cost: ``adding[row]``, plus ``removing[position, row]`` for a swap."""

    def __init__(self, matrix: Floats, k: int, first_medoid: int, n_threads: int) -> None:
        self.matrix, self.n, self.n_threads = matrix, len(matrix), n_threads
        self.adding, self.removing = np.zeros(self.n), np.zeros((k, self.n))
        self.nearest = np.zeros((self.n, 3))
        self.cost_at_rebuild = np.inf
        self.move_to([first_medoid])

    def of_adding(self) -> Floats:
        deltas = self.adding.copy()
        deltas[self.medoids] = np.inf
        return deltas

    def of_swapping(self) -> Floats:
        return self.removing + self.of_adding()

    def move_to(self, medoids: list[int]) -> None:
        """Make `medoids` the current ones, and update the cost and the table."""
        self.medoids, before = medoids, self.nearest
        self.nearest = np.empty_like(before)
        _two_nearest(self.matrix, np.array(medoids, np.intp), self.nearest)
        self.cost = float(self.nearest[:, FIRST].sum())
        rebuild = self.cost < self.cost_at_rebuild / REBUILD_FACTOR
        if rebuild:
            self.adding[:], self.removing[:], self.cost_at_rebuild = 0, 0, self.cost
        rows = np.flatnonzero(rebuild | (before != self.nearest).any(axis=1))

        def recount(span: slice) -> None:
            tables = self.adding, self.removing
            _recount(self.matrix, rows, before, self.nearest, rebuild, *tables, span.start, span.stop)

        n_threads = self.n_threads if len(rows) * self.n > _THREAD_VALUES else 1
        thread_map(recount, spans(self.n, -(-self.n // n_threads)), n_threads)


@kernel
def _two_nearest(matrix: Floats, medoids: NDArray[np.intp], nearest: Floats) -> None:
    for i in range(len(nearest)):
        nearest[i, FIRST] = nearest[i, SECOND] = np.inf
    for position, medoid in enumerate(medoids):
        for i in range(len(nearest)):
            distance = matrix[medoid, i]
            nearest[i, SECOND] = min(nearest[i, SECOND], max(nearest[i, FIRST], distance))
            if distance < nearest[i, FIRST]:
                nearest[i, OWNER], nearest[i, FIRST] = position, distance


@kernel
def _recount(
    matrix: Floats,
    rows: NDArray[np.intp],
    before: Floats,
    after: Floats,
    rebuild: bool,
    adding: Floats,
    removing: Floats,
    start: int,
    stop: int,
) -> None:
    """Take out what `rows` contributed to the deltas of candidates `start` to `stop`, and put in their new share."""
    for row in rows:
        distances, gained = matrix[row, start:stop], adding[start:stop]
        # Turn 0 subtracts the old share, of which a table that is being rebuilt has none. Turn 1 adds the new one.
        for turn in range(int(rebuild), 2):
            nearest, sign = (after, 1.0) if turn else (before, -1.0)
            first, second = nearest[row, FIRST], nearest[row, SECOND]
            lost = removing[int(nearest[row, OWNER]), start:stop]
            for i in range(len(distances)):
                gained[i] += sign * min(distances[i] - first, 0.0)
                lost[i] += sign * max(min(distances[i], second) - first, 0.0)
