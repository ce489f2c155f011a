"""Plots of what clusters mean: survival, clinical variables and gene sets."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ._style import (
    INK,
    MISSING,
    PALETTE,
    SEQUENTIAL,
    finish,
    key_colors,
    legend,
    literal,
    panels,
    short,
    swatch,
)

_FDR = 0.05
_MOST_SETS = 40
_MOST_BANDS, _MOST_CENSOR_MARKS = 3, 500


def survival(
    adata: AnnData, key: str = "subtype", *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Draw the Kaplan-Meier curves of `tl.survival`, with the log-rank test and the numbers at risk.

    Ticks mark censoring. Up to three curves get their 95% bands.

    Parameters
    ----------
    adata
        After `tl.survival`.
    key
        The column of ``obs`` that holds the clusters.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    result = _result(adata, key, "survival")
    colors = dict(zip(map(str, known := key_colors(adata, key)), known.values(), strict=True))
    curves = dict(list(result["curves"].groupby("cluster", sort=False, observed=True)))
    end = result["curves"]["time"].max() or 1
    ticks = [tick for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= tick <= end]
    (ax,) = panels(ax, size=(7, 4 + 0.18 * len(curves)))

    def beneath(text: str, across: float, line: int, **options: Any) -> None:
        place: dict[str, Any] = {
            "xycoords": ax.get_xaxis_transform(),
            "textcoords": "offset points",
            "annotation_clip": False,
        }
        ax.annotate(text, (across, 0), (options.pop("shift", 0), -48 - 13 * line), size=9, **place, **options)

    beneath("At risk", 0, 0, shift=-10, color=INK, weight="bold")
    for line, (name, curve) in enumerate(curves.items(), 1):
        color, times = colors.get(name, INK), np.r_[0, curve["time"]]
        ax.step(times, np.r_[1, curve["survival"]], where="post", color=color)
        if len(censored := curve[curve["n_censored"] > 0]) <= _MOST_CENSOR_MARKS:
            ax.plot(censored["time"], censored["survival"], "|", color=color, markersize=6)
        if len(curves) <= _MOST_BANDS:
            bounds = np.r_[1, curve["lower"]], np.r_[1, curve["upper"]]
            ax.fill_between(times, *bounds, step="post", color=color, alpha=0.12, linewidth=0)
        beneath(literal(name), 0, line, shift=-26, ha="right", color=color, weight="bold")
        at_risk = np.r_[curve["n_at_risk"], 0][np.searchsorted(curve["time"], ticks)]
        for tick, count in zip(ticks, at_risk, strict=True):
            beneath(f"{count:,}", tick, line, ha="center", color=INK)
    ax.set(xlim=(0, 1.02 * end), ylim=(0, 1.03), xticks=ticks, ylabel="Share without the event")
    ax.set_xlabel(literal(result["params"]["time"]))
    if np.isfinite(p_value := result["logrank"]["p_value"]):
        ax.set_title(f"Log-rank {p_text(p_value)}", fontsize="medium")
    legend(ax, {name: colors.get(name, INK) for name in curves}, key)
    return finish(ax, show)


def associations(
    adata: AnnData,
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
    table = _result(adata, key, "associations").dropna(subset="p_value").head(n_variables)
    (ax,) = panels(ax, size=(7.5, 1 + 0.27 * max(len(table), 2)))
    colors = {f"FDR < {_FDR}": PALETTE[0], f"batch, FDR < {_FDR}": PALETTE[5], "not significant": MISSING}
    kinds = np.array(list(colors))[np.where(table["fdr"] < _FDR, table["batch"].astype(int), 2)]
    # Epsilon squared is a share of variance; its root is on the scale of V.
    effects = table["effect_size"] ** np.where(table["effect"] == "epsilon squared", 0.5, 1)
    bars = ax.barh(range(len(table)), effects, color=[colors[kind] for kind in kinds])
    ax.bar_label(bars, [f"FDR {fdr:.2g}" for fdr in table["fdr"]], padding=3, fontsize=8)
    ax.set_yticks(range(len(table)), map(short, table["variable"]))
    ax.set(xlim=(0, 1.2), xticks=np.linspace(0, 1, 6), ylim=(len(table) - 0.4, -0.6))
    ax.set_xlabel("Effect size (Cramér's V, or epsilon for numbers)")
    legend(ax, {kind: swatch(color, "s") for kind, color in colors.items() if kind in kinds})
    return finish(ax, show)


def enrichment(
    adata: AnnData, key: str = "subtype", *, n_sets: int = 3, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Draw the gene sets of `tl.enrichment` with an FDR below 0.05: colour for the FDR, area for the overlap.

    Parameters
    ----------
    adata
        After `tl.enrichment`.
    key
        The column of ``obs`` that holds the clusters.
    n_sets
        How many of each cluster's best sets to draw; 40 in all at most.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    table = _result(adata, key, "enrichment")
    table = table[table["fdr"] < _FDR].astype({"cluster": str, "gene_set": str})
    best = table.groupby("cluster").head(n_sets).drop_duplicates("gene_set").head(_MOST_SETS)
    table = table[table["gene_set"].isin(best["gene_set"])]
    columns = pd.Index(map(str, key_colors(adata, key))).intersection(table["cluster"], sort=False)
    rows = pd.Index(best["gene_set"].iloc[np.argsort(columns.get_indexer(best["cluster"]), kind="stable")])
    (ax,) = panels(ax, size=(min(5.6 + 0.3 * len(columns), 14), max(2.8, 0.9 + 0.24 * len(rows))))
    if table.empty:
        ax.text(0.5, 0.5, f"No gene set has an FDR below {_FDR}", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return finish(ax, show)
    places = columns.get_indexer(table["cluster"]), rows.get_indexer(table["gene_set"])
    area, strength = 170 / table["overlap"].max(), -np.log10(table["fdr"].clip(lower=1e-300))
    style: dict[str, Any] = {"cmap": f"{SEQUENTIAL}_r", "vmin": -np.log10(_FDR), "ec": INK, "lw": 0.4}
    dots = ax.scatter(*places, area * table["overlap"], strength, zorder=2, **style)
    ax.set_xticks(range(len(columns)), map(literal, columns), fontsize=9)
    ax.set_yticks(range(len(rows)), map(short, rows), fontsize=9)
    ax.set(xlim=(-0.6, len(columns) - 0.4), ylim=(len(rows) - 0.4, -0.6), xlabel=literal(key))
    ax.grid(color="#eeeeee")
    ax.figure.colorbar(dots, ax=ax, shrink=min(1, 2.4 / (0.9 + 0.24 * len(rows))), label="-log10 FDR")
    counts = np.unique(np.linspace(table["overlap"].min(), table["overlap"].max(), 3).round().astype(int))
    legend(
        ax, {count: swatch(INK, markersize=np.sqrt(area * count), mfc="none") for count in counts}, "Genes"
    )
    return finish(ax, show)


def p_text(p_value: float) -> str:
    """
    >>> p_text(0.0123), p_text(0)
    ('p = 0.012', 'p < 1e-300')
    """
    return "p < 1e-300" if p_value < 1e-300 else f"p = {p_value:.2g}"


def _result(adata: AnnData, key: str, tool: str) -> Any:
    if f"{key}_{tool}" not in adata.uns:
        raise KeyError(f"There is no result for key={key!r}. Run hgaclus_bio.tl.{tool} first.")
    return adata.uns[f"{key}_{tool}"]
