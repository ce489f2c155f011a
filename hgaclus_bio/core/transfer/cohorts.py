"""Prepare the reference and a new cohort on the genes that they share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.scores import Labels
from ..prepare.adjustment import Design
from ..prepare.floor import NO_FLOOR, Floor, keeps_signal
from ..prepare.genes import MOST_GENES, gene_moments
from ..prepare.preparation import Choices, Preparation, finish, normalise, probe_rows
from ..prepare.recognition import UNLOGGED
from ..runtime.arrays import Floats
from .columns import collapse_genes

N_CANDIDATE_GENES = 5000
"""Markers are sought among this many of the most variable genes."""
PANEL_GENES = 200
"""Fewer genes were probably chosen as markers, and say little of the depth or the detection limit."""
MIN_CENTRED_GENES = 3
"""Subtracting a sample's mean leaves one number of two genes, and none of one."""


@dataclass(frozen=True)
class Preprocessing:
    """From stored values to a classifier's input: prepare them, keep some `genes`, and perhaps centre each sample."""

    preparation: Preparation
    genes: NDArray[np.intp]
    centres_samples: bool
    has_levels: bool
    """False for log ratios, beta values, z-scores and copy numbers, which are not expression levels."""
    base_factor: float = 1.0
    """Multiplies logarithms to bring them to the base that the preparation was fitted on."""

    def transform(self, values: Floats, design: Design | None = None) -> Floats:
        return self.select_and_centre(self.preparation.transform(values * self.base_factor, design))

    def select_and_centre(self, prepared: Floats) -> Floats:
        values = prepared[:, self.genes]
        if not self.centres_samples:
            return values
        # A sample's mean is taken over its differences from the genes' means, so that missing genes do not bias it.
        gene_means = self.preparation.means[self.genes]
        mean_differences, _ = gene_moments((values - gene_means).T)
        sample_means = np.nan_to_num(mean_differences) + np.nanmean(gene_means)
        return values - sample_means[:, None]


class TrainingSet(NamedTuple):
    """The reference's samples that have known classes."""

    values: Floats
    """Samples x genes, as stored."""
    labels: Labels
    patients: NDArray[np.intp]
    allowed_genes: NDArray[np.bool_]
    choices: Choices
    """How to prepare the values, as decided on all of the reference's genes."""
    design: Design | None
    """The samples' batches and covariates."""
    rows: NDArray[np.intp]
    """The samples' positions in the reference."""

    def on_genes(self, gene_numbers: NDArray[np.intp]) -> TrainingSet:
        """With one column for each shared gene; see `collapse_genes`."""
        is_shared = gene_numbers >= 0
        return self._replace(
            values=collapse_genes(self.values, gene_numbers, str(self.choices.scale)),
            allowed_genes=np.bincount(gene_numbers[is_shared], self.allowed_genes[is_shared]) > 0,
        )

    def take(self, rows: NDArray[np.intp]) -> TrainingSet:
        return self._replace(
            values=self.values[rows],
            labels=self.labels[rows],
            patients=self.patients[rows],
            design=None if self.design is None else self.design.take(rows),
            rows=self.rows[rows],
        )

    def preprocess(self, n_threads: int) -> tuple[Preprocessing, Floats]:
        """The fitted preprocessing and its output. Batch effects are removed, and class differences kept."""
        choices = _choices_for_classifier(self.choices, self.values.shape[1])
        normalised = normalise(self.values.copy(), self.allowed_genes, choices, n_threads)
        preparation, values, has_levels = finish(
            normalised.corrector(self.design)(self.labels), choices, n_threads
        )
        genes = np.flatnonzero(normalised.usable)
        if len(genes) > N_CANDIDATE_GENES:
            by_variance = np.argsort(-values.var(axis=0)[genes], kind="stable")
            genes = np.sort(genes[by_variance[:N_CANDIDATE_GENES]])
        centres_samples = choices.geometry == "correlation" and len(genes) >= MIN_CENTRED_GENES
        preprocessing = Preprocessing(preparation, genes, centres_samples, has_levels)
        return preprocessing, preprocessing.select_and_centre(values).astype(np.float32)


class NewCohort(NamedTuple):
    """The new samples, or a subsample that stands for them."""

    values: Floats
    """Samples x shared genes, as stored."""
    choices: Choices
    """How to prepare the values without the reference."""
    design: Design | None
    has_reference_scale: bool
    base_factor: float
    """Multiplies logarithms to bring them to the reference's base."""

    def own_preprocessing(self, reference: Preprocessing, n_threads: int) -> Preprocessing:
        """A preparation that is fitted on this cohort alone, and keeps the same genes as the `reference`."""
        n_genes = self.values.shape[1]
        choices = _choices_for_classifier(self.choices, n_genes)
        normalised = normalise(self.values.copy(), np.ones(n_genes, bool), choices, n_threads)
        preparation, _, has_levels = finish(normalised, choices, n_threads)
        return Preprocessing(preparation, reference.genes, reference.centres_samples, has_levels)


def outlier_floor(values: Floats, preprocessing: Preprocessing) -> Floor:
    """The floor to apply before looking for outliers. It shows an unseen class better, as it does clusters."""
    if values.shape[1] < PANEL_GENES or not preprocessing.has_levels:
        return NO_FLOOR
    subsample = probe_rows(values)
    floor = Floor.fit(subsample, preprocessing.preparation.scaling.unit)
    return floor if keeps_signal(subsample, floor, MOST_GENES, weighted=True) else NO_FLOOR


def _choices_for_classifier(choices: Choices, n_genes: int) -> Choices:
    """A floor is no help where classes are known. A logged panel needs no scaling but the centring of each sample."""
    is_logged_panel = n_genes < PANEL_GENES and choices.scale not in UNLOGGED
    return choices._replace(floor=False, normalize=False if is_logged_panel else choices.normalize)
