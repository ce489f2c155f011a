"""Decide how a new cohort is placed: each sample as it is, or after the cohort has been aligned."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..prepare.adjustment import Design
from ..prepare.genes import gene_moments, varies
from ..runtime.arrays import Floats
from ..subtypes.envelope import Envelope
from .alignment import Alignment
from .classifier import Chooser, Classifier
from .cohorts import Labelled, NewCohort, Steps, floor_for, own_steps
from .discriminant import N_MARKERS
from .panel import as_panel
from .votes import Votes

LEAST_COHORT = 6
"""Fewer samples cannot be aligned."""
UNSURE = 0.5
"""What is left of the confidence in a shifted cohort that may be of another kind altogether."""
CENTRED = 0.01
"""A gene was centred on its cohort if its mean or median is within this many standard deviations of zero."""
LEAST_CORRECTION = 0.5
"""A cohort that shows no shift but was centred is aligned if that moves it by this many class standard deviations."""


@dataclass(frozen=True)
class Transfer:
    """All that it takes to place the samples of one new cohort, from their values for the shared genes."""

    classifier: Classifier
    steps: Steps
    is_shifted: bool
    alignment: Alignment | None
    envelopes: list[Envelope]

    @property
    def trust(self) -> float:
        """The factor in every sample's confidence that is due to the cohort as a whole."""
        if self.alignment is None:
            return UNSURE if self.is_shifted else 1.0
        return UNSURE + (1 - UNSURE) * self.alignment.certainty

    def votes(self, stored: Floats, design: Design | None) -> Votes:
        values, classifier, alignment = self.steps.transform(stored, design), self.classifier, self.alignment
        if alignment is None:
            votes = classifier.votes(values, classifier.positions(values), self.envelopes)
            known = votes.known
        else:
            votes = classifier.votes(
                alignment.levels(values), alignment.positions(values), self.envelopes, alignment.variance
            )
            known = votes.known * alignment.resemblance[votes.log_chances.argmax(axis=1)]
        has_values = votes.has_values & (varies(stored, axis=1) | (not self.steps.centres_samples))
        return votes._replace(known=self.trust * known, has_values=has_values)


def fit_transfer(reference: Labelled, genes: NDArray[np.intp], new: NewCohort, n_threads: int) -> Transfer:
    """Learn the classes, and see what the `new` cohort needs. `genes` numbers the reference's shared columns."""
    steps, values = reference.on_genes(genes).prepared(n_threads)
    classifier = Classifier.fit(
        values, reference.labels, reference.patients, _panel_chooser(reference, genes, n_threads)
    )
    envelopes = classifier.envelopes(floor_for(values, steps))
    own = cache(lambda: own_steps(new, steps, n_threads))
    usual = replace(steps, base_factor=new.base_factor) if new.has_reference_scale else own()
    if len(new.values) < LEAST_COHORT:
        return Transfer(classifier, usual, False, None, envelopes)

    is_shifted = envelopes[0].is_shifted(usual.transform(new.values, new.design))
    as_it_is = Transfer(classifier, usual, is_shifted, None, envelopes)
    if not (is_shifted or is_centred(new.values)):
        return as_it_is
    values = filled(own().transform(new.values))
    alignment = Alignment.fit(classifier, values)
    if alignment is None or not (is_shifted or alignment.correction > LEAST_CORRECTION):
        return as_it_is
    envelopes = [envelope.stretched_to(alignment.levels(values)) for envelope in envelopes]
    return Transfer(classifier, own(), True, alignment, envelopes)


def _panel_chooser(reference: Labelled, genes: NDArray[np.intp], n_threads: int) -> Chooser | None:
    if (genes >= 0).sum() > min(N_MARKERS, len(genes) / 2):
        return None
    steps, values = reference.prepared(n_threads)
    is_shared = genes[steps.genes] >= 0
    return as_panel(values, reference.labels, is_shared, steps.centres_samples) if is_shared.any() else None


def is_centred(values: Floats) -> bool:
    """Whether nine genes in ten were centred on this very cohort, which hides a different mix of classes."""
    if len(values) < LEAST_COHORT or not np.nanmin(values) < 0:
        return False
    values = filled(values)
    middles = np.minimum(np.abs(values.mean(axis=0)), np.abs(np.median(values, axis=0)))
    return bool((middles <= CENTRED * values.std(axis=0)).mean() > 0.9)


def filled(values: Floats) -> Floats:
    """With each gene's mean where a value is missing, and 0 for a gene without any."""
    return np.where(np.isnan(values), np.nan_to_num(gene_moments(values)[0]), values)
