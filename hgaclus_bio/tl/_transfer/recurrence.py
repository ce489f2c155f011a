"""Run the tests of core/transfer/validation.py on a prediction, in each of its layers, and combine them."""

from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.transfer.columns import mean_imputed
from ...core.transfer.discriminant import one_per_patient
from ...core.transfer.validation import ClassEvidence, class_evidence, joint_axis_p_values, share_p_values
from .._nuisances import patient_numbers, replicate_column
from .learned import LearnedLayer
from .prediction import Prediction

MIN_PATIENTS = 6
MIN_CONFIDENCE = 0.5
"""A sample counts for its class if that is likelier than all other kinds together."""


class LayerEvidence(NamedTuple):
    """The evidence for one class in one layer."""

    layer: LearnedLayer
    evidence: ClassEvidence

    @property
    def p_value(self) -> float:
        return max(self.evidence.p_axis, self.evidence.p_markers)


class Recurrence(NamedTuple):
    """Each field has an entry, or a row, for each class."""

    sizes: NDArray[np.intp]
    """How many samples count for the class."""
    p_values: pd.DataFrame
    """The columns are `p_axis`, `p_markers` and `p_share`."""
    best_layers: list[LayerEvidence]
    """The layer that shows the class best."""


def recurrence_of(prediction: Prediction, rng: np.random.Generator) -> Recurrence:
    """Test whether each class recurs in the cohort that was predicted."""
    layers = prediction.learned_layers
    n_classes = len(layers[0].classes)
    labels = _confident_labels(prediction)
    patients = patient_numbers(prediction.data, replicate_column(prediction.data, None))
    rows_by_layer = [
        layer.cohort_rows[one_per_patient(labels[layer.cohort_rows], patients[layer.cohort_rows])]
        for layer in layers
    ]
    if len(rows_by_layer[0]) < MIN_PATIENTS:
        raise ValueError(
            f"Validation needs at least {MIN_PATIENTS} patients with values, not {len(rows_by_layer[0])}."
        )

    tested_layers = [
        _evidence_in(layer, rows, labels, rng)
        for layer, rows in zip(layers, rows_by_layer, strict=True)
        if len(rows) >= MIN_PATIENTS
    ]
    # Each class is judged in the layer that shows it best, with a Bonferroni correction for that choice.
    best_layers = [
        min(in_each_layer, key=lambda candidate: candidate.p_value)
        for in_each_layer in zip(*tested_layers, strict=True)
    ]
    p_values = pd.DataFrame([best.evidence for best in best_layers])[["p_axis", "p_markers"]]
    p_values = (len(tested_layers) * p_values).clip(upper=1)
    if len(layers) > 1 and (p_joint := _joint_axis_test(layers, rows_by_layer, rng)):
        # The better of the best layer and all layers together, corrected likewise.
        p_values["p_axis"] = (2 * np.minimum(p_values["p_axis"], p_joint)).clip(upper=1)

    rows_in_any_layer = np.unique(np.concatenate(rows_by_layer))
    p_values["p_share"] = share_p_values(labels[rows_in_any_layer], *_true_and_held_out_labels(layers))
    return Recurrence(np.bincount(labels[labels >= 0], minlength=n_classes), p_values, best_layers)


def _confident_labels(prediction: Prediction) -> NDArray[np.int32]:
    """Each sample's class number, or -1 if it counts for none. None counts in a cohort that could not be aligned."""
    calls = prediction.calls
    if prediction.is_shifted_but_unaligned:
        return np.full(len(calls), -1, np.int32)
    # The threshold applies to a sample's own confidence, without the factor for the cohort as a whole.
    is_confident = calls["confidence"] > MIN_CONFIDENCE * prediction.cohort_confidence
    numbers = pd.Index(prediction.learned_layers[0].classes).get_indexer(calls["label"].astype(object))
    return np.where(is_confident, numbers, -1).astype(np.int32)


def _evidence_in(
    layer: LearnedLayer, rows: NDArray[np.intp], labels: NDArray[np.int32], rng: np.random.Generator
) -> list[LayerEvidence]:
    """An entry for each class, from these `rows` of the cohort."""
    values = mean_imputed(layer.preprocessed(rows))
    by_class = class_evidence(
        layer.transfer.classifier, layer.independent_training_rows, values, labels[rows], rng
    )
    return [LayerEvidence(layer, evidence) for evidence in by_class]


def _joint_axis_test(
    layers: list[LearnedLayer], rows_by_layer: list[NDArray[np.intp]], rng: np.random.Generator
) -> list[float] | None:
    """On the patients of both cohorts who have every layer; None if those are too few, or lack a class."""
    rows_by_name = []
    for layer in layers:
        rows = layer.independent_training_rows
        rows_by_name.append(pd.Series(rows, layer.training_patients.index[rows]))
    # Layers x patients of the reference: each one's row among that layer's training samples.
    reference_rows = pd.concat(rows_by_name, axis=1, join="inner").to_numpy().T
    cohort_rows = reduce(np.intersect1d, rows_by_layer)

    reference_labels = layers[0].transfer.classifier.labels[reference_rows[0]]
    class_sizes = np.bincount(reference_labels, minlength=len(layers[0].classes))
    if len(cohort_rows) < MIN_PATIENTS or class_sizes.min() < 2:
        return None
    side_by_side = [
        (layer.transfer.classifier, rows, mean_imputed(layer.preprocessed(cohort_rows)))
        for layer, rows in zip(layers, reference_rows, strict=True)
    ]
    return joint_axis_p_values(side_by_side, rng)


def _true_and_held_out_labels(layers: list[LearnedLayer]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The classes of the reference's patients, and those that all their layers give them when they are held out."""
    labels, log_likelihoods = [], []
    for layer in layers:
        classifier, rows = layer.transfer.classifier, layer.independent_training_rows
        # Layers are joined by sample name. In a cohort of one layer, names may repeat.
        index = rows if len(layers) == 1 else layer.training_patients.index[rows]
        labels.append(pd.Series(classifier.labels[rows], index))
        log_likelihoods.append(pd.DataFrame(classifier.held_out_log_likelihoods[rows], index))
    true = pd.concat(labels).groupby(level=0).first()
    held_out = pd.concat(log_likelihoods).groupby(level=0).sum().idxmax(axis=1)
    return true.to_numpy(np.int32), held_out.to_numpy(np.int32)
