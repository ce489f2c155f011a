"""Many small VRC searches, each on some rows of one matrix of squared distances, without the GIL."""

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.jit import kernel
from ..runtime.random import Stream
from ..runtime.simd import padded
from .genetic.loop import first_generation, next_generation
from .genetic.population import Ints, Population, allocate
from .genetic.settings import Effort, Options, Settings
from .objectives.partition import Partitions, allocate_partitions
from .objectives.vrc import Variance, evaluate_variance, total_squares


def search_subsets(
    squared: Floats, subsets: Ints, k: int, streams: Stream, effort: Effort | None = None
) -> tuple[Ints, Floats]:
    """Run the memetic search on each row of `subsets`, and return the labels and the VRC of each.

    `squared` is float32, and ``1 < k < subsets.shape[1]``. Each search draws on its own row of `streams`
    (`random.new_streams`), so batches can be cut in any way. `effort` is by default that of a full
    search; a stall of 0 stops after the first generation.
    """
    m = subsets.shape[1]
    settings = Options().resolve(*effort or Variance.effort(m, k))
    state = allocate_partitions(np.zeros((m, padded(m)), np.float32), None, k, settings.population_size)
    population = allocate(m, k, settings, np.zeros(1, np.uint64))
    labels, scores = np.empty(subsets.shape, np.int32), np.empty(len(subsets))
    _search_each(
        squared, np.ascontiguousarray(subsets, np.int32), streams, state, population, settings, labels, scores
    )
    return labels, scores


@kernel
def _search_each(
    squared: Floats,
    subsets: Ints,
    streams: Stream,
    state: Partitions,
    population: Population,
    settings: Settings,
    labels: Ints,
    scores: Floats,
) -> None:
    """The loop of `genetic.loop.evolve` for each subset in turn, reusing one `state` and one `population`."""
    children = population.slots[settings.population_size :]
    for index, rows in enumerate(subsets):
        for i, row in enumerate(rows):
            for j in range(len(rows)):
                state.matrix[i, j] = squared[np.uintp(row), np.uintp(rows[j])]
        squares = total_squares(state)
        if not squares > 0:
            # Copies of one row have no VRC to search by, and any partition of them is as good as another.
            scores[index] = np.nan
            for i in range(len(rows)):
                labels[index, i] = i % state.sums.shape[1]
            continue
        population.stream[0] = streams[index, 0]
        first_generation(population, state.matrix, settings)
        remaining = 1
        while remaining:
            evaluate_variance(state, population, children, settings.memetic, squares, 0.0)
            remaining = next_generation(population, state.matrix, settings)
        best = population.best_slot[0]
        scores[index] = population.fitness[best]
        for i in range(len(rows)):
            labels[index, i] = state.labels[best, i]
