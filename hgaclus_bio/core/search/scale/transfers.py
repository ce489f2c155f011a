"""Hartigan's single-row moves on coordinates, for more rows than a distance matrix could hold."""

import numpy as np
from numpy.typing import NDArray

from ...geometry import Points
from ...geometry.distances import STRIP, fill, pack
from ...geometry.sums import add_rows
from ...runtime.arrays import Floats
from ...runtime.jit import kernel, reduction
from ...runtime.simd import PAD, aligned, least, load, smaller, splat
from ..genetic.population import Doubles, Ints
from ..objectives.hartigan import MIN_GAIN, joining_cost, leaving_gain
from ..objectives.partition import HALF_A_ROW

SETTLED = 1e-5
"""Refinement ends when a sweep lowers the sum of squares by less than this share."""
MAX_SWEEPS = 40


class Centroids:
    """The clusters' weights and weighted row sums. They may include rows that no sweep visits."""

    def __init__(self, sums: Doubles, sizes: NDArray[np.number]) -> None:
        self.sums, self.sizes = sums, sizes.astype(np.float64)

    @classmethod
    def of(cls, points: Points, labels: Ints, weights: Doubles, k: int) -> Centroids:
        sums = np.zeros((k, points.d))
        for span, block in points.blocks(np.float32):
            add_rows(block, labels[span], weights[span], sums)
        return cls(sums, np.bincount(labels, weights, k))

    @property
    def centres(self) -> Doubles:
        return self.sums / self.sizes[:, None]

    @property
    def between(self) -> float:
        """The sum of squares between clusters, which rises by what the sum within them falls."""
        apart = self.centres - self.sums.sum(axis=0) / self.sizes.sum()
        return float(np.einsum("i,ij,ij", self.sizes, apart, apart))

    def sweep(self, points: Points, labels: Ints, weights: Doubles) -> float:
        """Move each row that gains by it, in `labels` too, and return the fall in the sum of squares."""
        panels = pack(self.centres.astype(np.float32))
        strip = aligned((STRIP, len(panels) * panels.shape[2]), np.float32)
        sizes32 = np.ones(strip.shape[1], np.float32)
        fall = 0.0
        for span, block in points.blocks(np.float32):
            fall += _sweep(block, labels[span], weights[span], self.sums, self.sizes, sizes32, panels, strip)
        return fall

    def settle(
        self, points: Points, labels: Ints, weights: Doubles, within: float, max_sweeps: int = MAX_SWEEPS
    ) -> None:
        """Sweep until the fall is at most the share `SETTLED` of `within`. A `within` of 0 waits until no row moves."""
        for _ in range(max_sweeps):
            if self.sweep(points, labels, weights) <= SETTLED * within:
                return


def refine(points: Points, weights: Doubles, k: int, total: float, labels: Ints) -> tuple[Ints, Centroids]:
    """Improve `labels` in place, and return them with their centroids. `total` is the total sum of squares."""
    clusters = Centroids.of(points, labels, weights, k)
    clusters.settle(points, labels, weights, total - clusters.between)
    return labels, clusters


@kernel
def _sweep(
    block: Floats,
    labels: Ints,
    weights: Doubles,
    sums: Doubles,
    sizes: Doubles,
    sizes32: Floats,
    panels: Floats,
    strip: Floats,
) -> float:
    """`Centroids.sweep` on one block. `panels` are the packed centres, and `sizes32` and `strip` are scratch."""
    gain, width = 0.0, strip.shape[1]
    for c in range(len(sizes)):
        sizes32[c] = sizes[c]
    for start in range(0, len(block), STRIP):
        # Distances go slightly stale within a strip, so they only nominate a move; `_transfer` decides.
        fill(block[start : start + STRIP], panels, False, strip, 0)
        for i in range(start, min(start + STRIP, len(block))):
            own, weight, squares = int(labels[i]), weights[i], strip[i - start]
            saved = leaving_gain(squares[own] * sizes[own], sizes[own], weight)
            squares[own], costs = np.inf, splat(strip, np.inf)
            for c in range(0, width, 8):
                size = load(sizes32, c)
                costs = smaller(costs, joining_cost(load(squares, c) * size, size, splat(strip, weight)))
            if least(costs) < saved and sizes[own] - weight > HALF_A_ROW:
                # The same float32 arithmetic, one cluster at a time, finds which one had the least cost.
                target = own
                for c in range(len(sizes)):
                    if joining_cost(squares[c] * sizes32[c], sizes32[c], np.float32(weight)) == least(costs):
                        target = c
                fall = _transfer(block[i], weight, own, target, sums, sizes, panels)
                if fall > 0:
                    gain, labels[i] = gain + fall, target
                    sizes32[own], sizes32[target] = sizes[own], sizes[target]
    return gain


@reduction
def _transfer(
    row: Floats, weight: float, own: int, target: int, sums: Doubles, sizes: Doubles, panels: Floats
) -> float:
    """Move a row if the exact sum of squares falls, and return the fall."""
    # The squared length of (size * row - sum) is size² times the squared distance to the centroid.
    to_own = to_target = 0.0
    for j in range(len(row)):
        here, there = row[j] * sizes[own] - sums[own, j], row[j] * sizes[target] - sums[target, j]
        to_own, to_target = to_own + here * here, to_target + there * there
    saved = leaving_gain(to_own / sizes[own], sizes[own], weight)
    cost = joining_cost(to_target / sizes[target], sizes[target], weight)
    if target == own or cost >= saved * (1 - MIN_GAIN):
        return 0.0
    for c, change in ((np.intp(own), -weight), (np.intp(target), weight)):
        sizes[c] += change
        cluster, inverse = sums[c], 1 / sizes[c]
        panel, lane = panels[c // PAD], np.uintp(c % PAD)
        for j in range(len(row)):
            cluster[j] += change * row[j]
        for j in range(len(row)):
            panel[j, lane] = cluster[j] * inverse
    return weight * (saved - cost)
