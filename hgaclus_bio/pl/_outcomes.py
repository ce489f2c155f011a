"""Plots of what clusters mean: clinical variables and gene sets."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._anndata.layers import Data
from .._anndata.naming import Naming
from ..tl._enrichment import best_sets
from ._style import (
    FAINT,
    INK,
    MISSING,
    SEQUENTIAL,
    finish,
    key_colors,
    legend,
    literal,
    panels,
    result_of,
    short,
    swatch,
)

_FDR = 0.05
_MOST_SETS = 40


def associations(
    adata: Data,
    key: str = "subtype",
    *,
    n_variables: int = 20,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw the effect size and FDR of each variable that `tl.associations` tested, most significant first.

    Parameters
    ----------
    adata
        After `tl.associations`.
    key
        The column of ``obs`` that holds the clusters.
    n_variables
        How many to draw at most.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    table = result_of(adata, key, "associations").dropna(subset="p_value").head(n_variables)
    (ax,) = panels(ax, size=(7.5, 1 + 0.27 * max(len(table), 2)))
    colors = {f"FDR < {_FDR}": FAINT, f"Batch, FDR < {_FDR}": "#7f1d1d", "Not significant": MISSING}
    kinds = np.array(list(colors))[np.where(table["fdr"] < _FDR, table["batch"].astype(int), 2)]
    # Epsilon squared is a share of variance; its root is on the scale of V.
    effects = table["effect_size"] ** np.where(table["effect"] == "epsilon squared", 0.5, 1)
    bars = ax.barh(range(len(table)), effects, color=[colors[kind] for kind in kinds])
    ax.bar_label(bars, [f"FDR {fdr:.2g}" for fdr in table["fdr"]], padding=3, fontsize=8)
    ax.set_yticks(range(len(table)), map(short, table["variable"]))
    ax.set(xlim=(0, 1.2), xticks=np.linspace(0, 1, 6), ylim=(len(table) - 0.4, -0.6))
    ax.set_xlabel("Effect size (Cramér's V for categories, ε for numbers)")
    legend(ax, {kind: swatch(color, "s") for kind, color in colors.items() if kind in kinds})
    return finish(ax, show, table.assign(drawn_effect=effects))


def enrichment(
    adata: Data,
    key: str = "subtype",
    *,
    n_sets: int = 3,
    collection: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw the gene sets of `tl.enrichment` with an FDR below 0.05: colour for the FDR, area for the overlap.

    Parameters
    ----------
    adata
        After `tl.enrichment`.
    key
        The column of ``obs`` that holds the clusters.
    n_sets
        How many of each cluster's best sets to draw; 40 in all at most. A set that mostly repeats the genes of a
        better one is skipped.
    collection
        Of a study that tested several collections of gene sets, the one to draw.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    table = result_of(adata, key, "enrichment")
    table = table if collection is None else table[table["collection"] == collection]
    table = table[table["fdr"] < _FDR].astype({"cluster": str, "gene_set": str})
    best = best_sets(table, n_sets).drop_duplicates("gene_set").head(_MOST_SETS)
    table = table[table["gene_set"].isin(best["gene_set"])]
    columns = pd.Index(map(str, key_colors(adata, key))).intersection(table["cluster"], sort=False)
    rows = pd.Index(best["gene_set"].iloc[np.argsort(columns.get_indexer(best["cluster"]), kind="stable")])
    (ax,) = panels(ax, size=(min(6.2 + 0.35 * len(columns), 14), max(3.4, 1.5 + 0.22 * len(rows))))
    if table.empty:
        ax.text(0.5, 0.5, f"No gene set has an FDR below {_FDR}", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return finish(ax, show, table)
    places = columns.get_indexer(table["cluster"]), rows.get_indexer(table["gene_set"])
    area, strength = 170 / table["overlap"].max(), -np.log10(table["fdr"].clip(lower=1e-300))
    style: dict[str, Any] = {"cmap": f"{SEQUENTIAL}_r", "vmin": -np.log10(_FDR), "ec": INK, "lw": 0.4}
    dots = ax.scatter(*places, area * table["overlap"], strength, zorder=2, **style)
    naming = Naming.of(adata, key)
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if naming.labels else {}
    )
    ax.set_xticks(range(len(columns)), [short(naming.label(name)) for name in columns], fontsize=9, **slant)
    ax.set_yticks(range(len(rows)), map(short, rows), fontsize=9)
    ax.set(xlim=(-0.6, len(columns) - 0.4), ylim=(len(rows) - 0.4, -0.6), xlabel=literal(naming.title))
    ax.grid(color="#eeeeee")
    ax.figure.colorbar(dots, ax=ax, shrink=min(1, 2.4 / (0.9 + 0.24 * len(rows))), label="−log10 FDR")
    counts = np.unique(np.linspace(table["overlap"].min(), table["overlap"].max(), 3).round().astype(int))
    legend(
        ax, {count: swatch(INK, markersize=np.sqrt(area * count), mfc="none") for count in counts}, "Genes"
    )
    return finish(ax, show, table)
