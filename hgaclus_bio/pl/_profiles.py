"""Plots of gene clusters: their mean profiles, and a self-organizing map."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import CenteredNorm
from scipy import sparse

from .._anndata import stored
from .._anndata.naming import Naming
from ..core.baselines.grid import Grid
from ._style import (
    DIVERGING,
    FAINT,
    INK,
    PALETTE,
    SEQUENTIAL,
    categories,
    finish,
    key_colors,
    legend,
    literal,
    panels,
)

_MOST_TITLED = 144
# The part of a cell, across and down, that its profile fills.
_LEFT, _WIDTH, _TOP, _HEIGHT = 0.05, 0.9, 0.2, 0.72


def profiles(
    adata: AnnData,
    key: str = "som",
    *,
    x: str | None = None,
    layer: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw each cluster's mean profile, with a band of one standard deviation, on a common scale.

    The clusters of `tl.som` lie where their nodes do, and those of any other method in order.

    Parameters
    ----------
    adata
        Genes in rows, conditions in columns.
    key
        The column of ``obs`` that holds the clusters.
    x
        A numeric column of ``var``, such as the time, that places the conditions. By default they are evenly
        spaced in their order.
    layer
        A layer to draw instead of ``X``.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    groups = categories(adata, key).remove_unused_categories()
    mean, spread, sizes = _moments(adata.X if layer is None else adata.layers[layer], groups)
    places = np.arange(adata.n_vars) if x is None else adata.var[x].to_numpy(float)
    order = np.argsort(places, kind="stable")
    across = _LEFT + _WIDTH * (places[order] - places.min()) / (np.ptp(places) or 1)
    low, high = np.nanmin(mean - spread), np.nanmax(mean + spread)
    down, left = _cells(adata, key, groups).T
    height, width = int(down.max()) + 1, left.max() + 1

    def level(values: Any) -> np.ndarray:
        return _TOP + _HEIGHT * (high - values) / (high - low or 1)

    def lines(values: np.ndarray) -> np.ndarray:
        return np.stack([left[:, None] + across, down[:, None] + level(values[:, order])], axis=-1)

    (ax,) = panels(ax, size=(min(1.65 * width + 0.6, 14), min(1.2 * height + 0.6, 12)))
    box = np.array([[0, 0], [_WIDTH, 0], [_WIDTH, _HEIGHT], [0, _HEIGHT]]) + np.array([_LEFT, _TOP])
    ax.add_collection(
        PolyCollection(list(np.c_[left, down][:, None] + box), facecolors="#f4f5f7", linewidths=0)
    )
    bands = np.concatenate([lines(mean - spread), lines(mean + spread)[:, ::-1]], axis=1)
    ax.add_collection(PolyCollection(list(bands), facecolors=PALETTE[0], alpha=0.22, linewidths=0))
    titled = len(sizes) <= _MOST_TITLED
    ax.add_collection(LineCollection(list(lines(mean)), colors=PALETTE[0], linewidths=1.5 if titled else 0.5))
    ax.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    if titled:
        for name, size, start, top in zip(
            groups.categories, sizes, left + _LEFT, down + _TOP - 0.02, strict=True
        ):
            ax.text(start, top, f"{literal(name)}  (n = {size:,})", fontsize=8, va="bottom", color=INK)
        marks = np.array([low, high] if low >= 0 or high <= 0 else [low, 0, high])
        rows, columns = np.arange(height)[:, None], np.arange(int(width))[:, None]
        ax.set_yticks((rows + level(marks)).ravel(), [f"{mark:.2g}" for mark in marks] * height)
        ends = [
            literal(name if len(name) < 10 else name[:8] + "…") for name in adata.var_names[order[[0, -1]]]
        ]
        ax.set_xticks((columns + across[[0, -1]]).ravel(), ends * int(width))
        for position, label in enumerate(ax.get_xticklabels()):
            label.set_horizontalalignment("right" if position % 2 else "left")
        ax.tick_params(labelsize=7, length=0, labelcolor=FAINT)
    ax.set(xlabel=literal(x or "Conditions").capitalize(), ylabel="Expression")
    index = pd.MultiIndex.from_product([groups.categories, adata.var_names], names=["cluster", "condition"])
    return finish(ax, show, pd.DataFrame({"mean": mean.ravel(), "sd": spread.ravel()}, index).reset_index())


def som_map(
    adata: AnnData,
    color: str | None = None,
    *,
    key: str = "som",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw a self-organizing map, with its nodes coloured by an annotation of their rows.

    Parameters
    ----------
    adata
        After `tl.som`.
    color
        A column of ``obs``, or one of ``var_names``. A node shows the mean of numbers. For categories it shows
        the commonest, over an area that is that category's share of the annotated rows. By default, it shows
        how many rows it has. A node with nothing to show is white.
    key
        The key that `tl.som` wrote.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    grid, nodes = _nodes(adata, key)
    values = _annotation(adata, color)[nodes >= 0].groupby(nodes[nodes >= 0])
    centres, corners = grid.positions[:, ::-1], _outline(grid)
    extent = np.ptp(centres, axis=0) + 1
    (ax,) = panels(ax, size=tuple(extent * min(0.6, 7.5 / extent.max()) + np.array([1.8, 0.5])))
    ax.add_collection(
        PolyCollection(list(centres[:, None] + corners), facecolors="white", edgecolors="#cccccc", lw=0.5)
    )
    if values.obj.dtype == "category":
        colors = key_colors(adata, str(color))
        shares = values.value_counts(normalize=True).dropna().loc[lambda share: share > 0]
        best = shares.sort_values(ascending=False, kind="stable").groupby(level=0).head(1)
        shapes = [centres[node] + corners * np.sqrt(share) for (node, _), share in best.items()]
        ax.add_collection(
            PolyCollection(shapes, facecolors=[colors[name] for _, name in best.index], edgecolors="white")
        )
        legend(ax, colors, Naming.of(adata, str(color)).title)
        data = best.rename("share").rename_axis(["node", "category"]).reset_index()
    else:
        shown = (values.sum() if color is None else values.mean()).dropna()
        scale: dict[str, Any] = {"cmap": SEQUENTIAL}
        if shown.min() < 0 < shown.max():
            scale = {"cmap": DIVERGING, "norm": CenteredNorm()}
        tiles = PolyCollection(
            list(centres[shown.index, None] + corners), array=shown, ec="white", lw=0.5, **scale
        )
        ax.figure.colorbar(ax.add_collection(tiles), ax=ax, shrink=0.7, label=literal(color or "rows"))
        data = shown.rename("value").rename_axis("node").reset_index()
    if grid.size <= _MOST_TITLED:
        for node, name in adata.obs[key][nodes >= 0].groupby(nodes[nodes >= 0]).first().items():
            tag = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.75}
            ax.annotate(
                literal(name), centres[node], ha="center", va="center", fontsize=8, color=INK, bbox=tag
            )
    ax.set(xlim=(-0.6, extent[0] - 0.4), ylim=(extent[1] - 0.4, -0.6), aspect="equal")
    ax.set_axis_off()
    data[["row", "column"]] = grid.positions[data["node"]]
    return finish(ax, show, data)


def _moments(values: Any, groups: pd.Categorical) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cluster's mean, standard deviation and size."""
    order, sizes = np.argsort(groups.codes, kind="stable"), np.bincount(groups.codes[groups.codes >= 0])
    moments = []
    for rows in np.split(order[len(order) - sizes.sum() :], np.cumsum(sizes)[:-1]):
        part = values[rows]
        if sparse.issparse(part):
            part = sparse.csr_array(part, dtype=float)
            moments.append(
                (mean := part.mean(axis=0), np.sqrt(np.maximum((part**2).mean(axis=0) - mean**2, 0)))
            )
        else:
            moments.append((np.nanmean(part, axis=0, dtype=float), np.nanstd(part, axis=0, dtype=float)))
    means, deviations = map(np.array, zip(*moments, strict=True))
    return means, deviations, sizes


