"""Expression on the log scale, for markers and heatmaps."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .. import _matrix
from .._anndata import stored, whole_matrix
from .._anndata.formats import genes_of, model_of, preparation_of
from .._anndata.genes import positions_of, take_columns
from .._anndata.layers import Data
from .._anndata.slots import is_result
from ..core.geometry.source import Source, stack
from ..core.prepare.adjustment import Design
from ..core.prepare.imputation import fill_missing
from ..core.prepare.preparation import Choices, Preparation, probe_of
from ..core.prepare.recognition import UNLOGGED
from ..core.prepare.scale import Scaling
from ..core.runtime.arrays import Floats
from ..core.runtime.memory import require_memory
from ..core.subtypes.assignment import LEAST_GENE_SHARE
from ._layers import chosen_layer
from ._nuisances import design_of


def prepared(
    adata: Data, key: str = "subtype", *, all_genes: bool = False, layer: str | None = None
) -> AnnData:
    """The log values behind a `tl.subtypes` result, for markers and heatmaps.

    Parameters
    ----------
    adata
        The object that `tl.subtypes` ran on.
    key
        The result's key.
    all_genes
        Keep every gene that has values, whatever `mask_var` was, and not only those that the groups rest on. A result
        on `use_rep` rests on no gene, so it always gives all of ``X``, normalised as its values suggest.
    layer
        For a MuData object, one of its layers.

    Returns
    -------
    A new object with the samples, `obs` and colours of `adata`. ``X`` is dense, normalised, logged and cleared of
    batches as recorded in the result, without the floor, trend or weights, and with a gene's mean
    where a value is missing.
    """
    adata, _ = chosen_layer(adata, key, layer)
    result = stored(adata, key)
    if "preparation" not in result:
        raise ValueError(f"uns[{key!r}] is not a result of tl.subtypes, which alone prepares its input.")
    source = whole_matrix(adata, result["input"].get("layer"))
    columns = np.arange(adata.n_vars)
    if not all_genes and (genes := genes_of(result)) is not None:
        weights = result["weights"] if "weights" in result else model_of(result).weights
        positions = positions_of(genes, adata.var_names)
        columns = positions[(positions >= 0) & (weights > 0)]
    require_memory(4 * adata.n_obs * len(columns), "The prepared matrix", "Take some of the samples first.")
    values = np.concatenate([logs[:, columns] for logs in _Steps.of(adata, source, result).blocks(source)])
    measured = ~np.isnan(values).all(axis=0)
    values = values if measured.all() else values[:, measured]
    fill_missing(values, "mean")
    colors = {name: value for name, value in adata.uns.items() if name.endswith("_colors")}
    return AnnData(values, adata.obs.copy(), adata.var.iloc[columns[measured]].copy(), colors)


def log_expression(adata: AnnData, key: str, layer: str | None) -> Any:
    """``X`` or a layer, normalised and logged unless it is on a log scale already. Sparse counts stay sparse.

    If `tl.subtypes` made ``obs[key]``, the default is the matrix that it read, prepared as it was then.
    """
    result = stored(adata, key) if is_result(adata.uns.get(key)) else {}
    read = result.get("input", {}).get("layer")
    layer = read if layer is None and read is not None and read in adata.layers else layer
    matrix = _matrix.stored(adata, layer)
    source = whole_matrix(adata, layer)
    steps = _Steps.of(adata, source, result if layer == read else {})
    if steps.change_nothing:
        return matrix
    stays_sparse = sparse.issparse(matrix) and steps.design is None
    return stack([sparse.csr_matrix(logs) if stays_sparse else logs for logs in steps.blocks(source)])


class _Steps(NamedTuple):
    """The scale, depth and nuisances of a preparation. `positions` are the columns of the genes that it knows."""

    scaling: Scaling
    positions: NDArray[np.intp]
    detection_limit: float = np.nan
    design: Design | None = None
    preparation: Preparation | None = None

    @classmethod
    def of(cls, adata: AnnData, source: Source, result: dict[str, Any]) -> _Steps:
        """The result's own, if they still apply. The matrix may have been logged since, or its genes renamed."""
        probe = probe_of(source)
        if "preparation" in result and (genes := genes_of(result)) is not None:
            own, positions = preparation_of(result), positions_of(genes, adata.var_names)
            if (positions >= 0).mean() >= LEAST_GENE_SHARE and own.scaling.suits(probe):
                design = design_of(adata, result["preparation"].get("nuisances"))
                return cls(own.scaling, positions, own.detection_limit, design, own)
        choices = Choices().for_values(probe, adata.n_vars)
        # Logarithms that no result vouches for are taken as the user prepared them.
        scaling = Scaling.fit(probe, str(choices.scale), None if choices.scale in UNLOGGED else False)
        return cls(scaling, np.arange(adata.n_vars))

    @property
    def change_nothing(self) -> bool:
        as_stored = self.scaling.scale not in UNLOGGED and self.scaling.size_factors is None
        return as_stored and self.design is None and np.isnan(self.detection_limit)

    def blocks(self, source: Source) -> Iterator[Floats]:
        known = self.positions >= 0
        for span, values in source.dense_blocks():
            logs = self.scaling.transform(values, self.scaling.depths(take_columns(values, self.positions)))
            logs[np.isnan(logs)] = self.detection_limit
            if self.design is not None and self.preparation is not None:
                cleared = self.preparation.without_nuisances(
                    take_columns(logs, self.positions), self.design.take(span)
                )
                logs[:, self.positions[known]] = cleared[:, known]
            yield logs.astype(np.float32)
