"""Tell a split that depth alone would produce.

Real classes differ in depth too, so following it is not enough. Depth distorts the weakly expressed genes, where counts
are small, and leaves the well expressed ones alone, whereas classes differ in both.
"""

from dataclasses import replace

import numpy as np

from ..geometry.scores import Labels
from ..prepare.genes import FEW_GENES
from ..prepare.quality import explained_shares
from .assignment import nearest_as_if_new
from .embedding import Cohort, Rows
from .resampling import adjusted_rand, overlaps

FOLLOWS_DEPTH = 0.5
"""The share of the variance in library size, or in genes detected, that must lie between the parts."""
WELL_EXPRESSED = 0.75
"""The quantile of the genes' mean levels above which they count as well expressed."""
LEAST_AGREEMENT = 0.3
"""The adjusted Rand index with which those genes must place left-out samples, for the split to be more than depth."""


def is_technical(cohort: Cohort, rows: Rows, labels: Labels) -> bool:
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
    space = replace(cohort, usable=well_expressed, metric="euclidean").gene_space(rows)
    points, _ = cohort.coordinates(rows, space)
    placed = nearest_as_if_new(points, labels)
    return bool(adjusted_rand(overlaps(placed[None], labels[None], labels.max() + 1))[0] < LEAST_AGREEMENT)
