"""The lattice of a self-organizing map."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_NODES = 100_000
HEXAGONAL_SQUARED_SPACING = 0.75
"""The squared height of an equilateral triangle with sides of 1."""


def shape_for(n_nodes: int) -> tuple[int, int]:
    """The squarest grid with exactly `n_nodes` nodes.

    >>> shape_for(30), shape_for(7)
    ((6, 5), (7, 1))
    """
    columns = max(side for side in range(1, math.isqrt(n_nodes) + 1) if n_nodes % side == 0)
    return n_nodes // columns, columns


@dataclass(frozen=True)
class Grid:
    """Nodes in (rows, columns), numbered row by row. Distances are straight lines, and neighbours are 1 apart.

    A hexagonal grid shifts its odd rows by half a node. A torus closes only over an even number of those, so
    one with an odd number of rows shifts its odd columns instead.
    """

    shape: tuple[int, int]
    topology: str = "rectangular"
    toroidal: bool = False

    def __post_init__(self) -> None:
        sides = list(self.shape) if np.iterable(self.shape) else []
        if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
            raise ValueError(f"shape must be two positive integers, (rows, columns), not {self.shape!r}.")
        if self.size > MAX_NODES:
            raise ValueError(f"shape={self.shape!r} has {self.size:,} nodes, and the limit is {MAX_NODES:,}.")
        if self.topology not in ("rectangular", "hexagonal"):
            raise ValueError(f"topology must be 'rectangular' or 'hexagonal', not {self.topology!r}.")
        if self.topology == "hexagonal" and self.toroidal and self.size % 2:
            raise ValueError(
                f"A hexagonal torus needs an even number of rows or columns, not shape={self.shape!r}."
            )

    @property
    def size(self) -> int:
        return int(self.shape[0]) * int(self.shape[1])

    @property
    def stacked_axis(self) -> int:
        """The axis along which the lines of a hexagonal grid are shifted in turn."""
        has_odd_rows = self.shape[0] % 2 == 1
        return 1 if self.toroidal and has_odd_rows else 0

    @cached_property
    def lattice(self) -> NDArray[np.float64]:
        """Each node's row and column, with the half shifts. These and their distances are exact in binary."""
        lattice = np.indices(self.shape, float).reshape(2, -1)
        if self.topology == "hexagonal":
            lattice[1 - self.stacked_axis] += lattice[self.stacked_axis] % 2 / 2
        return lattice.T

    @property
    def squared_spacing(self) -> NDArray[np.float64]:
        """The squared distance between consecutive rows, and between consecutive columns."""
        spacing = np.ones(2)
        if self.topology == "hexagonal":
            spacing[self.stacked_axis] = HEXAGONAL_SQUARED_SPACING
        return spacing

    @property
    def period(self) -> NDArray[np.float64]:
        """After how many rows and columns the grid repeats."""
        return np.array(self.shape, float) if self.toroidal else np.full(2, np.inf)

    @property
    def positions(self) -> NDArray[np.float64]:
        """Each node's place in the plane, down and across."""
        return self.lattice * np.sqrt(self.squared_spacing)

    def distances(self, nodes: ArrayLike, others: ArrayLike) -> NDArray[np.float64]:
        """The distance from each of `nodes` to its counterpart in `others`, the short way round a torus."""
        apart = np.abs(self.lattice[np.asarray(nodes)] - self.lattice[np.asarray(others)])
        return np.sqrt(np.minimum(apart, self.period - apart) ** 2 @ self.squared_spacing)
