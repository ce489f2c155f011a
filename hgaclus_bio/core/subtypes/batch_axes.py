"""Which part of a batch or covariate effect may be a difference in the mix of classes.

Such a difference lies along the axes on which samples vary within batches, and a technical effect on thousands of genes
hardly does. But an effect that is stronger in some samples than in others, as degradation is, makes an axis of its own.
What tells the two apart is a gap: along the axis of two classes, a batch that holds both falls into two clumps.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.components import principal_axes
from ..prepare.adjustment import Design
from ..runtime.arrays import Floats
from .separation import LEAST_SEPARATION, needed_separation
from .spaces import Rows

WITHIN_AXES = 10
"""The principal components within batches that count as biology. A small cohort has one for `SAMPLES_PER_AXIS`."""
SAMPLES_PER_AXIS = 4
ALIGNMENT = 5
"""A real technical effect is taken to lie this many times farther along a biological axis than a random one would."""
LEAST_CLUMP = 2
"""One sample beyond a gap is an outlier, not a class."""
_ROUNDING = 1e-4


class OnAxes(NamedTuple):
    """The samples' `scores` on the axes of variation within batches, and the `shifts` of the effects to keep there."""

    scores: Floats
    shifts: Floats
    clumps: list[tuple[Rows, Rows]]
    """The samples on either side of each clear gap within a batch."""


def on_within_axes(within: Floats, removed: Floats, design: Design) -> OnAxes:
    """`within` holds the samples less their effects, and `removed` those effects.

    The axes, and the directions in which the effects move samples, are looked at for a gap within a batch:

    - A clear one counts as that of two classes of equal size, however few samples lie beyond it.
    - A direction that crosses no gap, and along which batches differ more than the samples within them, is that of a
      technical effect of uneven strength. It is left out.
    """
    axes = principal_axes(within, max(1, min(WITHIN_AXES, len(within) // SAMPLES_PER_AXIS)))
    scores, shifts = within @ axes, removed @ axes
    if not scores.size:
        return OnAxes(scores, shifts, [])

    _, lengths, directions = np.linalg.svd(shifts, full_matrices=False)
    batches, has_faint_gap = design.samples_by_batch(), np.zeros(len(lengths), bool)
    clumps = [pair for positions in scores.T for pair in _clumps(positions, batches)]
    for i in np.flatnonzero(lengths > _ROUNDING * lengths[0]):
        positions = scores @ directions[i]
        clumps += _clumps(positions, batches)
        # Among many small batches one would show a faint gap by chance, so only the most varied one may.
        most_varied = np.sort(max((positions[rows] for rows in batches), key=np.linalg.norm))
        has_faint_gap[i] = (_cuts(most_varied)[1] >= LEAST_SEPARATION).any()

    across_gaps = np.array([scores[low].mean(axis=0) - scores[high].mean(axis=0) for low, high in clumps])
    across_gaps = across_gaps.reshape(len(clumps), len(lengths))
    variances = np.vstack([scores.var(axis=0), (across_gaps / 2) ** 2]).max(axis=0)
    by_chance = ((removed - shifts @ axes.T) ** 2).mean(axis=0) @ axes**2
    kept = shifts * variances / (variances + ALIGNMENT**2 * by_chance)
    scores, kept = scores @ directions.T, kept @ directions.T
    parts_classes = (np.abs(across_gaps @ directions.T) > scores.std(axis=0)).any(axis=0)
    is_biology = parts_classes | has_faint_gap | (kept.var(axis=0) <= scores.var(axis=0))
    return OnAxes(scores[:, is_biology], kept[:, is_biology], clumps)


def _clumps(positions: Floats, batches: list[Rows]) -> list[tuple[Rows, Rows]]:
    """The samples on either side of each gap within a batch that is as wide as a distinct split needs."""
    clumps = []
    for rows in batches:
        ordered = rows[np.argsort(positions[rows])]
        sizes, separations = _cuts(positions[ordered])
        is_clear = separations >= needed_separation(np.minimum(sizes, len(rows) - sizes))
        clumps += [(ordered[:size], ordered[size:]) for size in sizes[is_clear]]
    return clumps


def _cuts(ordered: Floats) -> tuple[NDArray[np.intp], Floats]:
    """For each cut of some positions on a line, the number below it, and (mean2 - mean1) / (2 pooled sd).

    That is the separation of `measure_gap`, but for the pooling: a clump of two or three says little of its own spread.
    """
    centred, n = ordered - ordered.mean(), len(ordered)
    below = np.arange(LEAST_CLUMP, n - LEAST_CLUMP + 1)
    sums = np.cumsum(centred)[below - 1]
    distances = -sums / below - sums / (n - below)
    between = distances**2 * below * (n - below) / n
    pooled = np.sqrt(np.maximum(centred @ centred - between, 1e-30) / max(n - 2, 1))
    return below, distances / (2 * pooled)
