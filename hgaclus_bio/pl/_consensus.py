"""The consensus heatmap, and each sample's confidence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .._anndata.layers import Data
from .._anndata.layout import named
from .._anndata.naming import Naming
from ._criteria import result_over_k
from ._strips import annotation_strips, cluster_strip, draw_strips, strip_table
from ._style import INK, categories, draw_cells, finish, key_colors, legend, literal, panels, swatch

_STRIP = 0.04
"""A strip's height, as a share of the heatmap's."""
_MOST_POINTS = 5000


def consensus(
    adata: Data,
    n_clusters: int | None = None,
    *,
    key: str | None = None,
    annotations: Sequence[str] = (),
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw a consensus matrix, with the samples ordered by cluster, under strips for the clusters and annotations.

    Parameters
    ----------
    adata
        With a result of `tl.consensus` or `tl.subtypes`.
    n_clusters
        The k to draw. By default it is the one that `tl.subtypes` kept, or the one with the lowest PAC.
    key
        The result's key; by default the first of "subtype" and "consensus" that has such a matrix.
    annotations
        Columns of ``obs`` to draw as further strips.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``.
    """
    usual = ("consensus", "subtype") if f"consensus_{n_clusters}" in adata.obsp else ("subtype", "consensus")
    key, result = result_over_k(adata, key, usual)
    kept = [
        int(k) for k in result["table"].sort_values("pac", kind="stable")["k"] if f"{key}_{k}" in adata.obsp
    ]
    if not kept:
        raise ValueError(
            f"key={key!r} has no consensus matrix. tl.consensus writes them, for up to 2,000 samples."
        )
    if (k := kept[0] if n_clusters is None else n_clusters) not in kept:
        raise ValueError(
            f"n_clusters={k!r} has no consensus matrix under key={key!r}, which has {sorted(kept)}."
        )
    labels, matrix = adata.obsm[f"{key}_labels"][str(k)].to_numpy(int), np.asarray(adata.obsp[f"{key}_{k}"])
    order = np.concatenate(
        [_seriated(matrix, np.flatnonzero(labels == c)) for c in np.unique(labels[labels >= 0])]
    )

    column = key if result.get("n_clusters") == k else f"{key}_{k}"
    clusters = adata
    if column not in adata.obs:
        clusters, column = AnnData(obs=pd.DataFrame(index=adata.obs_names)), "Best cut"
        clusters.obs[column] = named(labels, [str(c) for c in range(k)])
    strips = [first := cluster_strip(clusters, column), *annotation_strips(adata, annotations, column, first)]

    (ax,) = panels(ax, size=(6.2, 4.4 + 0.4 * len(strips)))
    matrix = matrix[np.ix_(order, order)]
    image = draw_cells(ax, matrix, cmap="Greys", vmin=0, vmax=1, extent=(0, 1, 1, 0))
    ticks = draw_strips(ax, strips, order, 1, _STRIP)
    ax.set_yticks(ticks, [literal(strip.name) for strip in strips], size=8)
    ax.set(xlim=(0, 1), ylim=(1, ticks[-1] - _STRIP / 2), xticks=[], title=f"Consensus at k = {k}")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, shrink=0.5, pad=0.02, label="Share of resamples in the same group")
    pairs = pd.DataFrame(matrix.astype(float).round(3), columns=adata.obs_names[order])
    return finish(ax, show, pd.concat([strip_table(strips, adata.obs_names, order), pairs], axis=1))


def _seriated(matrix: NDArray[np.floating], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    if len(rows) < 3:
        return rows
    return rows[leaves_list(linkage(squareform(1 - matrix[np.ix_(rows, rows)], checks=False), "average"))]


def confidence(
    adata: Data, key: str = "subtype", *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot each sample's confidence, by cluster. A dot has the colour of its runner-up, and a cross marks an outlier.

    Parameters
    ----------
    adata
        With a result of `tl.subtypes`, `tl.predict` or `tl.consensus`.
    key
        The column of ``obs`` with the clusters, such as "subtype" or "consensus_3".
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``. Past 5,000 samples, evenly spaced ones are drawn.
    """
    if f"{key}_confidence" not in adata.obs:
        rated = [
            name.removesuffix("_confidence") for name in map(str, adata.obs) if name.endswith("_confidence")
        ]
        raise KeyError(f"key={key!r} has no confidence in adata.obs; that is there for {rated or 'no key'}.")
    values, groups, colors = (
        adata.obs[f"{key}_confidence"].to_numpy(),
        categories(adata, key),
        key_colors(adata, key),
    )
    order = np.lexsort((-values, groups.codes))
    order = order[np.isfinite(values[order])]
    if not len(order):
        (ax,) = panels(ax, size=(7, 3))
        ax.text(
            0.5,
            0.5,
            "There is one group, so samples have no confidence.",
            ha="center",
            transform=ax.transAxes,
        )
        ax.set_axis_off()
        return finish(ax, show, pd.DataFrame(columns=["sample", key, "confidence"]))
    order = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_POINTS)).astype(int)]
    values, codes, places = values[order], groups.codes[order], np.arange(len(order))
    outlier = np.asarray(adata.obs.get(f"{key}_outlier", np.zeros(adata.n_obs, bool)))[order]
    runner_up = np.asarray(adata.obs[f"{key}_runner_up"], object)[order]

    (ax,), naming = panels(ax, size=(7.6, 3)), Naming.of(adata, key)
    for code in np.unique(codes):
        (own,) = np.nonzero(codes == code)
        ax.stairs(
            values[own], np.r_[own, own[-1] + 1] - 0.5, fill=True, color=colors[groups.categories[code]]
        )
    entries: dict[object, object] = {
        naming.label(groups.categories[c]): swatch(colors[groups.categories[c]], "s")
        for c in np.unique(codes)
    }
    if (unsure := (values < 0.9) & ~outlier & pd.notna(runner_up)).any():
        faces = [colors.get(name, INK) for name in runner_up[unsure]]
        ax.scatter(places[unsure], values[unsure], 26, faces, edgecolors="white", linewidths=0.6, zorder=3)
        entries["Runner-up, if under 0.9"] = swatch(INK, fillstyle="none")
    if outlier.any():
        ax.scatter(places[outlier], values[outlier], 26, INK, marker="x", clip_on=False, zorder=3)
        entries["Outlier"] = swatch(INK, "x")
    legend(ax, entries, naming.title)
    ax.set(
        xlim=(-0.5, len(order) - 0.5),
        ylim=(0, 1.02),
        xticks=[],
        xlabel="Samples, by falling confidence",
        ylabel="Confidence",
    )
    data = {
        "sample": adata.obs_names[order],
        key: groups[order],
        "confidence": values,
        "runner_up": runner_up,
    }
    return finish(ax, show, pd.DataFrame(data).assign(outlier=outlier))
