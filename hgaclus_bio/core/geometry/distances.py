"""Distances from a block of rows to a set of targets, at the processor's full vector rate.

Differences are taken directly, not through a Gram matrix, so nothing cancels: equal rows are exactly 0 apart,
a distance is symmetric to the bit, and no result depends on how rows are split among threads. The Euclidean
distances are squared. Rows and targets share one dtype, float32 or float64.
"""

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from ..runtime.jit import kernel
from ..runtime.simd import (
    CACHE_LINE,
    absolute,
    aligned,
    if_equal,
    if_less,
    lanes,
    larger,
    least,
    load,
    multiply_add,
    padded,
    smaller,
    splat,
    store,
)

STRIP = 32
"""Rows whose distances are held at once, so that they stay in the first-level cache."""
_TRANSPOSED_FEATURES = 256
"""Features of a panel that are transposed at once."""


def pack(targets: Floats) -> Floats:
    """Transpose targets into panels two vectors wide: ``panels[p, feature, lane]``.

    The padding is infinitely far from every row.
    """
    width = CACHE_LINE // targets.itemsize
    panels = aligned((padded(len(targets)) // width, targets.shape[1], width), targets.dtype)
    _transpose(targets, panels)
    return panels


@kernel
def _transpose(targets: Floats, panels: Floats) -> None:
    n_panels, d, width = panels.shape
    n = len(targets)
    for panel in range(n_panels):
        for start in range(0, d, _TRANSPOSED_FEATURES):
            for lane in range(width):
                target = panel * width + lane
                for j in range(start, min(start + _TRANSPOSED_FEATURES, d)):
                    panels[panel, np.uintp(j), lane] = targets[target, np.uintp(j)] if target < n else np.inf


@kernel
def fill(rows: Floats, panels: Floats, manhattan: bool, out: Floats, column: int) -> None:
    """Write the distances from `rows` to the packed targets into `out`, from `column` on."""
    n, d = rows.shape
    width = lanes(rows)
    for panel in range(len(panels)):
        for i0 in range(0, n, 4):
            # Four rows (x0 to x3) by two vectors of targets (a, b): eight running sums, which stay in registers.
            # Past the end, the last row stands in for the missing ones.
            i1, i2, i3 = min(i0 + 1, n - 1), min(i0 + 2, n - 1), min(i0 + 3, n - 1)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(rows, 0.0)
            for j in range(d):
                at = (panel * d + j) * 2 * width
                a, b = load(panels, at), load(panels, at + width)
                x0, x1 = splat(rows, rows[np.uintp(i0), j]), splat(rows, rows[np.uintp(i1), j])
                x2, x3 = splat(rows, rows[np.uintp(i2), j]), splat(rows, rows[np.uintp(i3), j])
                if manhattan:
                    a0, b0 = a0 + absolute(a - x0), b0 + absolute(b - x0)
                    a1, b1 = a1 + absolute(a - x1), b1 + absolute(b - x1)
                    a2, b2 = a2 + absolute(a - x2), b2 + absolute(b - x2)
                    a3, b3 = a3 + absolute(a - x3), b3 + absolute(b - x3)
                else:
                    a0, b0 = multiply_add(a - x0, a - x0, a0), multiply_add(b - x0, b - x0, b0)
                    a1, b1 = multiply_add(a - x1, a - x1, a1), multiply_add(b - x1, b - x1, b1)
                    a2, b2 = multiply_add(a - x2, a - x2, a2), multiply_add(b - x2, b - x2, b2)
                    a3, b3 = multiply_add(a - x3, a - x3, a3), multiply_add(b - x3, b - x3, b3)
            for i, a, b in ((i0, a0, b0), (i1, a1, b1), (i2, a2, b2), (i3, a3, b3)):
                at = i * out.shape[1] + column + panel * 2 * width
                store(out, at, a)
                store(out, at + width, b)


def nearest(rows: Floats, panels: Floats, manhattan: bool) -> tuple[NDArray[np.int32], Floats, Floats]:
    """Return each row's nearest target, the distance to it, and the distance to the second nearest."""
    labels = np.empty(len(rows), np.int32)
    first, second = np.empty((2, len(rows)), rows.dtype)
    strip = aligned((STRIP, len(panels) * panels.shape[2]), rows.dtype)
    target_numbers = np.arange(strip.shape[1], dtype=rows.dtype)
    _nearest(rows, panels, manhattan, target_numbers, strip, labels, first, second)
    return labels, first, second


@kernel
def _nearest(
    rows: Floats,
    panels: Floats,
    manhattan: bool,
    target_numbers: Floats,
    strip: Floats,
    labels: NDArray[np.int32],
    first: Floats,
    second: Floats,
) -> None:
    far = splat(rows, np.inf)
    for start in range(0, len(rows), STRIP):
        fill(rows[start : start + STRIP], panels, manhattan, strip, 0)
        for i in range(start, min(start + STRIP, len(rows))):
            # Each lane tracks the two nearest of the targets that pass through it.
            best, runner_up, best_target = far, far, splat(rows, 0.0)
            for c in range(0, len(target_numbers), lanes(rows)):
                distance = load(strip, (i - start) * len(target_numbers) + c)
                best_target = if_less(distance, best, load(target_numbers, c), best_target)
                runner_up = smaller(runner_up, larger(distance, best))
                best = smaller(distance, best)
            # Across lanes, a tie goes to the first target. The winning lane then offers its runner-up.
            first[i] = least(best)
            label = least(if_less(splat(rows, first[i]), best, far, best_target))
            labels[i] = label
            second[i] = least(if_equal(best_target, splat(rows, label), runner_up, best))
