"""What moving one row does to the within-cluster sum of squares (Hartigan's rule).

A row of weight w, at distance d from the centroid of a cluster of weight n, raises the sum by w n d² / (n + w) if it
joins that cluster, and lowers it by w n d² / (n - w) if it leaves. A move pays if the first is less than the second.

The functions take n d² as `scaled_square`, because each caller has its own cheap way to that product, and leave out
the common factor w. They work on numbers and on `simd` vectors.
"""

from typing import Any

from ...runtime.jit import step

MIN_GAIN = 1e-9
"""The share by which a move must pay, so that rounding cannot send a row back and forth."""
MAX_SWEEPS = 200
"""A local search visits each row at most this many times."""


@step
def joining_cost(scaled_square: Any, size: Any, weight: Any) -> Any:
    return scaled_square / (size + weight)


@step
def leaving_gain(scaled_square: Any, size: Any, weight: Any) -> Any:
    return scaled_square / (size - weight)
