"""Hartigan's single-row moves on coordinates, for more rows than a distance matrix could hold."""

import numpy as np
from numpy.typing import NDArray

from ...geometry import Points
from ...geometry.distances import STRIP, fill, pack
from ...geometry.sums import add_rows
from ...runtime.arrays import Floats
from ...runtime.jit import kernel, reduction
from ...runtime.simd import aligned, least, load, smaller, splat
from ..genetic.population import Doubles, Ints
from ..objectives.vrc import LEAST_GAIN


class Centroids:
    """The clusters' weights and weighted row sums. They may include rows that no sweep visits."""

    def __init__(self, sums: Doubles, sizes: NDArray[np.number]) -> None:
        self.sums, self.sizes = sums, sizes.astype(np.float64)

    @classmethod
    def of(cls, points: Points, labels: Ints, weights: Doubles, k: int) -> "Centroids":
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
        return sum(
            _sweep(
                block,
                labels[span],
                weights[span],
                self.sums,
                self.sizes,
                sizes32,
                panels,
                strip,
            )
            for span, block in points.blocks(np.float32)
        )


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
    gain, width = 0.0, strip.shape[1]
    for c, size in enumerate(sizes):
        sizes32[c] = size
    for start in range(0, len(block), STRIP):
        # Distances go slightly stale within a strip, so they only nominate a move; `_transfer` decides.
        fill(block[start : start + STRIP], panels, False, strip, 0)
        for i in range(start, min(start + STRIP, len(block))):
            own, weight, row = int(labels[i]), weights[i], strip[i - start]
            saved = row[own] * sizes[own] / (sizes[own] - weight)
            row[own], costs = np.inf, splat(strip, np.inf)
            for c in range(0, width, 8):
                costs = smaller(
                    costs, load(row, c) * load(sizes32, c) / (load(sizes32, c) + splat(strip, weight))
                )
            if least(costs) < saved and sizes[own] - weight > 0.5:
                target = own
                for c in range(len(sizes)):
                    if row[c] * sizes32[c] / (sizes32[c] + np.float32(weight)) == least(costs):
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
    saved = cost = 0.0
    for j in range(len(row)):
        here, there = row[j] * sizes[own] - sums[own, j], row[j] * sizes[target] - sums[target, j]
        saved, cost = saved + here * here, cost + there * there
    saved /= sizes[own] * (sizes[own] - weight)
    cost /= sizes[target] * (sizes[target] + weight)
    if target == own or cost >= saved * (1 - LEAST_GAIN):
        return 0.0
    for c, change in ((np.intp(own), -weight), (np.intp(target), weight)):
        sizes[c] += change
        cluster, panel, lane, inverse = sums[c], panels[c // 16], np.uintp(c % 16), 1 / sizes[c]
        for j in range(len(row)):
            cluster[j] += change * row[j]
        for j in range(len(row)):
            panel[j, lane] = cluster[j] * inverse
    return weight * (saved - cost)
