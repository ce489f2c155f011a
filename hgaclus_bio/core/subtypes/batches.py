"""Estimate batch and covariate effects without losing the classes, which batches may hold in different shares.

Centring each batch would subtract its mix of classes too. But a difference in mix lies along the axes on which samples
vary within batches, and a technical effect on thousands of genes hardly does. So the part of each effect that lies on
those axes is left in. If distinct populations then show, the same is done within them. Minor splits do not count
there, since they may be what is left of the batches.
"""

from collections.abc import Callable

import numpy as np

from ..geometry.components import principal_axes
from ..geometry.scores import Labels, centres_of
from ..prepare.adjustment import Design, fit_effects
from ..runtime.arrays import Floats
from .embedding import Cohort
from .finder import Finder
from .grouping import main_populations
from .spaces import GeneSpace
from .tree import GRADED

WITHIN_AXES = 10
"""The principal components within batches that count as biology. A small cohort has one for `SAMPLES_PER_AXIS`."""
SAMPLES_PER_AXIS = 4
SAMPLES_PER_TERM = 7
"""With smaller batches, effects fitted within populations would make any such populations come true."""
MOST_ROUNDS = 4
"""Of finding populations and fitting the effects within them."""
ALIGNMENT = 5
"""A real technical effect is taken to lie this many times farther along a biological axis than a random one would."""


def fit_nuisances(
    logs: Floats, design: Design, cohort_without: Callable[[Floats], Cohort], seed: int
) -> Floats:
    """The effects to subtract from `logs`. `cohort_without` prepares the cohort with given effects removed."""
    everyone, populations = np.arange(len(logs)), np.zeros(len(logs), np.int32)
    space = cohort_without(fit_effects(logs, design, populations)).gene_space(everyone)
    effects = _technical_effects(logs, design, populations, space)
    if len(logs) < SAMPLES_PER_TERM * design.matrix.shape[1]:
        return effects
    for _ in range(MOST_ROUNDS):
        cohort = cohort_without(effects)
        found = main_populations(Finder(cohort, cohort.embed(everyone), GRADED, seed).tree)
        if not found.splits or np.array_equal(found.labels, populations):
            break
        populations = found.labels
        effects = _technical_effects(logs, design, populations, space)
    return effects


def _technical_effects(logs: Floats, design: Design, populations: Labels, space: GeneSpace) -> Floats:
    """The effects within `populations`, less the part that a different mix of samples would explain."""
    effects = fit_effects(logs, design, populations)
    residuals = np.nan_to_num(logs - design.matrix.astype(logs.dtype) @ effects)
    residuals -= centres_of(residuals, populations)[populations]

    within = _coordinates(residuals[:, space.genes], space)
    axes = principal_axes(within, max(1, min(WITHIN_AXES, len(logs) // SAMPLES_PER_AXIS)))
    if not axes.size:
        return effects
    removed = _coordinates(design.matrix @ effects[:, space.genes], space)
    scores, shifts = within @ axes, removed @ axes
    by_chance = ((removed - shifts @ axes.T) ** 2).mean(axis=0) @ axes**2
    by_mix = shifts * scores.var(axis=0) / (scores.var(axis=0) + ALIGNMENT**2 * by_chance)

    loadings = np.linalg.pinv(scores).astype(logs.dtype) @ residuals
    return (effects - np.linalg.lstsq(design.matrix, by_mix)[0] @ loadings).astype(effects.dtype)


def _coordinates(differences: Floats, space: GeneSpace) -> Floats:
    """Of centred differences between samples. Correlation ignores a change in all genes alike."""
    if space.metric == "correlation":
        differences = differences - np.average(differences, axis=1, weights=space.weights)[:, None]
    return differences * np.sqrt(space.weights)
