"""Plots of `tl.compare`'s table: the paper's figures 2 and 3."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..tl._compare import METHODS
from ._style import FAINT, INK, MARKERS, PALETTE, finish, legend, literal, panels, whole_numbers

SCORES = {
    "vrc": "VRC",
    "silhouette": "Silhouette",
    "ari": "Adjusted Rand index",
    "homogeneity": "Homogeneity",
    "separation": "Separation",
    "seconds": "Seconds",
}
_COLORS = dict(zip(METHODS, (PALETTE[i] for i in (11, 3, 1, 2, 0, 4, 5, 8)), strict=True))


def comparison(
    data: AnnData | pd.DataFrame,
    key: str = "compare",
    *,
    scores: Sequence[str] = ("vrc", "silhouette"),
    ax: Sequence[Axes] | Axes | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Draw each method's runs and their mean, as in the paper's figures 2A and 3A.

    Parameters
    ----------
    data
        The table of `tl.compare`, or the AnnData object that holds it. Tables stacked with a ``dataset`` column
        are drawn side by side.
    key
        Where the table is in ``uns``.
    scores
        The table's columns to draw.
    ax
        The axes to draw on, one for each score and data set.
    show
        Show the figure, as in scanpy.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    table, scores = _table(data, key, scores)
    methods = list(table["method"].unique())
    parts = list(table.groupby("dataset", sort=False, observed=True)) if "dataset" in table else [("", table)]
    columns = len(parts) if len(parts) > 1 else len(scores)
    size = (max(2.0, min(4.5, 9 / columns)), 0.9 + 0.3 * len(methods))
    drawn = panels(ax, len(scores) * len(parts), size=size, columns=columns, sharey=True)
    cells = [(score, name, part) for score in scores for name, part in parts]
    for panel, (score, name, part) in zip(drawn, cells, strict=True):
        for row, method in enumerate(methods):
            values = part.loc[part["method"] == method, score]
            scatter = np.linspace(-0.22, 0.22, len(values) + 2)[1:-1]
            panel.scatter(
                values,
                row + scatter,
                s=16 if len(values) > 1 else 40,
                color=_COLORS[method],
                alpha=0.7,
                linewidths=0,
            )
            panel.vlines(values.mean(), row - 0.36, row + 0.36, color=INK, linewidth=1.6)
        for last in np.flatnonzero(np.diff([METHODS[method].addition for method in methods])):
            panel.axhline(last + 0.5, color=FAINT, linewidth=0.8, linestyle=":")
        panel.set_yticks(range(len(methods)), [METHODS[method].title for method in methods])
        panel.set(
            xlabel=SCORES[score],
            ylim=(len(methods) - 0.5, -0.5),
            title=literal(name) if score == scores[0] else "",
        )
        if score == "seconds":
            panel.set_xscale("log")
        else:
            panel.xaxis.set_major_locator(MaxNLocator(int(size[0]) + 1))
            panel.ticklabel_format(axis="x", useOffset=False)
    return finish(drawn, show, table)


def runs(
    data: AnnData | pd.DataFrame,
    key: str = "compare",
    *,
    scores: Sequence[str] = ("vrc", "silhouette"),
    methods: Sequence[str] | None = None,
    ax: Sequence[Axes] | Axes | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Draw the scores run by run, as in the paper's figures 2B and 3B.

    Parameters
    ----------
    data, key, scores, ax, show
        As in `comparison`, for one data set.
    methods
        The methods to draw. The default is the genetic algorithms, or all methods if the table has none.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    table, scores = _table(data, key, scores)
    present = list(table["method"].unique())
    if methods is None:
        methods = [name for name in present if METHODS[name].papers_settings or name == "hgaclus"] or present
    if not set(methods) <= set(present):
        raise ValueError(f"methods must be some of the table's {present}, not {methods!r}.")
    drawn, entries = panels(ax, len(scores), size=(9, 2.3), columns=1, sharex=True), {}
    for panel, score in zip(drawn, scores, strict=True):
        # Each method has smaller markers than the last, so that equal scores stay visible.
        for method, marker, size in zip(methods, MARKERS, np.linspace(7, 2.5, len(methods)), strict=False):
            part = table[table["method"] == method]
            (entries[METHODS[method].title],) = panel.plot(
                part["run"], part[score], color=_COLORS[method], marker=marker, markersize=size, linewidth=1
            )
        panel.set_ylabel(SCORES[score])
        panel.xaxis.set_major_locator(whole_numbers())
        panel.ticklabel_format(axis="y", useOffset=False)
    drawn[-1].set_xlabel("Run")
    legend(drawn[0], entries)
    return finish(drawn, show, table)


def _table(data: AnnData | pd.DataFrame, key: str, scores: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    scores = [scores] if isinstance(scores, str) else list(scores)
    if not scores or not set(scores) <= set(SCORES):
        raise ValueError(f"scores must be some of {', '.join(SCORES)}, not {scores!r}.")
    if isinstance(data, pd.DataFrame):
        return data, scores
    if "table" not in data.uns.get(key, ()):
        raise KeyError(f"adata.uns has no comparison under key={key!r}. Run `hb.tl.compare` first.")
    return data.uns[key]["table"], scores
