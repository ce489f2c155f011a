"""The expression of chosen genes, with the samples ordered by cluster."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from scipy import sparse

from .._anndata.layers import Data
from .._gene_ids import shown_names
from ..core.prepare.genes import gene_moments
from ..tl._layers import chosen_layer
from ..tl._markers import rank_markers
from ..tl._prepared import log_expression
from ._strips import Strip, annotation_strips, cluster_strip, draw_strips, strip_table
from ._style import (
    DIVERGING,
    MISSING,
    categories,
    draw_cells,
    finish,
    key_colors,
    panels,
    short,
    usual_key,
)

WIDTH, LINE_INCHES = 8.6, 0.125
_MOST_SAMPLES = 2000
_MOST_NAMED = 80
"""With more genes than this, none is labelled."""
_LIMIT = 2.5
"""The z-score at either end of the colour scale."""
_STRIP = 1.3
"""The height of an annotation's strip, in lines of text."""


def heatmap(
    adata: Data,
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
    cells = Cells.of(adata, key, genes, n_genes, annotations, gene_symbols, layer)
    (ax,) = panels(ax, size=(WIDTH, cells.inches))
    return finish(ax, show, cells.draw(ax, cells.codes))


@dataclass(frozen=True)
class Cells:
    """What a heatmap shows: standardised `values` of the `rows` of the `cohort`, and the `strips` above them."""

    cohort: AnnData
    rows: np.ndarray
    codes: np.ndarray
    values: np.ndarray
    genes: np.ndarray
    strips: list[Strip]

    @classmethod
    def of(
        cls,
        adata: AnnData,
        key: str,
        genes: Sequence[str] | Sequence[int] | None,
        n_genes: int,
        annotations: Sequence[str],
        gene_symbols: str | None,
        layer: str | None,
    ) -> Cells:
        key_colors(adata, key)  # All the layers of a MuData object are to share them.
        cohort, layer = chosen_layer(adata, key, layer)
        codes = categories(cohort, key).codes
        rows = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
        rows = np.sort(rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_SAMPLES)).astype(int)])
        clusters = cluster_strip(cohort, key)
        strips = [clusters, *annotation_strips(cohort, annotations, key, clusters)]
        drawn = cohort if len(rows) == cohort.n_obs else cohort[rows]
        matrix = log_expression(drawn, key, layer)
        columns = _marker_positions(drawn, key, n_genes, layer) if genes is None else _positions(drawn, genes)
        if unsorted := not len(columns):
            columns = np.argsort(-gene_moments(matrix)[1], kind="stable")[:n_genes]
        values = matrix[:, columns]
        values = values.toarray() if sparse.issparse(values) else np.asarray(values)
        mean, variance = gene_moments(values)
        values = (values - mean) / np.sqrt(np.where(variance > 0, variance, 1))
        down = np.argsort(_first_component(values.T)) if unsorted else np.arange(len(columns))
        names = shown_names(cohort.var, gene_symbols)[columns[down]]
        return cls(cohort, rows, codes[rows], values[:, down], np.asarray(names), strips)

    @property
    def line(self) -> float:
        """The height of a line of text, in genes."""
        return max(1, len(self.genes) / _MOST_NAMED)

    @property
    def inches(self) -> float:
        return 0.8 + LINE_INCHES * min(len(self.genes), _MOST_NAMED) + 0.4 * len(self.strips)

    def draw(self, ax: Axes, blocks: np.ndarray, *, by_component: bool = True) -> pd.DataFrame:
        """Draw the samples in the order of their `blocks`, one unit wide each, and return what was drawn."""
        keys = (_first_component(self.values), blocks) if by_component else (blocks,)
        across, n_genes = np.lexsort(keys), len(self.genes)
        colormap, n = colormaps[DIVERGING].with_extremes(bad=MISSING), len(across)
        limits = {"vmin": -_LIMIT, "vmax": _LIMIT, "extent": (0, n, n_genes, 0)}
        image = draw_cells(ax, self.values[across].T, cmap=colormap, **limits)
        ticks = draw_strips(ax, self.strips, self.rows[across], n, self.line * _STRIP)
        top = ticks[-1] - self.line * _STRIP / 2
        ax.vlines(np.flatnonzero(np.diff(self.codes[across])) + 1, top, n_genes, color="white", linewidth=1.5)
        named = list(self.genes) if n_genes <= _MOST_NAMED else []
        names = [*(strip.name for strip in self.strips), *named]
        ax.set_yticks([*ticks, *np.arange(len(named)) + 0.5], [short(str(name)) for name in names], size=7.5)
        ax.set(xlim=(0, n), ylim=(n_genes, top), xticks=[])
        ax.tick_params(left=False, pad=0)
        ax.spines[:].set_visible(False)
        bar = ax.inset_axes((1.015, 0, 0.018, min(1, 1.6 / self.inches)))
        ax.figure.colorbar(image, cax=bar, ticks=[-2, 0, 2]).set_label("z-score", size=8)
        bar.tick_params(labelsize=8)
        samples = strip_table(self.strips, self.cohort.obs_names, self.rows[across])
        return pd.concat([samples, pd.DataFrame(self.values[across].round(4), columns=self.genes)], axis=1)


def _first_component(values: np.ndarray) -> np.ndarray:
    return np.linalg.svd(np.nan_to_num(values, posinf=0, neginf=0), full_matrices=False)[0][:, 0]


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
