"""Self-organizing maps, trained a row at a time with a bubble neighbourhood (Kohonen; Tamayo et al. 1999)."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry import Points
from ..geometry.distances import fill, pack
from ..geometry.points import PREPARED_VALUES
from ..geometry.scores import central_rows
from ..geometry.source import Pass, Source
from ..geometry.space import Space
from ..runtime.arrays import Floats
from ..runtime.counts import check_count
from ..runtime.jit import kernel, step
from ..runtime.memory import require_memory
from ..runtime.progress import Progress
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
from ..runtime.threads import spans, thread_map
from ..search.clustering import Clustering
from .grid import Grid

Schedule = Callable[[Floats, Grid], tuple[Floats, Floats]]

_STAGE_WORK = 2**30
"""Multiplications between two looks at Ctrl-C and the progress bar."""
_STAGE_VALUES = 2**19
_LOADED_VALUES = 2**27
"""A larger matrix on disk is trained on a random sample of rows of this many values."""


def genecluster(elapsed: Floats, grid: Grid) -> tuple[Floats, Floats]:
    """The rate 0.02 T / (T + 100 i) and the radius, 3 falling to 0, where `elapsed` is i / T."""
    return 0.02 / (1 + 100 * elapsed), 3 * (1 - elapsed)


def encode(elapsed: Floats, grid: Grid) -> tuple[Floats, Floats]:
    """Exponential decay: the rate from 0.2 to 0.01, and the radius to 0.5 from ENCODE's 15 on a side of 45."""
    radius = max(max(grid.shape) / 3, 2)
    return 0.2 * (0.01 / 0.2) ** elapsed, radius * (0.5 / radius) ** elapsed


SCHEDULES: dict[str, Schedule] = {"genecluster": genecluster, "encode": encode}


class Placement(NamedTuple):
    """Each row's nearest and second nearest node, and its squared distance to the nearest."""

    nodes: NDArray[np.intp]
    runners_up: NDArray[np.intp]
    squares: Floats


def default_steps(grid: Grid) -> int:
    return min(max(100_000, 10_000 * grid.size), 1_000_000)


def som(
    points: Points, grid: Grid, schedule: str, n_steps: int, n_runs: int, rng: np.random.Generator
) -> Clustering:
    """Train `n_runs` maps, and make a cluster of each occupied node of the one nearest to the rows."""
    if schedule not in SCHEDULES:
        raise ValueError(f"schedule must be 'genecluster' or 'encode', not {schedule!r}.")
    n_steps, n_runs = check_count("n_steps", n_steps), check_count("n_runs", n_runs)
    if points.space.manhattan:
        raise ValueError("A map moves its nodes towards means, so it cannot use metric='manhattan'.")
    size = 8 * (n_runs + 4) * padded(grid.size) * points.d
    require_memory(
        size, f"{n_runs} x {grid.size:,} nodes of {points.d:,} genes", "Select genes, or use a PCA."
    )
    points = points.conditioned
    # One pass finds an unusable value now, and not after the training.
    points.map_parts(lambda space, part, _: sum(1 for _ in space.blocks(part, np.float32)))

    errors: list[float] = []
    for trained in _codebooks(points, grid, SCHEDULES[schedule], n_steps, n_runs, rng):
        placed = place(points, trained)
        errors.append(float(np.sqrt(placed.squares).mean(dtype=np.float64)) * points.unit)
        if errors[-1] == min(errors):
            codebook, best = points.space.restore(trained.astype(np.float64)), placed

    occupied = np.flatnonzero(np.bincount(best.nodes))
    labels = np.searchsorted(occupied, best.nodes).astype(np.int32)
    squares = best.squares.astype(np.float64) * points.unit**2
    medoids = central_rows(labels, squares)
    clustering = Clustering(
        labels, medoids, min(errors), np.array(errors), codebook[occupied], squares
    ).by_size()
    clustering.details.update(
        codebook=codebook,
        nodes=best.nodes[clustering.medoids],
        quantization_error=min(errors),
        topographic_error=float(np.mean(grid.distances(best.nodes, best.runners_up) > 1.5)),
    )
    return clustering


