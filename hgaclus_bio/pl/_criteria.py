"""Plots over k: the criteria, and how samples move."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from .._anndata import stored
from .._anndata.layers import Data
from ..core.subtypes.separation import LEAST_SEPARATION
from ._style import FAINT, INK, finish, palette, panels

_TITLES = {
    "separation": "Least separation",
    "vrc": "Variance ratio criterion",
    "silhouette": "Mean silhouette width",
    "gap": "Gap statistic",
    "pac": "PAC (lower is better)",
    "stability": "Stability",
}


def result_over_k(adata: AnnData, key: str | None, usual: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The result under `key`, or else under the first of the `usual` keys that has one."""
    key = key or next((name for name in usual if f"{name}_labels" in adata.obsm), usual[0])
    result = stored(adata, key)
    if f"{key}_labels" not in adata.obsm:
        raise ValueError(f"key={key!r} is not a result of tl.subtypes, tl.consensus or tl.choose_k.")
    return key, result


def criteria(
    adata: Data, key: str | None = None, *, ax: Sequence[Axes] | None = None, show: bool | None = None
) -> list[Axes] | None:
    """Plot each criterion against k, with the chosen k shaded. In the first panel, a k whose splits are all
    distinct is filled.

    Parameters
    ----------
    adata
        With a result of `tl.subtypes`, `tl.choose_k` or `tl.consensus`.
    key
        The result's key; by default the first of "subtype", "choose_k" and "consensus" that is there.
    ax
        Six axes to draw on, or two for a result of `tl.consensus`.
    show
        Show the figure, or else return its axes.

    Returns
    -------
    The axes if ``show=False``.
    """
    _, result = result_over_k(adata, key, ("subtype", "choose_k", "consensus"))
    table = result["table"]
    names, ks = [name for name in _TITLES if name in table], table["k"].to_numpy()
    axes = panels(ax, len(names), size=(2.9, 2.2), columns=3)
    for panel, name in zip(axes, names, strict=True):
        values = table[name].to_numpy(float)
        panel.errorbar(ks, values, table["gap_se"] if name == "gap" else None, color=INK)
        filled = table["supported"] if name == "separation" else np.ones(len(ks), bool)
        panel.scatter(ks, values, 24, np.where(filled, INK, "white"), edgecolors=INK, zorder=3)
        if name == "separation":
            panel.axhline(LEAST_SEPARATION, color=FAINT, linestyle="--", linewidth=1)
            place: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
            panel.annotate(
                "needed for a gap",
                (1, LEAST_SEPARATION),
                (0, 2),
                ha="right",
                color=INK,
                fontsize="x-small",
                **place,
            )
            top = np.max(values, initial=LEAST_SEPARATION, where=np.isfinite(values))
            panel.set_ylim(-0.05 * top, 1.15 * top)
        if "n_clusters" in result:
            panel.axvspan(
                result["n_clusters"] - 0.3, result["n_clusters"] + 0.3, color=FAINT, alpha=0.25, lw=0
            )
        panel.set(
            ylabel=_TITLES[name],
            xlabel="Number of groups, k",
            xticks=ks[:: -(-len(ks) // 12)],
            xlim=(ks[0] - 0.5, ks[-1] + 0.5),
        )
    return finish(axes, show, table)


def tracking(
    adata: AnnData, key: str | None = None, *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot each sample's cluster as k grows. A cluster keeps the colour of the one above that it overlaps most.

    Parameters
    ----------
    adata, key, show
        As in `criteria`.
    ax
        The axes to draw on.

    Returns
    -------
    The axes if ``show=False``.
    """
    from scipy.optimize import linear_sum_assignment

    key, result = result_over_k(adata, key, ("subtype", "choose_k", "consensus"))
    table = adata.obsm[f"{key}_labels"]
    labels = table.to_numpy(int)
    labels = labels[(labels >= 0).all(axis=1)].T.copy()
    ks = [int(k) for k in table.columns]
    for above, row, k in zip(labels, labels[1:], ks[1:], strict=False):
        shared = np.bincount(row * k + above, minlength=k * k).reshape(k, k)
        row[:] = linear_sum_assignment(shared, maximize=True)[1][row]

    (ax,) = panels(ax, size=(7, 1.2 + 0.28 * len(ks)))
    colors = ListedColormap(palette(ks[-1]))
    image = labels[:, np.lexsort(labels[::-1])]
    ax.imshow(image, cmap=colors, vmin=-0.5, vmax=ks[-1] - 0.5, aspect="auto", interpolation="nearest")
    ax.hlines(np.arange(1, len(ks)) - 0.5, -0.5, labels.shape[1] - 0.5, color="white", linewidth=2)
    ax.set_yticks(range(len(ks)), [f"chosen: {k}" if k == result.get("n_clusters") else str(k) for k in ks])
    ax.set(xticks=[], xlabel=f"{labels.shape[1]:,} samples", ylabel="Clusters, k")
    ax.spines[:].set_visible(False)
    return finish(ax, show, table.reset_index(names="sample"))
