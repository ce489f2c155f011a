"""Prepare the reference and a new cohort on the genes that they share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..geometry.scores import Labels
from ..prepare.adjustment import Design, fit_effects
from ..prepare.floor import NO_FLOOR, Floor, keeps_signal
from ..prepare.genes import MOST_GENES, gene_moments
from ..prepare.preparation import Choices, Preparation, finish, normalise, probe_rows
from ..prepare.recognition import UNLOGGED
from ..runtime.arrays import Floats

CANDIDATE_GENES = 5000
"""Markers are sought among this many of the most variable genes."""
PANEL_GENES = 200
"""Fewer genes were probably chosen as markers, and say little of the depth or the detection limit."""


def combined(values: Floats, genes: NDArray[np.intp], scale: str) -> Floats:
    """A column for each gene, from the columns that `genes` gives its number. Counts add up; others are averaged."""
    used, n_genes = np.flatnonzero(genes >= 0), genes.max(initial=-1) + 1
    if len(used) == n_genes:
        return values[:, used[np.argsort(genes[used])]]
    grouping = sparse.csr_array(
        (np.ones(len(used), values.dtype), (used, genes[used])), (len(genes), n_genes)
    )
    with np.errstate(invalid="ignore"):
        means = np.nan_to_num(values) @ grouping / ((~np.isnan(values)).astype(values.dtype) @ grouping)
    if scale != "counts":
        return means
    # Columns that agree in every sample are copies, as a join with an annotation leaves, and not parts of the gene.
    have_parts = (np.abs(values[:, used] - means[:, genes[used]]) > 1e-4 * values[:, used]).any(axis=0)
    return means * np.where(np.bincount(genes[used], have_parts), np.bincount(genes[used]), 1).astype(
        means.dtype
    )


@dataclass(frozen=True)
class Steps:
    """A preparation, after which only some `genes` are kept, and perhaps each sample's mean is subtracted."""

    preparation: Preparation
    genes: NDArray[np.intp]
    centres_samples: bool
    has_levels: bool
    base_factor: float = 1.0

    def transform(self, values: Floats, design: Design | None = None) -> Floats:
        return self.kept(self.preparation.transform(values * self.base_factor, design))

    def kept(self, prepared: Floats) -> Floats:
        """A sample's mean is taken as if the values that it lacks were usual ones."""
        values = prepared[:, self.genes]
        if not self.centres_samples:
            return values
        usual = self.preparation.means[self.genes]
        return values - (np.nan_to_num(gene_moments((values - usual).T)[0]) + np.nanmean(usual))[:, None]


class Labelled(NamedTuple):
    """Stored `values` of samples with known classes. `choices` were settled on all their genes."""

    values: Floats
    labels: Labels
    patients: NDArray[np.intp]
    allowed: NDArray[np.bool_]
    choices: Choices
    design: Design | None
    rows: NDArray[np.intp]
    """Their places in the reference."""

    def on_genes(self, genes: NDArray[np.intp]) -> "Labelled":
        """With the columns `combined`."""
        allowed = np.bincount(genes[genes >= 0], self.allowed[genes >= 0]) > 0
        return self._replace(values=combined(self.values, genes, str(self.choices.scale)), allowed=allowed)

    def take(self, rows: NDArray[np.intp]) -> "Labelled":
        design = None if self.design is None else self.design.take(rows)
        return Labelled(
            self.values[rows],
            self.labels[rows],
            self.patients[rows],
            self.allowed,
            self.choices,
            design,
            self.rows[rows],
        )

    def prepared(self, n_threads: int) -> tuple[Steps, Floats]:
        """Batches are removed with the classes protected."""
        choices = for_width(self.choices, self.values.shape[1])
        normalised = normalise(self.values.copy(), self.allowed, choices, n_threads)
        effects = None if self.design is None else fit_effects(normalised.logs, self.design, self.labels)
        preparation, values, has_levels = finish(normalised, choices, n_threads, self.design, effects)
        usable = np.flatnonzero(normalised.usable)
        if len(usable) > CANDIDATE_GENES:
            usable = np.sort(usable[np.argsort(-values.var(axis=0)[usable], kind="stable")[:CANDIDATE_GENES]])
        steps = Steps(preparation, usable, choices.geometry == "correlation" and len(usable) > 2, has_levels)
        return steps, steps.kept(values).astype(np.float32)


class NewCohort(NamedTuple):
    """Stored `values` of the shared genes, for samples that stand for their cohort, and `choices` to suit."""

    values: Floats
    choices: Choices
    design: Design | None
    has_reference_scale: bool
    base_factor: float
    """What brings logarithms to the reference's base."""


def own_steps(cohort: NewCohort, reference: Steps, n_threads: int) -> Steps:
    """Prepare a cohort by itself, and keep the `reference`'s genes."""
    values, choices = cohort.values, for_width(cohort.choices, cohort.values.shape[1])
    normalised = normalise(values.copy(), np.ones(values.shape[1], bool), choices, n_threads)
    preparation, _, has_levels = finish(normalised, choices, n_threads)
    return Steps(preparation, reference.genes, reference.centres_samples, has_levels)


def for_width(choices: Choices, n_genes: int) -> Choices:
    """A floor is no help where classes are known. A logged panel needs no scaling but the centring of each sample."""
    is_logged_panel = n_genes < PANEL_GENES and choices.scale not in UNLOGGED
    return choices._replace(floor=False, normalize=False if is_logged_panel else choices.normalize)


def floor_for(values: Floats, steps: Steps) -> Floor:
    """Floored values tell an unseen class better, for the reason that they cluster better."""
    scaling, probe = steps.preparation.scaling, probe_rows(values)
    if values.shape[1] < PANEL_GENES or not steps.has_levels:
        return NO_FLOOR
    floor = Floor.fit(probe, scaling.unit)
    return floor if keeps_signal(probe, floor, MOST_GENES, True) else NO_FLOOR
