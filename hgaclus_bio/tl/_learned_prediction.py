"""Place new samples by a classifier that is learned from the reference on the genes that both have."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._gene_ids import GeneMatch, match_genes
from ..core.geometry.source import Source
from ..core.prepare.adjustment import Design
from ..core.prepare.preparation import Choices, lacks_values, probe_rows
from ..core.prepare.recognition import recognise_scale
from ..core.prepare.scale import Scaling
from ..core.runtime.naming import some
from ..core.runtime.threads import thread_count
from ..core.subtypes.assignment import Placement
from ..core.subtypes.members import load
from ..core.subtypes.resampling import POOL_ROWS
from ..core.transfer.cohorts import combined
from ..core.transfer.transfer import LEAST_COHORT, Transfer, fit_transfer
from ._nuisances import design_of
from ._reference import Reference, evenly_spaced
from ._stored_prediction import new_matrix, other_scale, ratings_of

ENOUGH_GENES = 100
"""Fewer shared genes must be half of one side's, as with a panel. Otherwise they may match by accident."""
OWN_GENES = 0.1
"""Two cohorts are from different platforms if each has this share of genes that the other lacks."""
NO_SAMPLE = "No sample can be placed: each is constant, or lacks over half of the genes in use."


class Learned(NamedTuple):
    """A `transfer` to the samples in `source`, of which `rows` stood for the cohort."""

    transfer: Transfer
    classes: list[str]
    reference_patients: NDArray[np.intp]
    match: GeneMatch
    source: Source
    scale: str
    design: Design | None
    rows: NDArray[np.intp]

    @classmethod
    def fit(cls, adata: AnnData, reference: Reference, layer: str | None) -> "Learned":
        source, match = (
            new_matrix(adata, layer, reference.layer),
            _shared_genes(reference.adata.var, adata.var),
        )
        labelled, classes = reference.labelled(least_patients=2)
        rows = evenly_spaced(adata.n_obs, POOL_ROWS)
        values = load(source.subset(rows))
        if (lacking := lacks_values(values[:, match.new >= 0])).all():
            raise ValueError(NO_SAMPLE)
        rows, values = rows[~lacking], values[~lacking]

        # All of a side's genes tell its scale best. A few are only compared with the same ones in the reference.
        is_panel, shared = adata.n_vars < ENOUGH_GENES, labelled.on_genes(match.reference)
        scaling = Scaling.fit(
            probe_rows((shared if is_panel else labelled).values), str(shared.choices.scale), False
        )
        probe = probe_rows(values)
        factor = (1.0 if is_panel else scaling.base_factor(probe)) if scaling.suits(probe) else None
        if factor is None and len(rows) < LEAST_COHORT:
            raise ValueError(f"{other_scale(scaling, probe)} {too_few_to_align(len(rows))}")
        known_scale = None if not is_panel else scaling.scale if factor else recognise_scale(probe)
        choices = Choices(known_scale, geometry=shared.choices.geometry).for_values(values, match.n_shared)

        scale, design = str(choices.scale), design_of(adata, reference.nuisances)
        values = combined(values, match.new, scale)
        transfer = fit_transfer(
            shared, values, choices, factor, design and design.take(rows), thread_count(None)
        )
        return cls(transfer, classes, shared.patients, match, source, scale, design, rows)

    def ratings(self) -> pd.DataFrame:
        placed = Placement.joined(
            self.transfer.predict(
                combined(values, self.match.new, self.scale), self.design and self.design.take(span)
            )
            for span, values in self.source.dense_blocks()
        )
        return ratings_of(placed, self.classes)

    def prepared(self, rows: NDArray[np.intp]) -> np.ndarray:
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


def _shared_genes(reference: pd.DataFrame, new: pd.DataFrame) -> GeneMatch:
    match = match_genes(reference, new)
    if match.n_shared < min(ENOUGH_GENES, len(reference) / 2, len(new) / 2):
        raise ValueError(
            f"The two cohorts share only {match.n_shared:,} genes; too many are missing. The reference has "
            f"{some(reference.index[:3])}, and the new samples {some(new.index[:3])}. Genes match by name, symbol, "
            "Ensembl or Entrez ID, so probes need a column of one of those."
        )
    return match
