"""The expression of chosen genes, with the samples ordered by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.legend import Legend
from matplotlib.transforms import offset_copy
from scipy import sparse

from .._matrix import gene_moments, stored
from ..tl._markers import rank_markers
from ._style import DIVERGING, MISSING, SEQUENTIAL, categories, finish, key_colors, literal, panels, swatch

_MOST_SAMPLES, _MOST_NAMED, _LIMIT, _STRIP = 2000, 80, 2.5, 1.3


def heatmap(
    adata: AnnData,
    key: str = "subtype",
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
    samples, evenly spaced ones are drawn. Missing values are grey.

    Parameters
    ----------
    adata
        Samples in rows.
    key
        The column of ``obs`` that holds the clusters.
    genes
        Names or positions of the genes to draw. By default they are each cluster's best `tl.markers`, or with
        a single cluster the most variable genes.
    n_genes
        How many genes to draw by default, shared among the clusters.
    annotations
        Columns of ``obs`` to draw as further strips.
    gene_symbols
        A column of ``var`` to label the genes with, where it has a value.
    layer
        A layer to draw instead of ``X``.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    codes, matrix = categories(adata, key).codes, stored(adata, layer)
    columns = _marker_positions(adata, key, n_genes, layer) if genes is None else _positions(adata, genes)
    if unsorted := not len(columns):
        columns = np.argsort(-gene_moments(matrix)[1], kind="stable")[:n_genes]
    rows = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_SAMPLES)).astype(int)]
    values = matrix[np.ix_(rows, columns)]
    values = values.toarray() if sparse.issparse(values) else np.asarray(values)
    mean, variance = gene_moments(values)
    values = (values - mean) / np.sqrt(np.where(variance > 0, variance, 1))
    scores, _, loadings = np.linalg.svd(np.nan_to_num(values, posinf=0, neginf=0), full_matrices=False)
    across = np.lexsort((scores[:, 0], codes[rows]))
    down = np.argsort(loadings[0]) if unsorted else np.arange(len(columns))
    rows, columns, values = rows[across], columns[down], values[across][:, down]

    strips = list(dict.fromkeys([key, *([annotations] if isinstance(annotations, str) else annotations)]))
    (ax,) = panels(ax, size=(9, 1.4 + 0.125 * min(len(columns), _MOST_NAMED) + 0.35 * len(strips)))
    colormap, unit = colormaps[DIVERGING].with_extremes(bad=MISSING), max(1, len(columns) / _MOST_NAMED)
    drawing: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest"}
    extent = (0, len(rows), len(columns), 0)
    image = ax.imshow(values.T, cmap=colormap, vmin=-_LIMIT, vmax=_LIMIT, extent=extent, **drawing)
    ticks = [-unit * (0.4 + _STRIP * (line + 0.5)) for line in range(len(strips))]
    for line, (name, tick) in enumerate(zip(strips, ticks, strict=True)):
        colors, entries = _strip(adata, name, is_cluster=name == key)
        half = 0.45 * unit * _STRIP
        ax.imshow(colors[None, rows], extent=(0, len(rows), tick + half, tick - half), **drawing)
        _key_beneath(ax, name, entries, line)
    for border in np.flatnonzero(np.diff(codes[rows])) + 1:
        ax.axvline(int(border), color="white", linewidth=2)
    labels = gene_names(adata, gene_symbols)[columns] if len(columns) <= _MOST_NAMED else []
    ax.set_yticks(
        [*ticks, *np.arange(len(labels)) + 0.5], [literal(name) for name in (*strips, *labels)], size=7.5
    )
    ax.set(xlim=(0, len(rows)), ylim=(len(columns), ticks[-1] - unit * _STRIP / 2), xticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, shrink=0.4, pad=0.02, label="Standard deviations from the mean")
    return finish(ax, show)


def gene_names(adata: AnnData, gene_symbols: str | None) -> np.ndarray:
    names = np.asarray(adata.var_names, object)
    return (
        names
        if gene_symbols is None
        else np.where(adata.var[gene_symbols].isna(), names, adata.var[gene_symbols])
    )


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


def _strip(adata: AnnData, name: str, *, is_cluster: bool) -> tuple[np.ndarray, dict[str, Any]]:
    """Each sample's colour, and a legend."""
    if (
        not is_cluster
        and name in adata.obs
        and adata.obs[name].dtype.kind in "iuf"
        and adata.obs[name].nunique() > 6
    ):
        values = adata.obs[name].to_numpy(float, na_value=np.nan)
        # This also replaces R's NA, a signalling NaN, on which arithmetic warns.
        values = np.where(np.isfinite(values), values, np.nan)
        low, high, colormap = (
            np.nanmin(values),
            np.nanmax(values),
            colormaps[SEQUENTIAL].with_extremes(bad=MISSING),
        )
        return colormap((values - low) / (high - low)), {
            f"{low:.3g}": colormap(0.0),
            f"{high:.3g}": colormap(1.0),
        }
    groups = categories(adata, name)
    # Another set of colours keeps an annotation from looking like the clusters.
    others = [
        colormaps["Set2" if len(groups.categories) <= 7 else "tab20"](i % 20)
        for i in range(len(groups.categories))
    ]
    colors = list(key_colors(adata, name).values()) if is_cluster else others
    labels = [f"{level:g}" if isinstance(level, float) else str(level) for level in groups.categories]
    return to_rgba_array([*colors, MISSING])[groups.codes], dict(zip(labels, colors, strict=False))


def _key_beneath(ax: Axes, name: str, entries: dict[str, Any], line: int) -> None:
    """Add one line of legend under the plot, as long as fits."""
    shown = [(f"{name}:", "none"), *entries.items()]
    fitting = max(2, int((np.cumsum([len(label) + 5 for label, _ in shown]) < 125).sum()))
    shown = shown if fitting >= len(shown) else [*shown[:fitting], ("…", "none")]
    place = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-13 * line, units="points")
    handles, labels = [swatch(color, "s") for _, color in shown], [literal(label) for label, _ in shown]
    style: dict[str, Any] = {
        "frameon": False,
        "fontsize": 8,
        "handletextpad": 0,
        "columnspacing": 0.6,
        "ncols": len(shown),
    }
    key = Legend(
        ax, handles, labels, loc="upper left", bbox_to_anchor=(-0.04, 0), bbox_transform=place, **style
    )
    ax.add_artist(key).set_clip_on(False)
