"""Decide how a new cohort is placed: each sample as it is, or after the cohort has been aligned."""

from dataclasses import dataclass, replace

import numpy as np

from ..prepare.adjustment import Design
from ..prepare.genes import gene_moments, varies
from ..prepare.preparation import Choices
from ..runtime.arrays import Floats
from ..subtypes.assignment import LEAST_GENE_SHARE, Placement
from ..subtypes.envelope import Envelope
from .alignment import Alignment
from .classifier import Classifier
from .cohorts import Labelled, Steps, floor_for, own_steps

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

    def predict(self, stored: Floats, design: Design | None) -> Placement:
        values, alignment = self.steps.transform(stored, design), self.alignment
        if alignment is None:
            placed = self.classifier.place(values, self.classifier.positions(values), self.envelopes)
            trust = UNSURE if self.is_shifted else 1.0
        else:
            placed = self.classifier.place(
                alignment.levels(values), alignment.positions(values), self.envelopes, alignment.variance
            )
            trust = UNSURE + (1 - UNSURE) * alignment.certainty
        placeable = np.isfinite(values).mean(axis=1) >= LEAST_GENE_SHARE
        if self.steps.centres_samples:
            placeable &= varies(stored, axis=1)
        return placed._replace(confidence=trust * placed.confidence).only_where(placeable)


def fit_transfer(
    reference: Labelled,
    new: Floats,
    choices: Choices,
    base_factor: float | None,
    design: Design | None,
    n_threads: int,
) -> Transfer:
    """Learn the classes, and see what the samples in `new`, which stand for their cohort, need.

    Both sides have the same columns. `choices` were settled on the new cohort. `base_factor` brings its values to the
    reference's scale, and is None if nothing does.
    """
    steps, values = reference.prepared(n_threads)
    classifier = Classifier.fit(values, reference.labels, reference.patients)
    envelopes = classifier.envelopes(floor_for(values, steps))
    if len(new) < LEAST_COHORT:
        return Transfer(classifier, replace(steps, base_factor=base_factor or 1), False, None, envelopes)

    own = own_steps(new, choices, steps, n_threads) if base_factor is None else None
    steps = own or replace(steps, base_factor=base_factor or 1)
    is_shifted = envelopes[0].is_shifted(steps.transform(new, design))
    as_it_is = Transfer(classifier, steps, is_shifted, None, envelopes)
    if not (is_shifted or is_centred(new)):
        return as_it_is

    own = own or own_steps(new, choices, steps, n_threads)
    values = filled(own.transform(new))
    alignment = Alignment.fit(classifier, values)
    if alignment is None or not (is_shifted or alignment.correction > LEAST_CORRECTION):
        return as_it_is
    envelopes = [envelope.stretched_to(alignment.levels(values)) for envelope in envelopes]
    return Transfer(classifier, own, True, alignment, envelopes)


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
