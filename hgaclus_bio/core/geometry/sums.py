"""Sums over the rows of each cluster, in float64."""

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from ..runtime.jit import reduction


@reduction
def add_rows(block: Floats, labels: NDArray[np.int32], weights: Floats, sums: NDArray[np.float64]) -> None:
    """Add each weighted row to its cluster's sum."""
    for i in range(len(block)):
        cluster, weight = np.uintp(labels[i]), weights[i]
        for j in range(block.shape[1]):
            sums[cluster, j] += weight * block[i, j]


@reduction
def add_offsets(
    block: Floats, labels: NDArray[np.int32], centres: Floats, sums: NDArray[np.float64], squares: Floats
) -> None:
    """Add each row's offset from its centre to the cluster's sum, and write the offset's squared length."""
    for i in range(len(block)):
        cluster, square = np.uintp(labels[i]), 0.0
        for j in range(block.shape[1]):
            offset = block[i, j] - centres[cluster, j]
            sums[cluster, j] += offset
            square += offset * offset
        squares[i] = square
