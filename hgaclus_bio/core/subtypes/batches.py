"""Estimate batch and covariate effects without losing the classes, which batches may hold in different shares.

Centring each batch would subtract its mix of classes too. But a difference in mix lies along the axes on which samples
vary within batches, and a technical effect on thousands of genes hardly does. So the part of each effect that lies on
those axes is left in while groups are sought, and the effects are then estimated within the groups.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..geometry.components import principal_axes
from ..prepare.adjustment import Design, fit_effects
from ..runtime.arrays import Floats
from .embedding import Cohort
from .finder import Finder
from .grouping import distinct_populations, main_groups
from .tree import GRADED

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


def fit_nuisances(
    logs: Floats, design: Design, cohort_without: Callable[[Floats], Cohort], seed: int
) -> Floats:
    """The effects to subtract from `logs`. `cohort_without` prepares the cohort with given effects removed."""
    effects = fit_effects(logs, design, np.zeros(len(logs), int))
    centred = cohort_without(effects)
    scores, shifts = _on_within_axes(logs, design, effects, centred)
    if not scores.size:
        return effects
    if len(logs) < SAMPLES_PER_TERM * design.matrix.shape[1]:
        loadings = np.linalg.lstsq(scores, np.nan_to_num(logs - design.matrix @ effects))[0]
        return (effects - np.linalg.lstsq(design.matrix, shifts)[0] @ loadings).astype(effects.dtype)

    on_axes = replace(
        Cohort.of_points(scores + shifts, "euclidean", centred.n_threads), patients=centred.patients
    )
    if not (groups := main_groups(_finder(on_axes, seed).tree).labels).any():
        return effects
    # Those groups came from a few axes and a rough correction. Better ones may show after each better correction.
    for _ in range(MOST_ROUNDS):
        effects = fit_effects(logs, design, groups)
        distinct = distinct_populations(_finder(cohort_without(effects), seed).tree)
        if not distinct.splits or np.array_equal(distinct.labels, groups):
            return effects
        groups = distinct.labels
    return fit_effects(logs, design, groups)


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
