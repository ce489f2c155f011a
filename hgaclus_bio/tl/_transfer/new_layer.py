"""The new samples' values for one layer of a stored model: in its order of genes, and on its scale."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ..._anndata import select, whole_matrix
from ..._anndata.formats import genes_of, input_of, nuisances_of, preparation_of
from ..._anndata.genes import take_columns
from ..._anndata.layers import Data, View, patients_of
from ..._gene_ids import GeneMatch, match_genes
from ...core.geometry.source import Padded, Source
from ...core.prepare.adjustment import Design
from ...core.prepare.preparation import lacks_values, probe_of, probe_rows
from ...core.runtime.arrays import Floats
from ...core.subtypes.assignment import LEAST_GENE_SHARE
from ...core.subtypes.members import load
from ...core.subtypes.model import Layer, Measured
from ...core.transfer.columns import collapse_genes, is_centred
from ...core.transfer.transfer import MIN_COHORT
from .._nuisances import design_of
from . import messages


class NotApplicableError(ValueError):
    """The stored model cannot take these samples."""


@dataclass(frozen=True)
class NewLayer:
    source: Source | Padded
    """The new samples x their own columns, as stored."""
    match: GeneMatch
    are_genes: bool = False
    """False if the columns are those of an embedding, such as a PCA."""
    n_genes: int = 0
    """How many of the genes that the model uses are there."""
    missing_genes: NDArray[Any] = field(default_factory=lambda: np.empty(0, object))
    """The names of the others."""
    scale: str = "log"
    base_factor: float = 1.0
    """Multiplies logarithms to bring them to the reference's base."""
    design: Design | None = None

    @classmethod
    def absent(cls, n_samples: int, n_genes: int) -> NewLayer:
        """For a layer of the model that the new samples lack: every value is missing."""
        all_missing = Padded(Source(np.zeros((1, n_genes)), range(1)), np.full(n_samples, -1))
        return cls(all_missing, GeneMatch.identity(n_genes))

    @classmethod
    def of(
        cls,
        data: Data,
        view: View,
        result: Mapping[str, Any],
        var: pd.DataFrame,
        weights: Floats,
        layer: str | None,
        use_rep: str | None,
    ) -> NewLayer:
        """`view` is a layer of `data`. `result`, `var` and `weights` belong to its match in the reference."""
        genes, reference_input = genes_of(result), input_of(result)
        design = design_of(patients_of(data), nuisances_of(result), warn=True)
        if genes is None:
            n_columns = len(weights)
            source = _in_representation(view.adata, use_rep, layer, reference_input, n_columns)
            return cls(
                view.for_patients(source), GeneMatch.identity(n_columns), n_genes=n_columns, design=design
            )
        if use_rep is not None:
            raise ValueError(f"use_rep={use_rep!r} cannot apply: the reference was clustered on its genes.")

        source = new_matrix(view.adata, layer, reference_input.get("layer"))
        match = match_genes(_annotated(genes, var), view.adata.var)
        is_present = match.reference >= 0
        missing_genes = genes[~is_present & (weights > 0)]
        n_genes = int(np.count_nonzero(weights[is_present]))
        if weights[is_present].sum() < LEAST_GENE_SHARE * weights.sum():
            raise NotApplicableError(f"{messages.missing_genes(missing_genes, n_genes)} That is too many.")

        scale, base_factor = "log", 1.0
        if "preparation" in result:
            scaling, subsample = preparation_of(result).scaling, probe_of(source)
            if not scaling.suits(subsample):
                raise NotApplicableError(messages.other_scale(scaling, subsample))
            scale, base_factor = scaling.scale, scaling.base_factor(subsample)
        return cls(
            view.for_patients(source),
            match,
            are_genes=True,
            n_genes=n_genes,
            missing_genes=missing_genes,
            scale=scale,
            base_factor=base_factor,
            design=design,
        )

    def measured(self, values: Floats, rows: Any) -> Measured:
        """The model's input, from the stored `values` of these `rows`."""
        by_gene = collapse_genes(values, self.match.new, self.scale)
        in_model_order = take_columns(by_gene, self.match.reference)
        design = self.design and self.design.take(rows)
        return Measured(self.base_factor * in_model_order, design, self.match.reference < 0)

    def is_shifted(self, layer: Layer) -> bool:
        """Whether the samples are all off in one direction from this `layer` of the model."""
        if self._subsample is None:
            return False
        return layer.envelope.is_shifted(layer.preparation.transform(*self._subsample))

    def is_centred(self) -> bool:
        """Whether the genes were centred on the new cohort itself."""
        if self._subsample is None:
            return False
        return is_centred(self._subsample.stored[:, self.match.reference >= 0])

    @cached_property
    def _subsample(self) -> Measured | None:
        """Some samples that stand for the cohort; None if it has too few, or its columns are not genes."""
        if isinstance(self.source, Padded):
            rows = np.flatnonzero(self.source.rows >= 0)
        else:
            rows = np.arange(self.source.shape[0])
        if not self.are_genes or len(rows) < MIN_COHORT:
            return None
        rows = probe_rows(rows)
        values = load(self.source.subset(rows))
        has_values = ~lacks_values(values[:, self.match.new >= 0])
        if has_values.sum() < MIN_COHORT:
            return None
        return self.measured(values[has_values], rows[has_values])


def new_matrix(adata: AnnData, layer: str | None, reference_layer: str | None) -> Source:
    """The layer that was named; or else the reference's, if `adata` has it; or else ``X``."""
    if layer is None and reference_layer is not None and reference_layer in adata.layers:
        layer = reference_layer
    return whole_matrix(adata, layer)


def _annotated(genes: NDArray[Any], var: pd.DataFrame) -> pd.DataFrame:
    """A model's genes, with the annotations that the reference has for them."""
    return var if np.array_equal(genes, var.index) else var[~var.index.duplicated()].reindex(genes)


def _in_representation(
    adata: AnnData, use_rep: str | None, layer: str | None, params: Mapping[str, Any], n_columns: int
) -> Source:
    """The new samples in the embedding that the reference was clustered on."""
    if use_rep is None:
        raise NotApplicableError(
            f"The reference was clustered on {params['matrix']}, not on genes. Project the new samples into those "
            "coordinates, for example with scanpy.tl.ingest, and name them with use_rep."
        )
    source = select(adata, use_rep=use_rep, n_pcs=params.get("n_pcs"), layer=layer).points.source
    if source.shape[1] != n_columns:
        raise ValueError(f"use_rep={use_rep!r} has {source.shape[1]} columns, and the reference {n_columns}.")
    return source
