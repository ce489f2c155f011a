"""Decide how a new cohort is placed: each sample as it is, or after the cohort has been aligned."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..prepare.adjustment import Design
from ..prepare.genes import varies
from ..runtime.arrays import Floats
from .alignment import Alignment
from .classifier import Classifier, Envelopes, GeneSelector
from .cohorts import NewCohort, Preprocessing, TrainingSet, outlier_floor
from .columns import is_centred, mean_imputed
from .discriminant import N_MARKERS
from .panel import panel_selector
from .votes import Votes

MIN_COHORT = 6
"""Fewer samples cannot be aligned."""
UNALIGNED_CONFIDENCE = 0.5
"""The factor in the confidence of a shifted cohort that was not aligned, and so may be of another kind altogether."""
MIN_MIX_CORRECTION = 0.5
"""A cohort that shows no shift but was centred is aligned if that moves it by this many class standard deviations."""


@dataclass(frozen=True)
class Transfer:
    """All that it takes to place the samples of one new cohort, from their values for the shared genes."""

    classifier: Classifier
    preprocessing: Preprocessing
    """For the new samples."""
    envelopes: Envelopes
    is_shifted: bool = False
    """Whether the samples are all off in one direction, as those of another platform or batch are."""
    alignment: Alignment | None = None

    @property
    def cohort_confidence(self) -> float:
        """The factor in every sample's confidence that is due to the cohort as a whole."""
        if self.alignment is None:
            return UNALIGNED_CONFIDENCE if self.is_shifted else 1.0
        return UNALIGNED_CONFIDENCE + (1 - UNALIGNED_CONFIDENCE) * self.alignment.p_mixture

    def votes(self, stored: Floats, design: Design | None) -> Votes:
        """Rate the samples that have these `stored` values for the shared genes."""
        classifier, alignment = self.classifier, self.alignment
        values = self.preprocessing.transform(stored, design)
        if alignment is None:
            votes = classifier.votes(values, classifier.positions(values), self.envelopes)
            p_known = votes.p_known
        else:
            aligned = alignment.on_reference_platform(values)
            votes = classifier.votes(aligned, alignment.positions(values), self.envelopes, alignment.variance)
            p_known = votes.p_known * alignment.p_same_class[votes.log_likelihoods.argmax(axis=1)]
        has_values = votes.has_values
        if self.preprocessing.centres_samples:
            # Centring leaves nothing of a constant sample.
            has_values = has_values & varies(stored, axis=1)
        return votes._replace(p_known=self.cohort_confidence * p_known, has_values=has_values)


def fit_transfer(
    reference: TrainingSet, gene_numbers: NDArray[np.intp], new: NewCohort, n_threads: int
) -> Transfer:
    """Learn the classes on the shared genes, and align the `new` cohort if it needs and allows that.

    `gene_numbers` says which shared gene each column of the reference measures, or has -1.
    """
    of_reference, training_values = reference.on_genes(gene_numbers).preprocess(n_threads)
    select_genes = _selector_if_panel(reference, gene_numbers, n_threads)
    classifier = Classifier.fit(training_values, reference.labels, reference.patients, select_genes)
    envelopes = classifier.envelopes(outlier_floor(training_values, of_reference))

    if new.has_reference_scale:
        preprocessing = replace(of_reference, base_factor=new.base_factor)
    else:
        preprocessing = new.own_preprocessing(of_reference, n_threads)
    if len(new.values) < MIN_COHORT:
        return Transfer(classifier, preprocessing, envelopes)

    is_shifted = envelopes.variable_genes.is_shifted(preprocessing.transform(new.values, new.design))
    unaligned = Transfer(classifier, preprocessing, envelopes, is_shifted)
    if not (is_shifted or is_centred(new.values)):
        return unaligned

    # A cohort that is to be aligned is prepared by itself, even if it has the reference's scale.
    if new.has_reference_scale:
        preprocessing = new.own_preprocessing(of_reference, n_threads)
    values = mean_imputed(preprocessing.transform(new.values))
    alignment = Alignment.fit(classifier, values)
    if alignment is None or not (is_shifted or alignment.mix_correction > MIN_MIX_CORRECTION):
        return unaligned
    envelopes = envelopes.stretched_to(alignment.on_reference_platform(values))
    return Transfer(classifier, preprocessing, envelopes, is_shifted=True, alignment=alignment)


def _selector_if_panel(
    reference: TrainingSet, gene_numbers: NDArray[np.intp], n_threads: int
) -> GeneSelector | None:
    """See `panel_selector`. A panel has at most `N_MARKERS` genes, and at most half of the reference's."""
    is_shared = gene_numbers >= 0
    if is_shared.sum() > min(N_MARKERS, len(gene_numbers) / 2):
        return None
    preprocessing, values = reference.preprocess(n_threads)
    is_shared = is_shared[preprocessing.genes]
    if not is_shared.any():
        return None
    return panel_selector(values, reference.labels, is_shared, preprocessing.centres_samples)
