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
from ..._anndata.formats import genes_of, preparation_of
from ..._anndata.genes import take_columns
from ..._anndata.layers import Data, View, patients_of
from ..._gene_ids import GeneMatch, match_genes
from ...core.geometry.source import Padded, Source
from ...core.prepare.adjustment import Design
from ...core.prepare.preparation import lacks_values, probe_of, probe_rows
from ...core.prepare.scale import Scaling
from ...core.runtime.arrays import Floats
from ...core.runtime.naming import some
from ...core.subtypes.assignment import LEAST_GENE_SHARE
from ...core.subtypes.members import load
from ...core.subtypes.model import Layer, Measured
from ...core.transfer.cohorts import combined
from ...core.transfer.transfer import LEAST_COHORT, is_centred
from .._nuisances import design_of


class NotApplicableError(ValueError):
    """The stored model cannot take these samples."""


@dataclass(frozen=True)
class NewLayer:
    source: Source | Padded
    match: GeneMatch
    are_genes: bool = False
    n_genes: int = 0
    """Of those that the model uses, how many are there."""
    missing: NDArray[Any] = field(default_factory=lambda: np.empty(0, object))
    """The names of the others."""
    scale: str = "log"
    base_factor: float = 1.0
    design: Design | None = None

    @classmethod
    def absent(cls, n_samples: int, n_genes: int) -> "NewLayer":
        nothing = Padded(Source(np.zeros((1, n_genes)), range(1)), np.full(n_samples, -1))
        return cls(nothing, GeneMatch(np.arange(n_genes), np.arange(n_genes)))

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
    ) -> "NewLayer":
        """`view` is a layer of `data`. `result`, `var` and `weights` are the reference's for its counterpart."""
        genes, read = genes_of(result), result.get("input", result["params"])
        design = design_of(patients_of(data), result.get("preparation", {}).get("nuisances"), warn=True)
        if genes is None:
            source, columns = (
                _in_representation(view.adata, use_rep, layer, read, len(weights)),
                np.arange(len(weights)),
            )
            return cls(
                view.for_patients(source), GeneMatch(columns, columns), n_genes=len(weights), design=design
            )
        if use_rep is not None:
            raise ValueError(f"use_rep={use_rep!r} cannot apply: the reference was clustered on its genes.")

        source, match = (
            new_matrix(view.adata, layer, read.get("layer")),
            match_genes(_annotated(genes, var), view.adata.var),
        )
        present = match.reference >= 0
        missing, n_genes = genes[~present & (weights > 0)], int(np.count_nonzero(weights[present]))
        if weights[present].sum() < LEAST_GENE_SHARE * weights.sum():
            raise NotApplicableError(f"{missing_genes(missing, n_genes)} That is too many.")
        scale, factor = "log", 1.0
        if "preparation" in result:
            if not (scaling := preparation_of(result).scaling).suits(probe := probe_of(source)):
                raise NotApplicableError(other_scale(scaling, probe))
            scale, factor = scaling.scale, scaling.base_factor(probe)
        return cls(view.for_patients(source), match, True, n_genes, missing, scale, factor, design)

    def measured(self, values: Floats, rows: Any) -> Measured:
        """From the stored `values` of these `rows`."""
        in_order = take_columns(combined(values, self.match.new, self.scale), self.match.reference)
        return Measured(
            self.base_factor * in_order, self.design and self.design.take(rows), self.match.reference < 0
        )

    def is_shifted(self, layer: Layer) -> bool:
        if self._probe is None:
            return False
        return layer.envelope.is_shifted(layer.preparation.transform(*self._probe))

    def is_centred(self) -> bool:
        return self._probe is not None and is_centred(self._probe.stored[:, self.match.reference >= 0])

    @cached_property
    def _probe(self) -> Measured | None:
        """Some samples that stand for the cohort; None if it has too few, or its columns are no genes."""
        rows = (
            np.flatnonzero(self.source.rows >= 0)
            if isinstance(self.source, Padded)
            else np.arange(self.source.shape[0])
        )
        if not self.are_genes or len(rows) < LEAST_COHORT:
            return None
        values = load(self.source.subset(rows := probe_rows(rows)))
        kept = ~lacks_values(values[:, self.match.new >= 0])
        return self.measured(values[kept], rows[kept]) if kept.sum() >= LEAST_COHORT else None


def missing_genes(missing: NDArray[Any], n_present: int) -> str:
    return f"{len(missing):,} of the reference's {len(missing) + n_present:,} genes are missing: {some(missing)}."


def other_scale(scaling: Scaling, values: Floats) -> str:
    return (
        f"The reference had {scaling.scale} values, up to about {scaling.peak:,.4g}, and these go up to "
        f"{np.nanmax(values):,.4g}, so they are not on the same scale."
    )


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
    if use_rep is None:
        raise NotApplicableError(
            f"The reference was clustered on {params['matrix']}, not on genes. Project the new samples into those "
            "coordinates, for example with scanpy.tl.ingest, and name them with use_rep."
        )
    source = select(adata, use_rep=use_rep, n_pcs=params.get("n_pcs"), layer=layer).points.source
    if source.shape[1] != n_columns:
        raise ValueError(f"use_rep={use_rep!r} has {source.shape[1]} columns, and the reference {n_columns}.")
    return source
