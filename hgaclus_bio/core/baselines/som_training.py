"""The training step of a self-organizing map: find the winning node, and move its neighbourhood."""

import numpy as np

from ..geometry.distances import pack
from ..runtime.arrays import Floats
from ..runtime.jit import kernel, step
from ..runtime.simd import (
    absolute,
    if_less,
    lanes,
    least,
    less_mask,
    load,
    multiply_add,
    padded,
    smaller,
    splat,
    store,
)
from .grid import Grid

ROW, COLUMN, NUMBER = range(3)
"""What the kernels' `nodes` holds about each node: its place on the lattice, and its number."""
PERIOD, SQUARED_SPACING = range(2)
"""What the kernels' `axes` holds about each axis of the grid."""


class Map:
    """A codebook in training, in the packed layout of `distances.pack`."""

    def __init__(self, grid: Grid, codebook: Floats) -> None:
        self._size = grid.size
        self._panels = pack(codebook)
        # The padding is out of every neighbourhood.
        self._nodes = np.full((3, padded(grid.size)), np.inf, codebook.dtype)
        self._nodes[:, : grid.size] = *grid.lattice.T, np.arange(grid.size)
        self._axes = np.array([grid.period, grid.squared_spacing], codebook.dtype)

    @property
    def codebook(self) -> Floats:
        """Nodes x features."""
        by_node = self._panels.transpose(0, 2, 1).reshape(-1, self._panels.shape[1])
        return np.ascontiguousarray(by_node[: self._size])

    def train(self, rows: Floats, rates: Floats, radii: Floats) -> None:
        """For each row p, move every node f within the radius of p's nearest node by ``rate * (p - f)``."""
        # Squared grid distances are multiples of 1/4, so "at most the radius" becomes an exact "less than".
        squared_radii = np.floor(4 * radii**2) / 4 + 1 / 8
        _train(rows, rates, squared_radii, self._nodes, self._axes, self._panels)


@kernel
def _train(
    rows: Floats, rates: Floats, squared_radii: Floats, nodes: Floats, axes: Floats, panels: Floats
) -> None:
    for i in range(len(rows)):
        _move_neighbourhood(
            rows[i], _winner(rows[i], nodes, panels), rates[i], squared_radii[i], nodes, axes, panels
        )


@step
def _winner(row: Floats, nodes: Floats, panels: Floats) -> int:
    """The first of the nodes nearest to `row`."""
    d, width, far = len(row), lanes(row), splat(row, np.inf)
    best, best_node = far, splat(row, 0.0)
    for first in range(0, len(panels), 2):
        # Two panels at once give four sums that do not wait for each other.
        second = min(first + 1, len(panels) - 1)
        a = b = c = e = splat(row, 0.0)
        for j in range(d):
            x, at, other = splat(row, row[j]), (first * d + j) * 2 * width, (second * d + j) * 2 * width
            p, q = load(panels, at) - x, load(panels, at + width) - x
            r, s = load(panels, other) - x, load(panels, other + width) - x
            a, b, c, e = (
                multiply_add(p, p, a),
                multiply_add(q, q, b),
                multiply_add(r, r, c),
                multiply_add(s, s, e),
            )
        for squares, vector in ((a, 2 * first), (b, 2 * first + 1), (c, 2 * second), (e, 2 * second + 1)):
            best_node = if_less(
                squares, best, load(nodes, NUMBER * nodes.shape[1] + vector * width), best_node
            )
            best = smaller(squares, best)
    return int(least(if_less(splat(row, least(best)), best, far, best_node)))


@step
def _move_neighbourhood(
    row: Floats, winner: int, rate: float, squared_radius: float, nodes: Floats, axes: Floats, panels: Floats
) -> None:
    """Move the nodes whose squared grid distance to `winner` is below `squared_radius`."""
    d, width = len(row), lanes(row)
    limit = splat(row, squared_radius)
    for vector in range(2 * len(panels)):
        apart = splat(row, 0.0)
        for axis in range(ROW, COLUMN + 1):
            gap = absolute(
                load(nodes, axis * nodes.shape[1] + vector * width) - splat(row, nodes[axis, winner])
            )
            gap = smaller(gap, splat(row, axes[PERIOD, axis]) - gap)
            apart = multiply_add(gap * gap, splat(row, axes[SQUARED_SPACING, axis]), apart)
        if less_mask(apart, limit):
            # A share of 0 spares a masked store, which is slow. It makes the padding NaN, which never wins either.
            share = if_less(apart, limit, splat(row, rate), splat(row, 0.0))
            panel, half = vector // 2, vector % 2
            for j in range(d):
                at = ((panel * d + j) * 2 + half) * width
                old = load(panels, at)
                store(panels, at, multiply_add(share, splat(row, row[j]) - old, old))
