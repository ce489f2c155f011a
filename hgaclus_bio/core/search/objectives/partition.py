"""Partitions with running sums, the state of the objectives that move single rows between clusters.

``sums[slot, c, i]`` is the weighted sum of the matrix's entries from row i to the members of cluster c. It
gives i's mean distance to c or, on squared distances, its distance to c's centroid, whatever the gene count.
"""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import step
from ...runtime.memory import require_memory
from ...runtime.simd import aligned, if_less, load, load_double, multiply_add, smaller, splat, store
from ..genetic.population import NOBODY, Doubles, Ints, Population

# The rows of `Partitions.clusters`.
SIZE = 0
"""Each cluster's weight."""
WITHIN = 1
"""The weighted sum over its pairs, divided by its weight: on squared distances, its sum of squares."""
SCALE, OFFSET = 2, 3
"""Scratch for `inherit`, where a row's distance to a cluster is ``(sums - OFFSET) * SCALE``."""
LEAST_SUM = SCALE
"""Scratch for `tally`, in the same place: the least of the members' `sums` so far."""

HALF_A_ROW = 0.5
"""A row weighs at least 1, so a cluster that is left with less than this weight is empty but for rounding."""


class Partitions(NamedTuple):
    """The matrix and the rows' weights, which all slots share, and then arrays that are indexed by slot."""

    matrix: Floats
    weights: Doubles
    """Zero in the padding."""
    labels: Ints
    sums: Doubles
    clusters: Doubles
    """``clusters[slot, SIZE]`` and so on, with an entry for each cluster."""
    successors: Ints
    """For each of the parents' 2 k clusters, the child's cluster that took it over, or `NOBODY`."""
    scratch: Doubles
    """An entry for each row."""


def allocate_partitions(matrix: Floats, weights: Doubles | None, k: int, population_size: int) -> Partitions:
    (n, width), slots = matrix.shape, 2 * population_size
    require_memory(
        8 * slots * k * width, f"A population of {population_size:,}", "Lower population_size or k."
    )
    row_weights = np.zeros(width)
    row_weights[:n] = 1.0 if weights is None else weights
    return Partitions(
        matrix,
        row_weights,
        np.empty((slots, n), np.int32),
        aligned((slots, k, width)),
        np.empty((slots, 4, k)),
        np.empty((slots, 2 * k), np.int32),
        np.zeros((slots, width)),
    )


@step
def add_row(sums: Doubles, matrix: Floats, row: int, weight: float) -> None:
    """Update one cluster's running sums for a `row` that joins it, or that leaves it if `weight` is negative."""
    start, factor = row * matrix.shape[1], splat(sums, weight)
    for i in range(0, len(sums), 4):
        store(sums, i, multiply_add(factor, load_double(matrix, start + i), load(sums, i)))


@step
def inherit(state: Partitions, population: Population, slot: int, centroids: bool) -> None:
    """Build a child's partition from the clusters that its medoids had in the parents.

    A new medoid stands for a cluster of one. Each row joins the cluster whose members (or whose centroid) are
    nearest, and the inherited sums are updated for the rows that came or went.
    """
    _copy_donor_clusters(state, population, slot, centroids)
    _choose_clusters(state, population, slot)
    _apply_choices(state, population, slot)


@step
def _copy_donor_clusters(state: Partitions, population: Population, slot: int, centroids: bool) -> None:
    """Start each cluster's sums from its donor's, or from the distances to its medoid if that is new."""
    sums, clusters, successors = state.sums[slot], state.clusters[slot], state.successors[slot]
    medoids, donors, k = population.medoids[slot], population.donors[slot], len(sums)
    for donor in range(2 * k):
        successors[donor] = NOBODY
    # With `centroids`, SCALE and OFFSET give `hartigan.joining_cost` at weight 1, and otherwise the mean distance.
    for c, donor in enumerate(donors):
        if donor == NOBODY:
            clusters[SCALE, c], clusters[OFFSET, c] = 0.5 if centroids else 1.0, 0.0
            for i in range(0, sums.shape[1], 4):
                store(sums[c], i, load_double(state.matrix[medoids[c]], i))
        else:
            parent, source = population.parents[slot, donor // k], donor % k
            successors[donor] = c
            clusters[SCALE, c] = 1.0 / (state.clusters[parent, SIZE, source] + centroids)
            clusters[OFFSET, c] = state.clusters[parent, WITHIN, source] if centroids else 0.0
            for i in range(0, sums.shape[1], 4):
                store(sums[c], i, load(state.sums[parent, source], i))


@step
def _choose_clusters(state: Partitions, population: Population, slot: int) -> None:
    """Write each row's nearest cluster to the scratch array. A medoid stays in its own."""
    sums, clusters, choice = state.sums[slot], state.clusters[slot], state.scratch[slot]
    k = len(sums)
    for i in range(0, sums.shape[1], 4):
        best, where = splat(sums, np.inf), splat(sums, 0.0)
        for c in range(k):
            gap = (load(sums[c], i) - splat(sums, clusters[OFFSET, c])) * splat(sums, clusters[SCALE, c])
            where, best = if_less(gap, best, splat(sums, c), where), smaller(gap, best)
        store(choice, i, where)
    for c, medoid in enumerate(population.medoids[slot]):
        choice[medoid] = c


@step
def _apply_choices(state: Partitions, population: Population, slot: int) -> None:
    """Make the choices the labels, and add or subtract rows until the sums are those of the new clusters."""
    sums, labels, successors = state.sums[slot], state.labels[slot], state.successors[slot]
    choice, k = state.scratch[slot], len(sums)
    for c, donor in enumerate(population.donors[slot]):
        if donor == NOBODY:
            for i in range(0, sums.shape[1], 4):
                store(sums[c], i, splat(sums, 0.0))

    mother, father = population.parents[slot, 0], population.parents[slot, 1]
    for i in range(len(labels)):
        labels[i] = own = int(choice[i])
        counted = False
        if mother != NOBODY:
            for former in (successors[state.labels[mother, i]], successors[k + state.labels[father, i]]):
                if former == own:
                    counted = True
                elif former != NOBODY:
                    add_row(sums[former], state.matrix, i, -state.weights[i])
        if not counted:
            add_row(sums[own], state.matrix, i, state.weights[i])


@step
def tally(state: Partitions, population: Population, slot: int, recentre: bool) -> float:
    """Recount the clusters and return the sum of `WITHIN`. `recentre` makes their most central rows the medoids."""
    sums, clusters, medoids = state.sums[slot], state.clusters[slot], population.medoids[slot]
    for c in range(len(sums)):
        clusters[SIZE, c], clusters[WITHIN, c], clusters[LEAST_SUM, c] = 0.0, 0.0, np.inf
    for i, label in enumerate(state.labels[slot]):
        own = np.uintp(label)
        clusters[SIZE, own] += state.weights[i]
        clusters[WITHIN, own] += state.weights[i] * sums[own, i]
        if recentre and sums[own, i] < clusters[LEAST_SUM, own]:
            clusters[LEAST_SUM, own], medoids[own] = sums[own, i], i
    within = 0.0
    for c in range(len(sums)):
        clusters[WITHIN, c] /= 2 * clusters[SIZE, c]
        within += clusters[WITHIN, c]
    return within
