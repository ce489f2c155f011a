"""Making, crossing and mutating medoid strings. `between` holds the distances among candidate medoids."""

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import step
from ...runtime.random import Stream, below, shuffle, uniform
from .population import NOBODY, Ints


@step
def holds(string: Ints, row: int) -> bool:
    found = False
    for medoid in string:
        found |= medoid == row
    return found


@step
def remote_row(stream: Stream, between: Floats, string: Ints, contestants: int) -> int:
    """Of some random rows outside `string`, return the one that lies farthest from all its medoids."""
    winner, farthest = 0, -1.0
    for _ in range(contestants):
        row = below(stream, len(between))
        while holds(string, row):
            row = below(stream, len(between))
        gap = np.inf
        if contestants > 1:
            for medoid in string:
                gap = min(gap, between[np.uintp(medoid), np.uintp(row)])
        if gap > farthest:
            winner, farthest = row, gap
    return winner


@step
def random_string(stream: Stream, between: Floats, string: Ints, donors: Ints, contestants: int) -> None:
    """Draw distinct rows: uniformly with one contestant, and better spread with more."""
    for position in range(len(string)):
        string[position] = remote_row(stream, between, string[:position], contestants)
        donors[position] = NOBODY


@step
def align(stream: Stream, between: Floats, mother: Ints, father: Ints, mates: Ints, order: Ints) -> None:
    """Reorder `mates`, the father's positions, so that each stands opposite a near medoid of the mother.

    Shared medoids pair first; then each other medoid, in random order, takes the nearest one left.
    """
    k, open_count = len(mother), 0
    for p in range(k):
        shared = False
        for q in range(k):
            if father[mates[q]] == mother[p]:
                mates[p], mates[q] = mates[q], mates[p]
                shared = True
                break
        if not shared:
            order[open_count] = p
            open_count += 1
    shuffle(stream, order[:open_count])
    for i in range(open_count):
        p = choice = order[i]
        for q in order[i + 1 : open_count]:
            if between[mother[p], father[mates[q]]] < between[mother[p], father[mates[choice]]]:
                choice = q
        mates[p], mates[choice] = mates[choice], mates[p]


@step
def uniform_crossover(stream: Stream, rate: float, mates: Ints, daughter: Ints, son: Ints) -> None:
    """Write two children's donors: with probability `rate`, each position is exchanged on a coin's toss."""
    k, crossed = len(mates), uniform(stream) < rate
    for p in range(k):
        daughter[p], son[p] = p, k + mates[p]
        if crossed and uniform(stream) < 0.5:
            daughter[p], son[p] = son[p], daughter[p]


@step
def redraw_positions(stream: Stream, rate: float, between: Floats, string: Ints, donors: Ints) -> None:
    """The paper's mutation, and its replacement of a string that repeats a row.

    Such a child is its medoids and nothing else, so it keeps no donors.
    """
    for p in range(len(string)):
        donors[p] = NOBODY
        if uniform(stream) < rate:
            string[p] = below(stream, len(between))
    for p in range(1, len(string)):
        if holds(string[:p], string[p]):
            random_string(stream, between, string, donors, 1)
            return


@step
def move_medoid(stream: Stream, rate: float, between: Floats, string: Ints, donors: Ints) -> None:
    """The memetic mutation: move one medoid, often to a region that has none."""
    if uniform(stream) < rate and len(string) < len(between):
        position = below(stream, len(string))
        string[position] = remote_row(stream, between, string, 1 << below(stream, 4))
        donors[position] = NOBODY
