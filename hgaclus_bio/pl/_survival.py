"""Kaplan-Meier curves, and the forest plot of a Cox model."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from .._anndata.layers import Data
from .._anndata.naming import Naming
from ..tl._follow_up import endpoint, time_axis
from ._style import FAINT, INK, finish, key_colors, legend, literal, p_text, panels, result_of, short

MOST_BANDS, MOST_CENSOR_MARKS = 3, 500
_WIDEST_RATIO = 100


def survival(
    adata: Data, key: str = "subtype", *, ax: Axes | None = None, show: bool | None = None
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
    result, naming = result_of(adata, key, "survival"), Naming.of(adata, key)
    divisor, unit = time_axis(result["params"], result["curves"]["time"].max())
    data = result["curves"].assign(time=result["curves"]["time"] / divisor)
    colors = dict(zip(map(str, known := key_colors(adata, key)), known.values(), strict=True))
    curves = dict(list(data.groupby("cluster", sort=False, observed=True)))
    end = data["time"].max() or 1
    ticks = [tick for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= tick <= end]
    longest = max(len(naming.label(name)) for name in curves)
    (ax,) = panels(
        ax, size=(6.2 + 0.075 * longest + 0.09 * min(max(map(len, curves)), 48), 4 + 0.18 * len(curves))
    )

    def beneath(text: str, across: float, line: int, **options: Any) -> None:
        place: dict[str, Any] = {
            "xycoords": ax.get_xaxis_transform(),
            "textcoords": "offset points",
            "annotation_clip": False,
        }
        ax.annotate(text, (across, 0), (options.pop("shift", 0), -48 - 13 * line), size=9, **place, **options)

    beneath("Number at risk", 0, 0, shift=-10, color=INK, weight="bold")
    for line, (name, curve) in enumerate(curves.items(), 1):
        color, times = colors.get(name, INK), np.r_[0, curve["time"]]
        ax.step(times, np.r_[1, curve["survival"]], where="post", color=color)
        if len(censored := curve[curve["n_censored"] > 0]) <= MOST_CENSOR_MARKS:
            ax.plot(censored["time"], censored["survival"], "|", color=color, markersize=6)
        if len(curves) <= MOST_BANDS:
            bounds = np.r_[1, curve["lower"]], np.r_[1, curve["upper"]]
            ax.fill_between(times, *bounds, step="post", color=color, alpha=0.12, linewidth=0)
        beneath(short(name), 0, line, shift=-26, ha="right", color=color, weight="bold")
        at_risk = np.r_[curve["n_at_risk"], 0][np.searchsorted(curve["time"], ticks)]
        for tick, count in zip(ticks, at_risk, strict=True):
            beneath(f"{count:,}", tick, line, ha="center", color=INK)
    ax.set(
        xlim=(0, 1.02 * end), ylim=(0, 1.03), xticks=ticks, ylabel=f"{endpoint(result['params'])} probability"
    )
    ax.set_xlabel(literal(f"Time ({unit})"))
    if np.isfinite(p_value := result["logrank"]["p_value"]):
        ax.set_title(f"Log-rank {p_text(p_value)}", fontsize="medium")
    if len(curves) > 1:
        legend(ax, {naming.label(name): colors.get(name, INK) for name in curves}, naming.title)
    return finish(ax, show, data.rename(columns={"time": f"time ({unit})"}))


def hazards(
    adata: Data, key: str = "subtype", *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Draw the forest plot of the Cox model of `tl.survival`: each hazard ratio with its 95% confidence interval.

    Parameters
    ----------
    adata, key, ax, show
        As in `survival`.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    if (cox := result_of(adata, key, "survival")["cox"]).empty:
        raise ValueError(f"There is no Cox model for key={key!r}: that takes two clusters or a covariate.")
    terms, colors = term_names(cox, key, Naming.of(adata, key)), key_colors(adata, key)
    (ax,) = panels(ax, size=(6.4 + 0.07 * max(map(len, terms)), 1 + 0.3 * len(cox)))

    def write(y: float, *cells: str, **style: Any) -> None:
        for x, text in zip((4, 135), cells, strict=True):
            place: dict[str, Any] = {
                "xycoords": ax.get_yaxis_transform(),
                "textcoords": "offset points",
                "annotation_clip": False,
            }
            ax.annotate(text, (1, y), (x, 0), va="center", size=8.5, **place, **style)

    write(-1, "Hazard ratio (95% CI)", "p", weight="bold")
    for y, term in enumerate(cox.itertuples()):
        if not term.finite:
            write(y, "no estimate", "")
            continue
        color = colors.get(term.level, INK) if term.variable == key else FAINT
        ax.plot([term.lower, term.hazard_ratio, term.upper], [y] * 3, "s-", markevery=[1], color=color)
        write(y, f"{term.hazard_ratio:#.3g} ({term.lower:#.3g} to {term.upper:#.3g})", f"{term.p_value:.2g}")
    ends = cox.loc[cox["finite"], ["lower", "upper"]].to_numpy().clip(1 / _WIDEST_RATIO, _WIDEST_RATIO)
    low, high = np.min(ends, initial=0.5) / 1.15, np.max(ends, initial=2) * 1.15
    ax.axvline(1, color=INK, linewidth=0.7, linestyle="--")
    ax.set(xscale="log", xlim=(low, high), ylim=(len(cox) - 0.4, -1.4), xlabel="Hazard ratio (log scale)")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_yticks(range(len(cox)), terms, size=9)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return finish(ax, show, cox)


def term_names(cox: pd.DataFrame, key: str, naming: Naming) -> list[str]:
    def name(variable: str, level: str, reference: str) -> str:
        if variable == key:
            return f"{naming.title} {short(naming.label(level))} vs {short(reference)}"
        return (
            f"{short(variable)}: {short(level)} vs {short(reference)}"
            if level
            else f"{short(variable)}, per unit"
        )

    return list(map(name, cox["variable"], cox["level"], cox["reference"], strict=True))
