"""The state of one search, as plain arrays that kernels share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...runtime.random import Stream
from .settings import Settings

Ints = NDArray[np.int32]
Doubles = NDArray[np.float64]

NOBODY = -1
GENERATION, LAST_GAIN, TEMPERATURE, DISAGREEMENT = range(4)


class Population(NamedTuple):
    """Parents and children live in 2 P slots, so that an objective can keep its own state for each slot.

    ``slots[:P]`` are the parents and ``slots[P:]`` the children. ``donors[slot, position]`` tells where a
    child's medoid came from: position p of its mother is p, of its father k + p, and a new one `NOBODY`.
    """

    medoids: Ints
    fitness: Doubles
    slots: Ints
    parents: Ints
    donors: Ints
    best: Ints
    """The fittest string so far, then its slot."""
    history: Doubles
    """The best fitness so far, by generation."""
    clock: Doubles
    """Indexed by `GENERATION`, `LAST_GAIN`, `TEMPERATURE` (T0) and `DISAGREEMENT` (of the first generation)."""
    pool: Ints
    """Room for the mating pool, and for pairing two strings."""
    weights: Doubles
    marks: NDArray[np.uint8]
    stream: Stream


def allocate(n: int, k: int, settings: Settings, stream: Stream) -> Population:
    size = settings.population_size
    return Population(
        medoids=np.empty((2 * size, k), np.int32),
        fitness=np.empty(2 * size),
        slots=np.empty(2 * size, np.int32),
        parents=np.empty((2 * size, 2), np.int32),
        donors=np.empty((2 * size, k), np.int32),
        best=np.empty(k + 1, np.int32),
        history=np.empty(settings.n_generations),
        clock=np.empty(4),
        pool=np.empty(size + 2 * k, np.int32),
        weights=np.empty(size),
        marks=np.zeros(n, np.uint8),
        stream=stream,
    )
