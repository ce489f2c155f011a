"""Tell a split that depth alone would produce.

Real classes differ in depth too, so following it is not enough. Depth distorts the weakly expressed genes, where counts
are small, and leaves the well expressed ones alone, whereas classes differ in both.
"""

from dataclasses import replace

import numpy as np

from ..geometry.scores import Labels
from ..prepare.genes import FEW_GENES
from ..prepare.quality import explained_shares
from .embedding import Cohort
from .recurrence import LEAST_SUPPORT, placed_alone
from .spaces import Rows

FOLLOWS_DEPTH = 0.5
"""The share of the variance in library size, or in genes detected, that must lie between the parts."""
WELL_EXPRESSED = 0.75
"""The quantile of the genes' mean levels above which they count as well expressed."""


def is_technical(cohort: Cohort, rows: Rows, labels: Labels) -> bool:
    """Of several layers, the split must be depth in one, and none of the others may show it."""
    is_depth = [_is_depth(layer, rows, labels) for layer in cohort.parts]
    others = (layer for layer, depth in zip(cohort.parts, is_depth, strict=True) if not depth)
    return any(is_depth) and not any(_shows(layer, rows, labels) for layer in others)


def _is_depth(cohort: Cohort, rows: Rows, labels: Labels) -> bool:
    if (
        cohort.quality is None
        or not (explained_shares(cohort.quality[rows], labels)[:2] > FOLLOWS_DEPTH).any()
    ):
        return False
    levels = cohort.values[rows].mean(axis=0)
    well_expressed = cohort.usable & (levels >= np.quantile(levels[cohort.usable], WELL_EXPRESSED))
    if well_expressed.sum() < FEW_GENES:
        return False
    # A noisier sample correlates less with every other, so correlation would see depth even in these genes.
    return not _shows(replace(cohort, usable=well_expressed, metric="euclidean"), rows, labels)


def _shows(cohort: Cohort, rows: Rows, labels: Labels) -> bool:
    return placed_alone(cohort.coordinates(rows, cohort.gene_space(rows))[0], labels)[1] >= LEAST_SUPPORT
