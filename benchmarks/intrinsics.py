"""Kernels with explicit vectors beside the plain numba loops that could replace them."""

import numba
import numpy as np
from harness import Table, duration, show, timed

from hgaclus_bio.core.geometry.distances import nearest, pack
from hgaclus_bio.core.search.objectives.nearest import two_nearest

plain = numba.njit(nogil=True, fastmath={"reassoc", "nsz", "contract"}, error_model="numpy")


@plain
def plain_nearest(rows, columns):
    """`columns` is the targets transposed, so that the inner loop vectorises however few the features are."""
    labels, sums = np.empty(len(rows), np.int32), np.empty(columns.shape[1], np.float32)
    second = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        sums[:] = 0
        for j in range(len(columns)):
            value = rows[i, j]
            for c in range(len(sums)):
                sums[c] += (columns[j, c] - value) * (columns[j, c] - value)
        best = runner_up = np.float32(np.inf)
        for c in range(len(sums)):
            runner_up = min(runner_up, max(best, sums[c]))
            if sums[c] < best:
                best, labels[i] = sums[c], c
        second[i] = runner_up
    return labels, second


@plain
def plain_two_nearest(columns, medoids, out):
    first, second, owner = out[0], out[1], out[2]
    first[:], second[:] = np.inf, np.inf
    for p in range(len(medoids)):
        row = columns[medoids[p]]
        for i in range(len(row)):
            owner[i] = p if row[i] < first[i] else owner[i]
            second[i] = min(second[i], max(row[i], first[i]))
            first[i] = min(row[i], first[i])


def row(name, ours, theirs):
    ours(), theirs()
    fast, slow = timed(ours, 21)[1], timed(theirs, 21)[1]
    return {
        "Kernel": name,
        "Explicit vectors": duration(fast),
        "Plain loop": duration(slow),
        "Gain": f"{slow / fast:.1f}x",
    }


def nearest_centres(n, d, k):
    rows = np.random.default_rng(0).random((n, d), np.float32)
    panels, columns = pack(rows[:k].copy()), rows[:k].T.copy()
    assert (nearest(rows, panels, False)[0] == plain_nearest(rows, columns)[0]).mean() > 0.999
    name = f"Nearest of {k} centres, {n:,} x {d:,}"
    return row(name, lambda: nearest(rows, panels, False), lambda: plain_nearest(rows, columns))


def nearest_medoids(n, k):
    columns, medoids = np.random.default_rng(0).random((n, n), np.float32), np.arange(k, dtype=np.int32)
    outs = np.empty((2, 3, n), np.float32)
    calls = (
        lambda: two_nearest(columns, medoids, outs[0]),
        lambda: plain_two_nearest(columns, medoids, outs[1]),
    )
    found = row(f"Two nearest of {k} medoids, {n:,} rows", *calls)
    assert (outs[0] == outs[1]).all()
    return found


if __name__ == "__main__":
    rows = [nearest_centres(*size) for size in ((50_000, 2, 30), (50_000, 50, 30), (1000, 4000, 256))]
    method = "On one core; the median of 21 calls. All explicit vectors are defined in core/runtime/simd.py."
    show([Table("Explicit vectors", method, [*rows, nearest_medoids(2000, 50)])])