def _cells(adata: AnnData, key: str, groups: pd.Categorical) -> np.ndarray:
    """The row and column at which each cluster is drawn."""
    if "codebook" in adata.uns.get(key, ()):
        grid, nodes = _nodes(adata, key)
        own = pd.Series(nodes).groupby(groups, observed=True).first().to_numpy()
        if own.min() >= 0 and min(grid.shape) > 1:
            return grid.lattice[own] if grid.stacked_axis == 0 else np.floor(grid.lattice[own])
    count = len(groups.categories)
    return np.column_stack(np.divmod(np.arange(count), max(min(count, 5), int(np.sqrt(count)))))


def _nodes(adata: AnnData, key: str) -> tuple[Grid, np.ndarray]:
    """The map's grid and each row's node, which is -1 for a row that is not on the map."""
    result = stored(adata, key)
    if "codebook" not in result:
        raise ValueError(f"key={key!r} is not a map. Run hgaclus_bio.tl.som first.")
    params = result["params"]
    grid = Grid(tuple(params["shape"]), params["topology"], bool(params["toroidal"]))
    cells = pd.MultiIndex.from_arrays(grid.positions.T)
    return grid, cells.get_indexer(pd.MultiIndex.from_arrays(np.asarray(adata.obsm[f"X_{key}"]).T))


def _annotation(adata: AnnData, color: str | None) -> pd.Series:
    if color is None:
        return pd.Series(np.ones(adata.n_obs))
    if color not in adata.obs and color in adata.var_names:
        column = adata.X[:, [list(adata.var_names).index(color)]]
        return pd.Series(np.ravel(column.toarray() if sparse.issparse(column) else column), dtype=float)
    if color in adata.obs and adata.obs[color].dtype.kind in "biuf":
        return pd.Series(adata.obs[color].to_numpy(float, na_value=np.nan))
    return pd.Series(categories(adata, color))


def _outline(grid: Grid) -> np.ndarray:
    """The corners of a node's tile, across and down."""
    if grid.topology == "rectangular":
        return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    angles = np.radians(np.arange(0, 360, 60) + (0 if grid.stacked_axis else 30))
    return np.c_[np.cos(angles), np.sin(angles)] / np.sqrt(3)
