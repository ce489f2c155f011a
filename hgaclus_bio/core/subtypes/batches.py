"""Estimate batch and covariate effects without losing the classes, which batches may hold in different shares.

Centring each batch would subtract its mix of classes too. So the part of each effect that may be such a difference in
mix is left in while groups are sought, and the effects are then estimated within the groups.

That part cannot simply stay, since it also holds some of the technical effect.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import orth

from ..geometry.scores import Labels
from ..prepare.adjustment import Design
from ..prepare.preparation import Normalised
from ..runtime.arrays import Floats
from .batch_axes import on_within_axes
from .embedding import Cohort
from .finder import Finder
from .grouping import distinct_populations, main_groups
from .tree import GRADED

SAMPLES_PER_TERM = 7
"""With smaller batches, effects fitted within provisional groups would make any such groups come true. The part on
the axes is then simply left in."""
MOST_ROUNDS = 4
"""Of finding groups and fitting the effects within them."""
LEAST_PSEUDO_F = 3
"""Below this, over a third of what parts the groups within batches is the noise of the few samples that bridge them.
Effects fitted within such groups would shift whole batches by that noise, and so make the groups come true. That does
no harm to groups that a batch shows with a gap."""


def fit_nuisances(
    normalised: Normalised, design: Design, cohort_of: Callable[[Normalised], Cohort], seed: int
) -> Normalised:
    """The `normalised` cohort with its correction. `cohort_of` finishes the preparation of a trial."""
    corrected_within = normalised.corrector(design)
    centring = corrected_within(np.zeros(len(normalised.logs), np.int32))
    assert centring.correction is not None
    logs, (design, _, effects), centred = centring.logs, centring.correction, cohort_of(centring)
    within, removed = _coordinates(logs, design, effects, centred)
    scores, shifts, clumps = on_within_axes(within, removed, design)
    if not scores.size:
        return centring
    if len(logs) < SAMPLES_PER_TERM * design.matrix.shape[1]:
        loadings = np.linalg.lstsq(scores, np.nan_to_num(logs - design.matrix @ effects))[0]
        technical = (effects - np.linalg.lstsq(design.matrix, shifts)[0] @ loadings).astype(effects.dtype)
        return centring._replace(correction=centring.correction._replace(effects=technical))

    on_axes = replace(
        Cohort.of_points(scores + shifts, "euclidean", centred.n_threads), patients=centred.patients
    )
    groups = main_groups(_finder(on_axes, seed).tree).labels
    follow_a_gap = any(not np.isin(groups[low], groups[high]).any() for low, high in clumps)
    if not follow_a_gap and _pseudo_f(within, design, groups) < LEAST_PSEUDO_F:
        return centring
    # Those groups came from a few axes and a rough correction. Better ones may show after each better correction.
    for _ in range(MOST_ROUNDS):
        trial = corrected_within(groups)
        distinct = distinct_populations(_finder(cohort_of(trial), seed).tree)
        if not distinct.splits or np.array_equal(distinct.labels, groups):
            return trial
        groups = distinct.labels
    return corrected_within(groups)


def _coordinates(logs: Floats, design: Design, effects: Floats, centred: Cohort) -> tuple[Floats, Floats]:
    """In the cohort's gene space: the samples less their `effects`, and those effects."""
    space = centred.gene_space(np.arange(len(logs)))
    roots = np.sqrt(space.weights)

    def coordinates(values: Floats) -> Floats:
        values = values - space.levels(values)[:, None]
        return (values - values.mean(axis=0)) * roots

    removed = coordinates(design.matrix @ effects[:, space.genes])
    return coordinates(logs[:, space.genes]) - removed, removed


def _pseudo_f(within: Floats, design: Design, groups: Labels) -> float:
    """The mean square between `groups` within batches over that of the rest, summed over genes as in PERMANOVA."""
    nuisances = orth(np.column_stack([design.matrix, np.ones(len(groups))]))
    indicators = np.eye(groups.max() + 1)[groups]
    directions, lengths, _ = np.linalg.svd(indicators - nuisances @ (nuisances.T @ indicators), False)
    contrasts = directions[:, lengths > 1e-6]
    if not (n_contrasts := contrasts.shape[1]):
        return 0.0
    between = ((contrasts.T @ within) ** 2).sum()
    rest = ((within**2).sum() - between) / max(len(groups) - nuisances.shape[1] - n_contrasts, 1)
    return float(between / n_contrasts / max(rest, 1e-30))


def _finder(cohort: Cohort, seed: int) -> Finder:
    return Finder(cohort, cohort.embed(np.arange(len(cohort.values))), GRADED, seed)
