"""The expression of chosen genes, with the samples ordered by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from scipy import sparse

from .._gene_ids import shown_names
from ..core.prepare.genes import gene_moments
from ..tl._layers import chosen_layer
from ..tl._markers import rank_markers
from ..tl._prepared import log_expression
from ._strips import annotation_strips, cluster_strip, draw_strips
from ._style import (
    DIVERGING,
    MISSING,
    categories,
    finish,
    key_colors,
    literal,
    panels,
    usual_key,
)

_MOST_SAMPLES, _MOST_NAMED, _LIMIT, _STRIP = 2000, 80, 2.5, 1.3


def heatmap(
    adata: AnnData,
    key: str | None = None,
    *,
    genes: Sequence[str] | Sequence[int] | None = None,
    n_genes: int = 50,
    annotations: Sequence[str] = (),
    gene_symbols: str | None = None,
    layer: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw standardised expression, genes down and samples across, under strips for clusters and annotations.

    Within a cluster, samples are ordered along the first principal component of the genes drawn. Past 2,000
    samples, evenly spaced ones are drawn. Missing values are grey. Counts and linear intensities are normalised
    and logged first, as in `tl.markers`.

    Parameters
    ----------
    adata
        Samples in rows.
    key
        The column of ``obs`` that holds the clusters; by default "subtype", or else "hgaclus".
    genes
        Names or positions of the genes to draw. By default they are each cluster's best `tl.markers`, or with
        a single cluster the most variable genes.
    n_genes
        How many genes to draw by default, shared among the clusters.
    annotations
        Columns of ``obs`` to draw as further strips.
    gene_symbols
        A column of ``var`` to label the genes with, where it has a value. By default they show their symbols.
    layer
        A layer to draw instead of ``X``; for a MuData object, one of its layers.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    key = key or usual_key(adata, "subtype", "hgaclus")
    key_colors(adata, key)  # All the layers of a MuData object are to share them.
    adata, layer = chosen_layer(adata, key, layer)
    codes = categories(adata, key).codes
    rows = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
    rows = np.sort(rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_SAMPLES)).astype(int)])
    strips = [cluster_strip(adata, key), *annotation_strips(adata, annotations, key)]
    adata = adata if len(rows) == adata.n_obs else adata[rows]
    codes, matrix = codes[rows], log_expression(adata, key, layer)
    columns = _marker_positions(adata, key, n_genes, layer) if genes is None else _positions(adata, genes)
    if unsorted := not len(columns):
        columns = np.argsort(-gene_moments(matrix)[1], kind="stable")[:n_genes]
    values = matrix[:, columns]
    values = values.toarray() if sparse.issparse(values) else np.asarray(values)
    mean, variance = gene_moments(values)
    values = (values - mean) / np.sqrt(np.where(variance > 0, variance, 1))
    scores, _, loadings = np.linalg.svd(np.nan_to_num(values, posinf=0, neginf=0), full_matrices=False)
    across = np.lexsort((scores[:, 0], codes))
    down = np.argsort(loadings[0]) if unsorted else np.arange(len(columns))
    rows, columns, values = rows[across], columns[down], values[across][:, down]

    (ax,) = panels(ax, size=(9, 1.4 + 0.125 * min(len(columns), _MOST_NAMED) + 0.35 * len(strips)))
    colormap, unit = colormaps[DIVERGING].with_extremes(bad=MISSING), max(1, len(columns) / _MOST_NAMED)
    drawing: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest"}
    extent = (0, len(rows), len(columns), 0)
    image = ax.imshow(values.T, cmap=colormap, vmin=-_LIMIT, vmax=_LIMIT, extent=extent, **drawing)
    ticks = draw_strips(ax, strips, rows, len(rows), unit * _STRIP)
    for border in np.flatnonzero(np.diff(codes[across])) + 1:
        ax.axvline(int(border), color="white", linewidth=2)
    labels = shown_names(adata.var, gene_symbols)[columns] if len(columns) <= _MOST_NAMED else []
    names = [*(strip.name for strip in strips), *labels]
    ax.set_yticks([*ticks, *np.arange(len(labels)) + 0.5], [literal(name) for name in names], size=7.5)
    ax.set(xlim=(0, len(rows)), ylim=(len(columns), ticks[-1] - unit * _STRIP / 2), xticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, shrink=0.4, pad=0.02, label="Standard deviations from the mean")
    return finish(ax, show)


def _marker_positions(adata: AnnData, key: str, n_genes: int, layer: str | None) -> np.ndarray:
    each = max(1, n_genes // adata.obs[key].nunique())
    return rank_markers(adata, key, each, layer)["position"].unique()


def _positions(adata: AnnData, genes: Sequence[str] | Sequence[int]) -> np.ndarray:
    wanted = pd.Index([genes] if isinstance(genes, str) else genes)
    if wanted.dtype.kind in "iu":
        return wanted.to_numpy()
    if len(unknown := wanted.difference(adata.var_names)):
        raise KeyError(f"genes has {list(unknown[:5])}, which are not in adata.var_names.")
    return adata.var_names.get_indexer_for(wanted)
