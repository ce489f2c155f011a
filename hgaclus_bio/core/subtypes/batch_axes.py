"""Which part of a batch or covariate effect may be a difference in the mix of classes.

Such a difference lies along the axes on which samples vary within batches, and a technical effect on thousands of genes
hardly does. But an effect that is stronger in some samples than in others, as degradation is, makes an axis of its own.
What tells the two apart is a gap: along the axis of two classes, a batch that holds both falls into two clumps.
"""

import numpy as np
from numpy.typing import NDArray

from ..geometry.components import principal_axes
from ..prepare.adjustment import Design
from ..runtime.arrays import Floats
from .separation import LEAST_SEPARATION, needed_separation

WITHIN_AXES = 10
"""The principal components within batches that count as biology. A small cohort has one for `SAMPLES_PER_AXIS`."""
SAMPLES_PER_AXIS = 4
ALIGNMENT = 5
"""A real technical effect is taken to lie this many times farther along a biological axis than a random one would."""
LEAST_CLUMP = 2
"""One sample beyond a gap is an outlier, not a class."""
_ROUNDING = 1e-4


def on_within_axes(within: Floats, removed: Floats, design: Design) -> tuple[Floats, Floats]:
    """The samples' scores on the axes of variation `within` batches, and the part of the effects along them to keep.

    `removed` holds each sample's effects. Each direction in which those move samples is then looked at for a gap:

    - With none, batches that differ more than the samples within them differ by a technical effect of uneven strength.
      That direction is left out.
    - With a clear one, the axis counts as that of two classes of equal size, however few samples lie beyond the gap.
    """
    axes = principal_axes(within, max(1, min(WITHIN_AXES, len(within) // SAMPLES_PER_AXIS)))
    scores, shifts = within @ axes, removed @ axes
    if not scores.size:
        return scores, shifts

    _, lengths, directions = np.linalg.svd(shifts, full_matrices=False)
    variances, has_gap, batches = scores.var(axis=0), np.zeros(len(lengths), bool), design.samples_by_batch()
    for i in np.flatnonzero(lengths > _ROUNDING * lengths[0]):
        positions = scores @ directions[i]
        rows = max(batches, key=lambda rows: np.linalg.norm(positions[rows]))
        rows = rows[np.argsort(positions[rows])]
        sizes, separations = _cuts(positions[rows])
        has_gap[i] = (separations >= LEAST_SEPARATION).any()
        for size in sizes[separations >= needed_separation(np.minimum(sizes, len(rows) - sizes))]:
            difference = scores[rows[:size]].mean(axis=0) - scores[rows[size:]].mean(axis=0)
            variances = np.maximum(variances, (difference / 2) ** 2)

    by_chance = ((removed - shifts @ axes.T) ** 2).mean(axis=0) @ axes**2
    kept = shifts * variances / (variances + ALIGNMENT**2 * by_chance)
    scores, kept = scores @ directions.T, kept @ directions.T
    is_biology = has_gap | (kept.var(axis=0) <= scores.var(axis=0))
    return scores[:, is_biology], kept[:, is_biology]


def _cuts(ordered: Floats) -> tuple[NDArray[np.intp], Floats]:
    """For each cut of some positions on a line, the number below it, and (mean2 - mean1) / (2 pooled sd)."""
    centred, n = ordered - ordered.mean(), len(ordered)
    below = np.arange(LEAST_CLUMP, n - LEAST_CLUMP + 1)
    sums = np.cumsum(centred)[below - 1]
    distances = -sums / below - sums / (n - below)
    between = distances**2 * below * (n - below) / n
    pooled = np.sqrt(np.maximum(centred @ centred - between, 1e-30) / max(n - 2, 1))
    return below, distances / (2 * pooled)
