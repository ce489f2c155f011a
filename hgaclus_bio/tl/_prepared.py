"""Expression on the log scale, for markers and heatmaps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .. import _matrix
from .._anndata import select, stored
from .._anndata.formats import genes_of, model_of
from .._anndata.genes import match_genes, take_columns
from .._anndata.slots import is_result
from ..core.geometry.source import Source, stack
from ..core.prepare.imputation import fill_missing
from ..core.prepare.preparation import Choices, fit_log_scale, probe_of
from ..core.prepare.scale import LogScale
from ..core.runtime.arrays import Floats
from ..core.runtime.memory import require_memory
from ..core.subtypes.assignment import LEAST_GENE_SHARE
from ..core.subtypes.model import SubtypeModel


def prepared(adata: AnnData, key: str = "subtype", *, all_genes: bool = False) -> AnnData:
    """The log2 values behind a `tl.subtypes` result, for markers and heatmaps.

    Parameters
    ----------
    adata
        The object that `tl.subtypes` ran on.
    key
        The result's key.
    all_genes
        Keep every gene that has values, whatever `mask_var` was, and not only those that the groups rest on. A result
        on `use_rep` rests on no gene, so it always gives all of ``X``, normalised as its values suggest.

    Returns
    -------
    A new object with the samples, `obs` and colours of `adata`. ``X`` is dense, normalised and logged as recorded
    in the result, without the soft floor or weights, and with a gene's mean where a value is missing.
    """
    result = stored(adata, key)
    if "preparation" not in result:
        raise ValueError(f"uns[{key!r}] is not a result of tl.subtypes, which alone prepares its input.")
    source = select(adata, layer=result["input"].get("layer"), mask_var=None).points.source
    columns = np.arange(adata.n_vars)
    if not all_genes and (genes := genes_of(result)) is not None:
        weights = model_of(result).weights
        positions = match_genes(adata.var_names, genes, weights)
        columns = positions[(positions >= 0) & (weights > 0)]
    require_memory(4 * adata.n_obs * len(columns), "The prepared matrix", "Take some of the samples first.")
    values = np.concatenate(
        [logs[:, columns] for logs in _log_blocks(source, *_log_scale(adata, source, result))]
    )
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
    source = select(adata, layer=layer, mask_var=None).points.source
    log_scale, positions = _log_scale(adata, source, result if layer == read else {})
    if log_scale.scale == "log":
        return matrix
    blocks = _log_blocks(source, log_scale, positions)
    return stack([sparse.csr_matrix(logs) if sparse.issparse(matrix) else logs for logs in blocks])


def _log_scale(adata: AnnData, source: Source, result: dict[str, Any]) -> tuple[LogScale, NDArray[np.intp]]:
    """The step to log2, and the columns that it takes depths from.

    It is the result's own step if that still applies. The matrix may have been logged since, or its genes renamed.
    """
    probe = probe_of(source)
    if "preparation" in result and (genes := genes_of(result)) is not None:
        model = model_of(result)
        assert isinstance(model, SubtypeModel)
        positions = match_genes(adata.var_names, genes, np.zeros(len(genes)))
        if (positions >= 0).mean() >= LEAST_GENE_SHARE and model.preparation.log_scale.suits(probe):
            return model.preparation.log_scale, positions
    return fit_log_scale(probe, Choices()), np.arange(adata.n_vars)


def _log_blocks(source: Source, log_scale: LogScale, positions: NDArray[np.intp]) -> Iterator[Floats]:
    for _, values in source.dense_blocks():
        yield log_scale.transform(values, log_scale.depths(take_columns(values, positions))).astype(
            np.float32
        )
