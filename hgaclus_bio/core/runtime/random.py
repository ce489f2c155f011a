"""Random numbers for kernels: SplitMix64 (Steele, Lea and Flood 2014) on a one-element state array.

A numpy Generator works inside numba but takes seconds to compile, and one cannot be split among threads.
"""

import numpy as np
from numpy.typing import NDArray

from .jit import step

Stream = NDArray[np.uint64]


def new_streams(rng: np.random.Generator, count: int) -> Stream:
    """Return `count` independent generator states, one in each row."""
    return rng.bit_generator.random_raw((count, 1))


@step
def uniform(stream: Stream) -> float:
    """Draw from [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z = z ^ (z >> np.uint64(31))
    # The top 53 bits fill the significand of a float64.
    return (z >> np.uint64(11)) * 2.0**-53


@step
def below(stream: Stream, bound: int) -> int:
    """Draw an integer from 0 to ``bound - 1``."""
    return int(uniform(stream) * bound)


@step
def shuffle(stream: Stream, values: NDArray[np.integer]) -> None:
    """Shuffle in place (Fisher-Yates)."""
    for last in range(len(values) - 1, 0, -1):
        other = below(stream, last + 1)
        values[last], values[other] = values[other], values[last]
