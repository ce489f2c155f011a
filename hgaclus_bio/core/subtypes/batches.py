"""Estimate batch and covariate effects without losing the classes, which batches may hold in different shares.

Centring each batch would subtract its mix of classes too. But a difference in mix lies along the axes on which samples
vary within batches, and a technical effect on thousands of genes hardly does. So the part of each effect that lies on
those axes is left in while groups are sought, and the effects are then estimated within the groups.

That part cannot simply stay. An effect that is stronger in some samples than in others, or a covariate that is measured
with error, makes an axis of its own within batches, and would not be removed at all.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..geometry.components import principal_axes
from ..geometry.scores import Labels
from ..prepare.adjustment import Design, fit_effects
from ..prepare.preparation import Normalised
from ..runtime.arrays import Floats
from .embedding import Cohort
from .finder import Finder
from .grouping import distinct_populations, main_groups
from .separation import LEAST_MEMBERS, LEAST_SEPARATION, measure_gap
from .tree import GRADED, Split

WITHIN_AXES = 10
"""The principal components within batches that count as biology. A small cohort has one for `SAMPLES_PER_AXIS`."""
SAMPLES_PER_AXIS = 4
SAMPLES_PER_TERM = 7
"""With smaller batches, effects fitted within provisional groups would make any such groups come true. The part on
the axes is then simply left in."""
MOST_ROUNDS = 4
"""Of finding groups and fitting the effects within them."""
ALIGNMENT = 5
"""A real technical effect is taken to lie this many times farther along a biological axis than a random one would."""


class Correction(NamedTuple):
    """A cohort with its batches at one spread, and the effects that are still to be subtracted from it."""

    normalised: Normalised
    effects: Floats

    @classmethod
    def within(cls, groups: Labels, normalised: Normalised, design: Design) -> "Correction":
        equal = normalised.with_equal_spreads(design, groups)
        return cls(equal, fit_effects(equal.logs, design, groups))


def fit_nuisances(
    normalised: Normalised, design: Design, corrected: Callable[[Correction], Cohort], seed: int
) -> Correction:
    """`corrected` prepares the cohort under a correction."""
    centring = Correction.within(np.zeros(len(normalised.logs), np.int32), normalised, design)
    logs, effects, centred = centring.normalised.logs, centring.effects, corrected(centring)
    scores, shifts = _on_within_axes(logs, design, effects, centred)
    if not scores.size:
        return centring
    if len(logs) < SAMPLES_PER_TERM * design.matrix.shape[1]:
        loadings = np.linalg.lstsq(scores, np.nan_to_num(logs - design.matrix @ effects))[0]
        by_mix = np.linalg.lstsq(design.matrix, shifts)[0] @ loadings
        return centring._replace(effects=(effects - by_mix).astype(effects.dtype))

    on_axes = replace(
        Cohort.of_points(scores + shifts, "euclidean", centred.n_threads), patients=centred.patients
    )
    if not (groups := main_groups(_finder(on_axes, seed).tree).labels).any():
        return centring
    # Those groups came from a few axes and a rough correction. Better ones may show after each better correction.
    for _ in range(MOST_ROUNDS):
        correction = Correction.within(groups, normalised, design)
        distinct = distinct_populations(_finder(corrected(correction), seed).tree)
        if distinct.splits and not _shows_in_a_batch(distinct.splits[0], scores, design):
            return centring
        if not distinct.splits or np.array_equal(distinct.labels, groups):
            return correction
        groups = distinct.labels
    return Correction.within(groups, normalised, design)


def _shows_in_a_batch(split: Split, scores: Floats, design: Design) -> bool:
    """Whether some batch by itself has a gap between parts of a split, on `scores` that owe nothing to any groups.

    If none has, the parts are batches, tied together by the end of a continuum, and their gap is an effect left in.
    """
    labels = split.division.labels
    for batches in design.batches.T:
        for batch in np.unique(batches):
            sizes = np.bincount(labels, batches == batch)
            rows = np.flatnonzero((batches == batch) & (sizes[labels] >= LEAST_MEMBERS))
            if (parts := np.unique(labels[rows], return_inverse=True)[1].astype(np.int32)).any():
                points = scores[rows] - scores[rows].mean(axis=0)
                own = points @ principal_axes(points, points.shape[1])
                if (
                    measure_gap(own, parts, 1.0, split.embedding.patients[rows]).separation
                    >= LEAST_SEPARATION
                ):
                    return True
    # Covariates alone leave nothing to check.
    return not design.batches.size


def _on_within_axes(logs: Floats, design: Design, effects: Floats, centred: Cohort) -> tuple[Floats, Floats]:
    """The samples' scores on the axes of variation within batches, and the part of the effects along them to keep."""
    space = centred.gene_space(np.arange(len(logs)))
    roots = np.sqrt(space.weights)

    def coordinates(values: Floats) -> Floats:
        if space.metric == "correlation":
            values = values - np.average(values, axis=1, weights=space.weights)[:, None]
        return (values - values.mean(axis=0)) * roots

    removed = coordinates(design.matrix @ effects[:, space.genes])
    within = coordinates(logs[:, space.genes]) - removed
    axes = principal_axes(within, max(1, min(WITHIN_AXES, len(logs) // SAMPLES_PER_AXIS)))
    scores, shifts = within @ axes, removed @ axes
    by_chance = ((removed - shifts @ axes.T) ** 2).mean(axis=0) @ axes**2
    return scores, shifts * scores.var(axis=0) / (scores.var(axis=0) + ALIGNMENT**2 * by_chance)


def _finder(cohort: Cohort, seed: int) -> Finder:
    return Finder(cohort, cohort.embed(np.arange(len(cohort.values))), GRADED, seed)
