"""Each row's two nearest medoids, the state of the objectives that swap medoids."""

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import kernel
from ...runtime.simd import if_less, larger, load, smaller, splat, store
from ..genetic.population import Ints

FIRST, SECOND, OWNER = range(3)
"""The rows of the result: the distances to the nearest and the second nearest medoid, and the nearest's position."""


@kernel
def two_nearest(columns: Floats, medoids: Ints, out: Floats) -> None:
    """Write ``out[FIRST]``, ``out[SECOND]`` and ``out[OWNER]``. ``columns[m]`` are the distances to medoid m."""
    width = columns.shape[1]
    for i in range(0, width, 16):
        # Two vectors of rows at a time; the names that end in _b are the second one's.
        first = second = first_b = second_b = splat(out, np.inf)
        owner = owner_b = splat(out, 0.0)
        for p in range(len(medoids)):
            a, b, here = (
                load(columns, medoids[p] * width + i),
                load(columns, medoids[p] * width + i + 8),
                splat(out, p),
            )
            owner, owner_b = if_less(a, first, here, owner), if_less(b, first_b, here, owner_b)
            second, second_b = smaller(second, larger(a, first)), smaller(second_b, larger(b, first_b))
            first, first_b = smaller(a, first), smaller(b, first_b)
        for row, a, b in ((FIRST, first, first_b), (SECOND, second, second_b), (OWNER, owner, owner_b)):
            store(out, row * width + i, a)
            store(out, row * width + i + 8, b)
