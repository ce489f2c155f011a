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
from ..geometry.source import Pass, Source, distance_cost
from ..geometry.space import Space
from ..runtime.arrays import Floats
from ..runtime.counts import check_count
from ..runtime.memory import require_memory
from ..runtime.progress import Progress
from ..runtime.simd import padded
from ..runtime.threads import spans, thread_map
from ..search.clustering import Clustering
from .grid import Grid
from .som_training import Map

Schedule = Callable[[Floats, Grid], tuple[Floats, Floats]]
"""From the elapsed share of the training to the learning rate and the neighbourhood's radius."""

STEPS_PER_NODE, MIN_STEPS, MAX_STEPS = 10_000, 100_000, 1_000_000
"""These set the default length of the training."""
NEIGHBOUR_DISTANCE = 1.5
"""Nodes touch if they are nearer than this on the grid: diagonal ones are √2 apart, and the next nearest √3 or 2."""

_STAGE_WORK = 2**30
"""Training runs in stages of about this many multiplications, between which it checks Ctrl-C and shows progress."""
_STAGE_VALUES = 2**19
"""The most entries in the rows that one stage draws."""
_MIN_PLACED_ROWS = 256
"""The fewest rows that are placed on the map between two updates of the progress bar."""
_STRIP_ROWS = 128
"""Rows whose distances to all nodes are held at once."""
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
    return min(max(MIN_STEPS, STEPS_PER_NODE * grid.size), MAX_STEPS)


def som(
    points: Points, grid: Grid, schedule: str, n_steps: int, n_runs: int, rng: np.random.Generator
) -> Clustering:
    """Train `n_runs` maps and keep the one with the least quantisation error. Each occupied node is a cluster."""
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
    clustering = Clustering(labels, medoids, min(errors), np.array(errors), codebook[occupied], squares)
    clustering = clustering.by_size()
    clustering.details.update(
        codebook=codebook,
        nodes=best.nodes[clustering.medoids],
        quantization_error=min(errors),
        topographic_error=float(np.mean(grid.distances(best.nodes, best.runners_up) > NEIGHBOUR_DISTANCE)),
    )
    return clustering


def place(points: Points, codebook: Floats) -> Placement:
    """Put every row on the map. `Points.assign` would not name the runner-up, which the topographic error needs."""
    stage_values = min(8 * _STAGE_WORK // len(codebook), PREPARED_VALUES)
    place_part, plan = partial(_place_part, pack(codebook)), Pass(distance_cost(len(codebook)))
    with Progress("Placing rows", points.n, "row") as progress:
        found = []
        for span in spans(points.n, max(_MIN_PLACED_ROWS, stage_values // points.d)):
            parts = points.take(span).map_parts(place_part, plan)
            found += [strip for part in parts for strip in part]
            progress.advance(span.stop - span.start)
    return Placement(*map(np.concatenate, zip(*found, strict=True)))


def _place_part(panels: Floats, space: Space, part: Source, _: slice) -> list[Placement]:
    strip, found = np.empty((_STRIP_ROWS, len(panels) * panels.shape[2]), panels.dtype), []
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
        rows = generators[run].integers(points.n, size=len(rates))
        maps[run].train(points.coordinates(rows, np.float32), rates, radii)

    stage_steps = max(1, min(_STAGE_WORK // grid.size, _STAGE_VALUES) // points.d)
    with Progress("Training the map", n_steps) as progress:
        for stage in spans(n_steps, stage_steps):
            rates, radii = schedule(np.arange(stage.start, stage.stop) / n_steps, grid)
            thread_map(partial(advance, rates, radii), range(n_runs), points.n_threads)
            progress.advance(len(rates))
    return [each.codebook for each in maps]


def _in_span(rows: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
    """The rows in an orthonormal basis of their span, and a function that maps such coordinates back to the genes.

    This is a QR decomposition, by a pivoted Cholesky decomposition of the inner products, which is several times
    faster.
    """
    from scipy.linalg import lapack, solve_triangular

    mean = rows.mean(axis=0)
    rows = rows - mean
    factor, pivots, rank, _ = lapack.dpstrf(rows @ rows.T, lower=True)
    order = pivots - 1  # LAPACK counts from 1.
    narrow, spanning = np.zeros((len(rows), max(rank, 1))), order[:rank]
    narrow[order, :rank] = np.tril(factor[:, :rank])

    def widen(codebook: Floats) -> Floats:
        if not rank:
            return codebook + mean
        row_weights = solve_triangular(narrow[spanning], codebook.T, trans="T", lower=True).T
        return row_weights @ rows[spanning] + mean

    return narrow, widen
