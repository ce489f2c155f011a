"""The state of one search, as plain arrays that kernels share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...runtime.random import Stream
from .settings import Settings

Ints = NDArray[np.int32]
Doubles = NDArray[np.float64]

NOBODY = -1
"""In place of a parent or a donor: there is none."""

# The entries of `Population.status`.
GENERATION = 0
LAST_GAIN = 1
"""The generation in which the best fitness last rose by more than `Settings.least_gain`."""
TEMPERATURE = 2
"""T0 of the cooling schedule."""
DISAGREEMENT = 3
"""The share of the first generation that fell short of its fittest string."""


class Population(NamedTuple):
    """P parents and P children in 2 P slots. An individual never moves, so an objective can keep state by slot."""

    medoids: Ints
    """The string in each slot."""
    fitness: Doubles
    """By slot. Higher is better."""
    slots: Ints
    """``slots[:P]`` hold the parents and ``slots[P:]`` the children."""
    parents: Ints
    """The slots of each child's mother and father."""
    donors: Ints
    """Where each medoid of a child came from: p for the mother's position p, k + p for the father's, or `NOBODY`."""
    best_medoids: Ints
    """The fittest string so far."""
    best_slot: Ints
    """One element: the slot in which that string was found. Only the memetic flavor keeps it there."""
    history: Doubles
    """The best fitness so far, by generation."""
    status: Doubles
    """Indexed by `GENERATION`, `LAST_GAIN`, `TEMPERATURE` and `DISAGREEMENT`."""
    pool: Ints
    """Scratch: P entries for the mating pool, then 2 k for aligning two strings."""
    weights: Doubles
    """Each parent's weight in selection."""
    marks: NDArray[np.uint8]
    """Scratch for comparing strings: a flag for each row, all zero between uses."""
    stream: Stream


def allocate(n: int, k: int, settings: Settings, stream: Stream) -> Population:
    """An empty population of strings of `k` out of `n` rows."""
    size = settings.population_size
    return Population(
        medoids=np.empty((2 * size, k), np.int32),
        fitness=np.empty(2 * size),
        slots=np.empty(2 * size, np.int32),
        parents=np.empty((2 * size, 2), np.int32),
        donors=np.empty((2 * size, k), np.int32),
        best_medoids=np.empty(k, np.int32),
        best_slot=np.empty(1, np.int32),
        history=np.empty(settings.n_generations),
        status=np.empty(4),
        pool=np.empty(size + 2 * k, np.int32),
        weights=np.empty(size),
        marks=np.zeros(n, np.uint8),
        stream=stream,
    )
