"""Plots of a gene panel and of a validation."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from .._anndata.layers import Data
from .._anndata.naming import Naming
from ._style import FAINT, INK, finish, key_colors, legend, panels, result_of, short, swatch

_COLUMNS = 3


def panel(
    adata: Data, key: str = "subtype", *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot cross-validated accuracy against the size of the panel.

    Parameters
    ----------
    adata
        With a result of `tl.panel`.
    key
        The column of ``obs`` with the classes.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``.
    """
    result = result_of(adata, key, "panel")
    curve, everything = result["curve"].iloc[:-1], result["curve"].iloc[-1]
    (ax,) = panels(ax, size=(7, 3.2))
    entries = {
        "Linear discriminant": ax.plot(curve["n_genes"], curve["accuracy"], "o-", color=INK)[0],
        "Nearest centroid": ax.plot(
            curve["n_genes"], curve["centroid_accuracy"], "s-", color=FAINT, zorder=1.9
        )[0],
        f"All {everything['n_genes']:,.0f} genes": ax.axhline(
            everything["accuracy"], color=INK, linestyle="--"
        ),
        "This panel": ax.axvline(len(result["genes"]), color=FAINT, linestyle=":"),
    }
    ax.set(xscale="log", xlabel="Genes in the panel", ylabel="Cross-validated accuracy")
    ax.set_ylim(min(ax.get_ylim()[0], 0.8), 1.01)
    ax.set_xticks(curve["n_genes"], curve["n_genes"])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries)
    return finish(ax, show, result["curve"])


def validation(
    adata: Data, key: str = "subtype", *, ax: Sequence[Axes] | None = None, show: bool | None = None
) -> list[Axes] | None:
    """Plot, for each subtype, its markers' differences from the other subtypes here against those in the reference.

    Parameters
    ----------
    adata
        With a result of `tl.validate`.
    key
        The column of ``obs`` with the subtypes.
    ax, show
        As in scanpy, with one axes for each subtype.

    Returns
    -------
    The axes if ``show=False``. A hollow dot is a marker that does not go with the subtype's others in this cohort.
    """
    result, colors = result_of(adata, key, "validation"), key_colors(adata, key)
    table, markers = result["table"], result["markers"]
    limit = 1.1 * np.nanmax(markers[["reference_difference", "difference"]].abs())
    axes = panels(ax, len(table), size=(3.1, 3.2), columns=_COLUMNS)
    for each, row in zip(axes, table.itertuples(), strict=True):
        own, color = markers[markers["cluster"] == row.cluster], colors.get(row.cluster, INK)
        each.axline((0, 0), slope=1, color=FAINT, linestyle="--", linewidth=0.8)
        each.axhline(0, color=FAINT, linewidth=0.5)
        each.axvline(0, color=FAINT, linewidth=0.5)
        faces = np.where(own["agrees"], color, "white")
        each.scatter(own["reference_difference"], own["difference"], 18, faces, edgecolors=color, zorder=3)
        if own["difference"].isna().all():
            each.text(0.5, 0.8, "No samples to compare", ha="center", transform=each.transAxes)
        each.set(xlim=(-limit, limit), ylim=(-limit, limit), aspect="equal")
        each.set(xlabel="Difference in the reference (SD)", ylabel="Difference in this cohort (SD)")
        each.set_title(
            f"{short(Naming.of(adata, key).label(row.cluster))}\n{'' if row.confirmed else 'not '}confirmed",
            size="medium",
        )
    if not markers["agrees"].all():
        last = axes[min(len(axes), _COLUMNS) - 1]
        legend(last, {"agrees": swatch(INK), "does not": swatch(INK, fillstyle="none")}, "Marker")
    return finish(axes, show, markers)