def place(points: Points, codebook: Floats) -> Placement:
    """Put every row on the map. `Points.assign` would not name the runner-up, which the topographic error needs."""
    with Progress("Placing rows", points.n, "row") as progress:
        found = []
        for span in spans(
            points.n, max(256, min(8 * _STAGE_WORK // len(codebook), PREPARED_VALUES) // points.d)
        ):
            parts = points.take(span).map_parts(
                partial(_place_part, pack(codebook)), Pass(2 + len(codebook) // 8)
            )
            found += [strip for part in parts for strip in part]
            progress.advance(span.stop - span.start)
    return Placement(*map(np.concatenate, zip(*found, strict=True)))


def _place_part(panels: Floats, space: Space, part: Source, _: slice) -> list[Placement]:
    strip, found = np.empty((128, len(panels) * panels.shape[2]), panels.dtype), []
    for _, block in space.blocks(part, panels.dtype):
        for span in spans(len(block), len(strip)):
            squares, each = strip[: span.stop - span.start], np.arange(span.stop - span.start)
            fill(block[span], panels, False, strip, 0)
            nodes = squares.argmin(axis=1)
            nearest, squares[each, nodes] = squares[each, nodes], np.inf
            found.append(Placement(nodes, squares.argmin(axis=1), nearest))
    return found


def _codebooks(
    points: Points, grid: Grid, schedule: Schedule, n_steps: int, n_runs: int, rng: np.random.Generator
) -> list[Floats]:
    """Train the runs side by side, each from random rows."""
    if not points.source.in_memory and points.n * points.d > _LOADED_VALUES:
        points = points.take(np.sort(rng.choice(points.n, max(1, _LOADED_VALUES // points.d), replace=False)))
    if 2 * points.n < points.d <= PREPARED_VALUES // points.n:
        # Nodes never leave the space that the rows span, so a few wide rows are trained in a basis of it.
        narrow, widen = _in_span(points.coordinates())
        trained = _codebooks(
            Points.of(narrow, n_threads=points.n_threads), grid, schedule, n_steps, n_runs, rng
        )
        return [widen(codebook).astype(np.float32) for codebook in trained]
    points = points.prepared()
    generators = [np.random.default_rng(seed) for seed in rng.integers(2**63, size=n_runs)]
    starts = (run.choice(points.n, grid.size, replace=points.n < grid.size) for run in generators)
    maps = [Map(grid, points.coordinates(rows, np.float32)) for rows in starts]

    def advance(rates: Floats, radii: Floats, run: int) -> None:
        maps[run].train(
            points.coordinates(generators[run].integers(points.n, size=len(rates)), np.float32), rates, radii
        )

    with Progress("Training the map", n_steps) as progress:
        for stage in spans(n_steps, max(1, min(_STAGE_WORK // grid.size, _STAGE_VALUES) // points.d)):
            rates, radii = schedule(np.arange(stage.start, stage.stop) / n_steps, grid)
            thread_map(partial(advance, rates, radii), range(n_runs), points.n_threads)
            progress.advance(len(rates))
    return [each.codebook for each in maps]


def _in_span(rows: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
    """The rows in an orthonormal basis of their span, and the way back to the genes.

    This is a QR decomposition, by way of the inner products, which is several times faster.
    """
    from scipy.linalg import lapack, solve_triangular

    mean = rows.mean(axis=0)
    rows = rows - mean
    factor, pivots, rank, _ = lapack.dpstrf(rows @ rows.T, lower=True)
    narrow, spanning = np.zeros((len(rows), max(rank, 1))), pivots[:rank] - 1
    narrow[pivots - 1, :rank] = np.tril(factor[:, :rank])

    def widen(codebook: Floats) -> Floats:
        if not rank:
            return codebook + mean
        return solve_triangular(narrow[spanning], codebook.T, trans="T", lower=True).T @ rows[spanning] + mean

    return narrow, widen


class Map:
    """A codebook in training, in the packed layout of `distances.pack`."""

    def __init__(self, grid: Grid, codebook: Floats) -> None:
        self._size = grid.size
        self._panels = pack(codebook)
        # Each node's row, column and number. The padding is out of every neighbourhood.
        self._nodes = np.full((3, padded(grid.size)), np.inf, codebook.dtype)
        self._nodes[:, : grid.size] = *grid.lattice.T, np.arange(grid.size)
        self._axes = np.array([grid.period, grid.squared_spacing], codebook.dtype)

    @property
    def codebook(self) -> Floats:
        return np.ascontiguousarray(
            self._panels.transpose(0, 2, 1).reshape(-1, self._panels.shape[1])[: self._size]
        )

    def train(self, rows: Floats, rates: Floats, radii: Floats) -> None:
        """For each row p, move every node f within the radius of p's nearest node by ``rate * (p - f)``."""
        # Squared grid distances are multiples of 1/4, so "at most the radius" becomes an exact "less than".
        _train(rows, rates, np.floor(4 * radii**2) / 4 + 1 / 8, self._nodes, self._axes, self._panels)


@kernel
def _train(rows: Floats, rates: Floats, reaches: Floats, nodes: Floats, axes: Floats, panels: Floats) -> None:
    for i in range(len(rows)):
        _pull(rows[i], _winner(rows[i], nodes, panels), rates[i], reaches[i], nodes, axes, panels)


@step
def _winner(row: Floats, nodes: Floats, panels: Floats) -> int:
    """The first of the nodes nearest to `row`."""
    d, width, far = len(row), lanes(row), splat(row, np.inf)
    best, where = far, splat(row, 0.0)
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
            where = if_less(squares, best, load(nodes, 2 * nodes.shape[1] + vector * width), where)
            best = smaller(squares, best)
    return int(least(if_less(splat(row, least(best)), best, far, where)))


@step
def _pull(
    row: Floats, winner: int, rate: float, reach: float, nodes: Floats, axes: Floats, panels: Floats
) -> None:
    """Move the nodes whose squared grid distance to `winner` is below `reach`."""
    d, width = len(row), lanes(row)
    limit = splat(row, reach)
    for vector in range(2 * len(panels)):
        apart = splat(row, 0.0)
        for axis in range(2):
            gap = absolute(
                load(nodes, axis * nodes.shape[1] + vector * width) - splat(row, nodes[axis, winner])
            )
            gap = smaller(gap, splat(row, axes[0, axis]) - gap)
            apart = multiply_add(gap * gap, splat(row, axes[1, axis]), apart)
        if less_mask(apart, limit):
            # A share of 0 spares a masked store, which is slow. It makes the padding NaN, which never wins either.
            share = if_less(apart, limit, splat(row, rate), splat(row, 0.0))
            for j in range(d):
                at = ((vector // 2 * d + j) * 2 + vector % 2) * width
                old = load(panels, at)
                store(panels, at, multiply_add(share, splat(row, row[j]) - old, old))
