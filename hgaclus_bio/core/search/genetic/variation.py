"""Making, crossing and mutating medoid strings. `distances` are those among the rows that may be medoids."""

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import step
from ...runtime.random import Stream, below, shuffle, uniform
from .population import NOBODY, Ints

N_TOURNAMENT_SIZES = 4
"""The memetic flavor picks a new medoid as the most remote of 1, 2, 4 or 8 random rows."""


@step
def contains(string: Ints, row: int) -> bool:
    found = False
    for medoid in string:
        found |= medoid == row
    return found


@step
def remote_row(stream: Stream, distances: Floats, string: Ints, tournament_size: int) -> int:
    """Draw `tournament_size` rows that are not in `string`, and return the one farthest from its nearest medoid."""
    winner, farthest = 0, -1.0
    for _ in range(tournament_size):
        row = below(stream, len(distances))
        while contains(string, row):
            row = below(stream, len(distances))
        gap = np.inf
        if tournament_size > 1:
            for medoid in string:
                gap = min(gap, distances[np.uintp(medoid), np.uintp(row)])
        if gap > farthest:
            winner, farthest = row, gap
    return winner


@step
def random_string(
    stream: Stream, distances: Floats, string: Ints, donors: Ints, tournament_size: int
) -> None:
    """Fill `string` with distinct rows: uniformly at a `tournament_size` of 1, and further apart at a larger one."""
    for position in range(len(string)):
        string[position] = remote_row(stream, distances, string[:position], tournament_size)
        donors[position] = NOBODY


@step
def align(stream: Stream, distances: Floats, mother: Ints, father: Ints, mates: Ints, order: Ints) -> None:
    """Pair the parents' medoids, so that ``father[mates[p]]`` is near ``mother[p]``, by reordering `mates`.

    Shared medoids pair first. Then each other medoid of the mother, in random order, takes the nearest one left.
    `order` is scratch.
    """
    k, n_unpaired = len(mother), 0
    for p in range(k):
        shared = False
        for q in range(k):
            if father[mates[q]] == mother[p]:
                mates[p], mates[q] = mates[q], mates[p]
                shared = True
                break
        if not shared:
            order[n_unpaired] = p
            n_unpaired += 1
    shuffle(stream, order[:n_unpaired])
    for i in range(n_unpaired):
        p = choice = order[i]
        for q in order[i + 1 : n_unpaired]:
            if distances[mother[p], father[mates[q]]] < distances[mother[p], father[mates[choice]]]:
                choice = q
        mates[p], mates[choice] = mates[choice], mates[p]


@step
def uniform_crossover(stream: Stream, rate: float, mates: Ints, daughter: Ints, son: Ints) -> None:
    """Write two children's donors. The pair is crossed with probability `rate`, and then each position with 1/2."""
    k, crossed = len(mates), uniform(stream) < rate
    for p in range(k):
        daughter[p], son[p] = p, k + mates[p]
        if crossed and uniform(stream) < 0.5:
            daughter[p], son[p] = son[p], daughter[p]


@step
def redraw_positions(stream: Stream, rate: float, distances: Floats, string: Ints, donors: Ints) -> None:
    """The paper's mutation: redraw each position with probability `rate`, and the whole string if it repeats a row.

    The paper's children inherit no clusters, so the donors are cleared.
    """
    for p in range(len(string)):
        donors[p] = NOBODY
        if uniform(stream) < rate:
            string[p] = below(stream, len(distances))
    for p in range(1, len(string)):
        if contains(string[:p], string[p]):
            random_string(stream, distances, string, donors, 1)
            return


@step
def move_medoid(stream: Stream, rate: float, distances: Floats, string: Ints, donors: Ints) -> None:
    """The memetic mutation: move one medoid, often to a region that has none."""
    if uniform(stream) < rate and len(string) < len(distances):
        position = below(stream, len(string))
        tournament_size = 1 << below(stream, N_TOURNAMENT_SIZES)
        string[position] = remote_row(stream, distances, string, tournament_size)
        donors[position] = NOBODY
