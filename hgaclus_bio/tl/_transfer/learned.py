"""Place new samples by a classifier that is learned from the reference on the genes that both have."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._anndata.layers import Data, View, patients_of
from ..._gene_ids import GeneMatch, match_genes
from ...core.geometry.source import Padded, Source
from ...core.prepare.adjustment import Design
from ...core.prepare.preparation import Choices, lacks_values, probe_rows
from ...core.prepare.recognition import recognise_scale
from ...core.prepare.scale import Scaling
from ...core.runtime.arrays import Floats
from ...core.runtime.naming import some
from ...core.runtime.threads import thread_count
from ...core.subtypes.members import load
from ...core.subtypes.resampling import POOL_ROWS
from ...core.transfer.cohorts import NewCohort, TrainingSet
from ...core.transfer.columns import collapse_genes
from ...core.transfer.discriminant import balanced_accuracy, one_per_patient
from ...core.transfer.transfer import MIN_COHORT, Transfer, fit_transfer
from ...core.transfer.votes import Votes
from .._nuisances import design_of
from . import messages
from .new_layer import new_matrix
from .reference import Reference, evenly_spaced

MIN_SHARED_GENES = 100
"""Fewer shared genes must be half of one side's, as with a panel. Otherwise they may match by accident."""
PRIVATE_GENE_SHARE = 0.1
"""Two cohorts are from different platforms if each has this share of genes that the other lacks."""
MIN_SKILL = 0.2
"""The shared genes tell the classes apart if they take the accuracy this share of the way from chance to 1."""


class LearnedLayer(NamedTuple):
    """A classifier that was learned from one layer of the reference, and the new samples' values in that layer."""

    reference: Reference
    transfer: Transfer
    classes: list[str]
    training_patients: pd.Series
    """The patient's number for each sample that the classes were learned from, indexed by the sample's name."""
    match: GeneMatch
    source: Source | Padded
    """The new samples x their own genes, as stored."""
    scale: str
    design: Design | None
    cohort_rows: NDArray[np.intp]
    """The new samples that stood for the cohort in fitting: those with values, or `POOL_ROWS` of them."""

    @classmethod
    def fit(cls, data: Data, view: View, reference: Reference, layer: str | None) -> LearnedLayer:
        source = view.for_patients(new_matrix(view.adata, layer, reference.layer))
        match = _shared_genes(reference.adata.var, view.adata.var)
        training, classes = reference.training_set(min_patients=2)

        rows = np.arange(data.n_obs) if view.rows is None else np.flatnonzero(view.rows >= 0)
        rows = rows[evenly_spaced(len(rows), POOL_ROWS)]
        values = load(source.subset(rows))
        has_values = ~lacks_values(values[:, match.new >= 0])
        if not has_values.any():
            raise ValueError(messages.NO_SAMPLE)
        rows, values = rows[has_values], values[has_values]
        design = design_of(patients_of(data), reference.nuisances)
        cohort = _new_cohort(values, design and design.take(rows), training, match)

        return cls(
            reference=reference,
            transfer=fit_transfer(training, match.reference, cohort, thread_count(None)),
            classes=classes,
            training_patients=pd.Series(training.patients, reference.adata.obs_names[training.rows]),
            match=match,
            source=source,
            scale=str(cohort.choices.scale),
            design=design,
            cohort_rows=rows,
        )

    def votes(self) -> Votes:
        """For all the new samples, which are read in blocks."""
        return Votes.joined(
            self.transfer.votes(*self._on_shared_genes(values, rows))
            for rows, values in self.source.dense_blocks()
        )

    def preprocessed(self, rows: NDArray[np.intp]) -> Floats:
        """These new samples' values for the classifier's genes."""
        values = load(self.source.subset(rows))
        return self.transfer.preprocessing.transform(*self._on_shared_genes(values, rows))

    def _on_shared_genes(self, values: Floats, rows: Any) -> tuple[Floats, Design | None]:
        return collapse_genes(values, self.match.new, self.scale), self.design and self.design.take(rows)

    @property
    def independent_training_rows(self) -> NDArray[np.intp]:
        """Among the classifier's training samples, one for each patient in each class."""
        return one_per_patient(self.transfer.classifier.labels, self.training_patients.to_numpy())

    @property
    def accuracy(self) -> float:
        """The cross-validated balanced accuracy in the reference, on the shared genes."""
        classifier = self.transfer.classifier
        return balanced_accuracy(classifier.labels, classifier.held_out_labels)

    @property
    def tells_classes_apart(self) -> bool:
        chance = 1 / len(self.classes)
        return self.accuracy >= chance + MIN_SKILL * (1 - chance)

    @property
    def is_aligned(self) -> bool:
        return self.transfer.alignment is not None

    @property
    def is_usable(self) -> bool:
        """Whether it tells the classes apart, and the cohort is either aligned or in no need of that."""
        return self.tells_classes_apart and (self.is_aligned or not self.transfer.is_shifted)

    @property
    def genes_suggest_another_platform(self) -> bool:
        return all((gene_numbers < 0).mean() > PRIVATE_GENE_SHARE for gene_numbers in self.match)

    def summary(self) -> str:
        where = "" if self.reference.name is None else f" of {self.reference.name!r}"
        text = (
            f"The classes were learned on the {self.match.n_shared:,} shared genes{where}, with a cross-validated "
            f"balanced accuracy of {self.accuracy:.2f} in the reference. "
        )
        if self.transfer.alignment is None:
            return text + "Each sample was placed by itself."
        text += "The cohort was aligned to the reference, allowing for a different mix of classes."
        if self.transfer.alignment.p_mixture < 0.5:
            text += " It could also be one population of another kind, so its confidence is low."
        return text


def _new_cohort(values: Floats, design: Design | None, reference: TrainingSet, match: GeneMatch) -> NewCohort:
    """Recognise the scale of the new `values`, and whether it is the reference's.

    That is best judged on all of each side's genes. A panel's few are compared with the same genes in the reference.
    """
    is_panel = values.shape[1] < MIN_SHARED_GENES
    if is_panel:
        reference = reference.on_genes(match.reference)
    scaling = Scaling.fit(probe_rows(reference.values), str(reference.choices.scale), normalize=False)
    subsample = probe_rows(values)
    has_reference_scale = scaling.suits(subsample)
    if not has_reference_scale and len(values) < MIN_COHORT:
        raise ValueError(
            f"{messages.other_scale(scaling, subsample)} {messages.too_few_to_align(len(values))}"
        )

    if is_panel:
        scale = scaling.scale if has_reference_scale else recognise_scale(subsample)
        base_factor = 1.0
    else:
        scale = None  # Recognised by `for_values`.
        base_factor = scaling.base_factor(subsample)
    choices = Choices(scale, geometry=reference.choices.geometry).for_values(values, match.n_shared)
    shared_values = collapse_genes(values, match.new, str(choices.scale))
    return NewCohort(shared_values, choices, design, has_reference_scale, base_factor)


def _shared_genes(reference: pd.DataFrame, new: pd.DataFrame) -> GeneMatch:
    match = match_genes(reference, new)
    if match.n_shared < min(MIN_SHARED_GENES, len(reference) / 2, len(new) / 2):
        raise ValueError(
            f"The two cohorts share only {match.n_shared:,} genes; too many are missing. The reference has "
            f"{some(reference.index[:3])}, and the new samples {some(new.index[:3])}. Genes match by name, symbol, "
            "Ensembl or Entrez ID, so probes need a column of one of those."
        )
    return match
