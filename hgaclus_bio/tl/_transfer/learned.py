"""Place new samples by a classifier that is learned from the reference on the genes that both have."""

from typing import NamedTuple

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
from ...core.transfer.cohorts import Labelled, NewCohort, combined
from ...core.transfer.transfer import LEAST_COHORT, Transfer, fit_transfer
from ...core.transfer.votes import Votes
from .._nuisances import design_of
from .new_layer import new_matrix, other_scale
from .reference import Reference, evenly_spaced

ENOUGH_GENES = 100
"""Fewer shared genes must be half of one side's, as with a panel. Otherwise they may match by accident."""
OWN_GENES = 0.1
"""Two cohorts are from different platforms if each has this share of genes that the other lacks."""
NO_SAMPLE = "No sample can be placed: each is constant, or lacks over half of the genes in use."


class Learned(NamedTuple):
    """A `transfer` from one layer of a `reference` to the samples in `source`, of which `rows` stood for the cohort."""

    reference: Reference
    transfer: Transfer
    classes: list[str]
    members: pd.Series
    """The patient of each of the reference's samples that the classes were learned from, by its name."""
    match: GeneMatch
    source: Source | Padded
    scale: str
    design: Design | None
    rows: NDArray[np.intp]

    @classmethod
    def fit(cls, data: Data, view: View, reference: Reference, layer: str | None) -> "Learned":
        source = view.for_patients(new_matrix(view.adata, layer, reference.layer))
        match = _shared_genes(reference.adata.var, view.adata.var)
        labelled, classes = reference.labelled(least_patients=2)
        rows = np.arange(data.n_obs) if view.rows is None else np.flatnonzero(view.rows >= 0)
        values = load(source.subset(rows := rows[evenly_spaced(len(rows), POOL_ROWS)]))
        if (lacking := lacks_values(values[:, match.new >= 0])).all():
            raise ValueError(NO_SAMPLE)
        rows, values, design = (
            rows[~lacking],
            values[~lacking],
            design_of(patients_of(data), reference.nuisances),
        )
        cohort = _new_cohort(values, design and design.take(rows), labelled, match)
        transfer = fit_transfer(labelled, match.reference, cohort, thread_count(None))
        return cls(
            reference,
            transfer,
            classes,
            pd.Series(labelled.patients, reference.adata.obs_names[labelled.rows]),
            match,
            source,
            str(cohort.choices.scale),
            design,
            rows,
        )

    def votes(self) -> Votes:
        return Votes.joined(
            self.transfer.votes(
                combined(values, self.match.new, self.scale), self.design and self.design.take(span)
            )
            for span, values in self.source.dense_blocks()
        )

    def prepared(self, rows: NDArray[np.intp]) -> Floats:
        values = combined(load(self.source.subset(rows)), self.match.new, self.scale)
        return self.transfer.steps.transform(values, self.design and self.design.take(rows))

    @property
    def accuracy(self) -> float:
        """The cross-validated balanced accuracy in the reference, on the shared genes."""
        classifier = self.transfer.classifier
        return balanced_accuracy(classifier.labels, classifier.cross_validated)

    @property
    def has_own_genes(self) -> bool:
        return all((side < 0).mean() > OWN_GENES for side in self.match)


def balanced_accuracy(labels: NDArray[np.integer], found: NDArray[np.integer]) -> float:
    return float(np.mean(np.bincount(labels, labels == found) / np.bincount(labels)))


def too_few_to_align(n: int) -> str:
    return (
        f"Another platform is aligned to the reference as a cohort, which takes at least {LEAST_COHORT} samples of "
        f"two or more classes, and not {n}. Give them together with others from their platform."
    )


def _new_cohort(values: Floats, design: Design | None, reference: Labelled, match: GeneMatch) -> NewCohort:
    """Tell the scale of the new `values`, and whether it is the reference's.

    All of a side's genes tell that best. A panel's few are compared with the same genes in the reference.
    """
    is_panel, probe = values.shape[1] < ENOUGH_GENES, probe_rows(values)
    comparable = reference.on_genes(match.reference) if is_panel else reference
    scaling = Scaling.fit(probe_rows(comparable.values), str(reference.choices.scale), False)
    is_same_scale = scaling.suits(probe)
    if not is_same_scale and len(values) < LEAST_COHORT:
        raise ValueError(f"{other_scale(scaling, probe)} {too_few_to_align(len(values))}")
    if is_panel:
        scale, base_factor = scaling.scale if is_same_scale else recognise_scale(probe), 1.0
    else:
        scale, base_factor = None, scaling.base_factor(probe)
    choices = Choices(scale, geometry=reference.choices.geometry).for_values(values, match.n_shared)
    return NewCohort(
        combined(values, match.new, str(choices.scale)), choices, design, is_same_scale, base_factor
    )


def _shared_genes(reference: pd.DataFrame, new: pd.DataFrame) -> GeneMatch:
    match = match_genes(reference, new)
    if match.n_shared < min(ENOUGH_GENES, len(reference) / 2, len(new) / 2):
        raise ValueError(
            f"The two cohorts share only {match.n_shared:,} genes; too many are missing. The reference has "
            f"{some(reference.index[:3])}, and the new samples {some(new.index[:3])}. Genes match by name, symbol, "
            "Ensembl or Entrez ID, so probes need a column of one of those."
        )
    return match
