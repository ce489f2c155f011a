"""Plots of one clustering."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._anndata import labelled, reselect, stored
from .._anndata.layers import Data
from .._anndata.naming import Naming
from .._anndata.slots import is_result
from ..core.geometry import Points, scores
from ._style import (
    FAINT,
    INK,
    MARKERS,
    MISSING,
    categories,
    finish,
    key_colors,
    legend,
    literal,
    palette,
    panels,
    swatch,
    usual_key,
    whole_numbers,
)

_MOST_POINTS, _MOST_VALUES = 20_000, 2**24
_OBJECTIVES = {"vrc": "VRC", "distance": "Sum of distances", "silhouette": "Silhouette", "radius": "Radius"}


def pca(
    adata: Data, key: str | None = None, *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Draw the samples on two principal components, coloured by ``obs[key]``, with the medoids outlined.

    A result of `tl.subtypes` is drawn on its own components, and any other on scanpy's PCA if ``obsm`` has one.
    Otherwise two components of the matrix that was clustered are computed, and not stored.
    Past 20,000 samples it draws a random part, with every medoid.

    Parameters
    ----------
    adata
        The data.
    key
        A clustering, or any other column of categories; by default "hgaclus", or else "subtype".
        Its colours are those in ``uns[key + "_colors"]``.
    ax
        The axes to draw on.
    show
        Show the figure, as in scanpy.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    key = key or usual_key(adata, "hgaclus", "subtype")
    groups = categories(adata, key)
    is_medoid = np.asarray(adata.obs.get(f"{key}_medoid", np.zeros(adata.n_obs)), bool)
    rows, xy, shares = _components(adata, key, is_medoid)
    codes, is_medoid, size = groups.codes[rows], is_medoid[rows], float(np.clip(6000 / len(rows), 2, 36))
    (ax,), naming = panels(ax, size=(6.6, 4)), Naming.of(adata, key)
    entries = {}
    for code, (name, color) in enumerate([("unknown", MISSING), *key_colors(adata, key).items()], -1):
        if (members := codes == code).any():
            medoids = xy[members & is_medoid]
            style: dict[str, Any] = {"color": color, "marker": MARKERS[code % len(MARKERS)]}
            ax.scatter(
                xy[members, 0],
                xy[members, 1],
                s=size,
                edgecolors=FAINT,
                linewidths=0.4 * (size > 20),
                rasterized=len(rows) > 2000,
                **style,
            )
            ax.scatter(medoids[:, 0], medoids[:, 1], s=110, edgecolors=INK, linewidths=1.4, zorder=3, **style)
            entries[naming.label(name)] = swatch(**style)
    if is_medoid.any():
        entries["Medoid"] = swatch("white", markeredgecolor=INK, markeredgewidth=1.4, markersize=9)
    legend(ax, entries, None if naming.title == key else naming.title)
    names = [f"PC{i + 1}" + ("" if shares is None else f" ({shares[i]:.0%} of variance)") for i in range(2)]
    ax.set(xlabel=names[0], ylabel=names[1], title=literal(key) if naming.title == key else "")
    data = {
        "sample": adata.obs_names[rows],
        key: groups[rows],
        "medoid": is_medoid,
        "PC1": xy[:, 0],
        "PC2": xy[:, 1],
    }
    return finish(ax, show, pd.DataFrame(data))


def _components(adata: AnnData, key: str, is_medoid: Any) -> tuple[Any, Any, Any]:
    """The rows to draw, their two coordinates, and each component's share of the variance where it is known."""

    def some(among: Any, most: int) -> Any:
        return np.flatnonzero(
            is_medoid[among] | (np.random.default_rng(0).random(len(among)) * len(among) < most)
        )

    rows = np.arange(adata.n_obs)
    if (
        is_result(result := adata.uns.get(key))
        and len(result.get("variance_ratio", ())) > 1
        and f"X_{key}" in adata.obsm
    ):
        xy = np.asarray(adata.obsm[f"X_{key}"])[:, :2]
        rows = rows[np.isfinite(xy[:, 0])]
        rows = rows[some(rows, _MOST_POINTS)]
        return rows, xy[rows], result["variance_ratio"]
    for name in ("X_pca", "pca"):
        if name in adata.obsm and adata.obsm[name].shape[1] > 1:
            rows = some(rows, _MOST_POINTS)
            return (
                rows,
                np.asarray(adata.obsm[name])[rows, :2],
                adata.uns.get("pca", {}).get("variance_ratio"),
            )
    selection, _ = reselect(adata, key)
    if not isinstance(selection.geometry, Points):
        selection, _ = reselect(adata, key, obsp=None)
    rows = rows if selection.rows is None else selection.rows
    drawn = some(rows, min(_MOST_POINTS, max(500, _MOST_VALUES // selection.points.d)))
    values = selection.points.coordinates(drawn)
    values = values - values.mean(axis=0)
    if min(values.shape) > 500:
        from sklearn.utils.extmath import randomized_svd

        xy = values @ randomized_svd(values, 2, random_state=0)[2].T
    elif len(values) > values.shape[1]:
        xy = values @ np.linalg.eigh(values.T @ values)[1][:, :-3:-1]
    else:
        squares, left = np.linalg.eigh(values @ values.T)
        xy = (left * np.sqrt(squares.clip(0)))[:, :-3:-1]
    xy = np.pad(xy, ((0, 0), (0, 2 - xy.shape[1])))
    xy *= np.where(xy.max(axis=0) < -xy.min(axis=0), -1, 1)
    return rows[drawn], xy, (xy**2).sum(axis=0) / (np.einsum("ij,ij", values, values) or 1)


def convergence(
    adata: AnnData,
    key: str | Sequence[str] | Mapping[str, str] = "hgaclus",
    *,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw the best score so far against the generation.

    Parameters
    ----------
    adata
        The data.
    key
        A clustering, several with the same objective, or a mapping from each to its name in the legend.
    ax, show
        As in `pca`.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    keys = [key] if isinstance(key, str) else list(key)
    results = [stored(adata, name) for name in keys]
    (ax,) = panels(ax, size=(6.5 if len(keys) > 1 else 5, 3.2))
    entries = {}
    for name, result, color in zip(keys, results, palette(len(keys)), strict=True):
        steps = np.arange(1, len(result["history"]) + 1)
        lines = ax.plot(
            steps, result["history"], color=color, drawstyle="steps-post", marker="o", markevery=[-1]
        )
        entries[key[name] if isinstance(key, Mapping) else name] = lines[0]
    if len(keys) > 1:
        legend(ax, entries)
    objectives = {result["params"].get("objective") for result in results}
    genetic = all("n_generations" in result["params"] for result in results)
    score = _OBJECTIVES.get(objectives.pop(), "Score") if len(objectives) == 1 else "Score"
    ax.set(xlabel="Generation" if genetic else "Step", ylabel=f"{score}, best so far")
    ax.xaxis.set_major_locator(whole_numbers())
    ax.ticklabel_format(axis="y", useOffset=False)
    histories = pd.DataFrame({name: pd.Series(line.get_ydata()) for name, line in entries.items()})
    return finish(ax, show, histories.set_axis(histories.index + 1).reset_index(names="step"))


def silhouettes(
    adata: AnnData, key: str | None = None, *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Draw each sample's silhouette width, by cluster, and their average.

    Widths are taken on the matrix and metric that were clustered, and past 10,000 samples on a random part.

    Parameters
    ----------
    adata, key, ax, show
        As in `pca`.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    key = key or usual_key(adata, "hgaclus", "subtype")
    geometry, codes = labelled(adata, key, {})
    names = reselect(adata, key)[1].categories
    if len(names) < 2:
        raise ValueError(f"Silhouettes need two clusters or more, and obs[{key!r}] has {len(names)}.")
    result = scores.silhouettes(geometry, codes)
    colors = {str(name): color for name, color in key_colors(adata, key).items()}
    (ax,) = panels(ax, size=(5, max(3.8, min(0.2 * len(names), 10))))
    top, gap, middles = 0.0, len(result.rows) / 50, []
    for code, name in enumerate(names):
        widths = np.sort(result.widths[codes[result.rows] == code])[::-1]
        edges = top + np.arange(len(widths) + 1)
        ax.stairs(widths, edges, orientation="horizontal", fill=True, color=colors[name])
        middles.append(edges.mean())
        top = edges[-1] + gap
    ax.axvline(0, color=FAINT, linewidth=0.8)
    ax.axvline(result.average, color=INK, linestyle="--", linewidth=1)
    ax.set_yticks(middles, [literal(name) for name in names])
    sampled = f", from {len(result.rows):,} samples" if result.estimated else ""
    ax.set(xlabel="Silhouette width", ylabel=literal(Naming.of(adata, key).title), ylim=(top, -gap))
    ax.set_title(f"Average {result.average:.3f}{sampled}")
    return finish(ax, show, pd.DataFrame({key: names[codes[result.rows]], "silhouette": result.widths}))
