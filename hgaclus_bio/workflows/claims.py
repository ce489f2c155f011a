"""Test what the paper says against a table of `tl.compare`. A claim names its test; see the manifests."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.runtime.naming import listing
from ..tl._compare import METHODS

SAME = 1e-9
"""Scores within this share of each other differ only by rounding."""
SIMILAR = 0.05
"""Scores within this share of each other are "similar"."""
HOLDS, FAILS, UNTESTABLE = "holds", "does not hold", "cannot be tested"
_INDICES = {"vrc": "VRC", "silhouette": "silhouette"}

GENERAL: list[dict[str, Any]] = [
    {
        "says": "In general, HGACLUS does at least as well as each other method.",
        "test": "match",
        "methods": ["hgaclus_paper"],
        "rivals": ["kmeans", "pam", "kgaclus", "cowclus"],
    },
    {
        "says": "In general, HGACLUS is steadier than KGACLUS and COWCLUS.",
        "test": "steady",
        "methods": ["hgaclus_paper"],
        "rivals": ["kgaclus", "cowclus"],
    },
    {
        "says": "In general, COWCLUS does worse than the other four.",
        "test": "trail",
        "methods": ["cowclus"],
        "rivals": ["kmeans", "pam", "kgaclus", "hgaclus_paper"],
    },
]

Names = Sequence[str]
Verdict = tuple[str, str]


def judge(table: pd.DataFrame, claims: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Give each claim a `verdict` and the `evidence` for it, from the paper's five methods alone."""
    table, rows = table[~table["addition"]], []
    for claim in map(dict, claims):
        says, test = claim.pop("says"), _TESTS[claim.pop("test")]
        rows.append((says, *test(table, **claim)))
    return pd.DataFrame(rows, columns=["claim", "verdict", "evidence"])


def with_general(claims: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A data set's own claims, then those of `GENERAL` that they do not repeat."""
    tests = [claim | {"says": ""} for claim in claims]
    return [*claims, *(claim for claim in GENERAL if claim | {"says": ""} not in tests)]


def reaching(table: pd.DataFrame) -> pd.Series:
    """For each run, whether it has the table's highest VRC."""
    return table["vrc"] >= table["vrc"].max() * (1 - SAME)


def _by_index(
    table: pd.DataFrame, statistic: str, test: Callable[[pd.Series], tuple[bool, Names]]
) -> Verdict:
    """Apply `test` to each index; it returns whether the claim holds, and the methods that decide that."""
    held, evidence = [], []
    for index, title in _INDICES.items():
        values = table.groupby("method")[index].agg(statistic)
        holds, deciding = test(values)
        if holds:
            held.append(title)
        figures = ", ".join(f"{METHODS[name].title} {values[name]:.4f}" for name in deciding)
        evidence.append(f"SD of {title}: {figures}" if statistic == "std" else f"{title}: {figures}")
    verdict = FAILS if not held else HOLDS if len(held) == len(_INDICES) else f"holds for {held[0]} only"
    return verdict, "; ".join(evidence)


def _ahead(table: pd.DataFrame, high: Names, low: Names, statistic: str, margin: float) -> Verdict:
    """Whether the lowest of the `high` methods exceeds the highest of the `low` ones, by a relative `margin`."""

    def test(values: pd.Series) -> tuple[bool, Names]:
        least, most = values[high].idxmin(), values[low].idxmax()
        # A perfect partition has an infinite VRC, which can be neither subtracted nor scaled.
        lead = 0 if values[least] == values[most] else values[least] - values[most]
        return lead > margin * np.clip(abs(values[most]), 1, np.finfo(float).max), [least, most]

    return _by_index(table, statistic, test)


def _extreme(table: pd.DataFrame, run: str) -> pd.DataFrame:
    """Each method's "best" or "worst" run, by VRC."""
    return table.sort_values("vrc", ascending=run == "worst", kind="stable").drop_duplicates("method")


def _beat(table: pd.DataFrame, methods: Names, rivals: Names, run: str | None = None) -> Verdict:
    return _ahead(table if run is None else _extreme(table, run), methods, rivals, "mean", SAME)


def _match(table: pd.DataFrame, methods: Names, rivals: Names) -> Verdict:
    return _ahead(table, methods, rivals, "mean", -SAME)


def _trail(table: pd.DataFrame, methods: Names, rivals: Names) -> Verdict:
    return _ahead(table, rivals, methods, "mean", SAME)


def _steady(table: pd.DataFrame, methods: Names, rivals: Names) -> Verdict:
    if table["run"].max() < 2 or table["vrc"].max() == float("inf"):
        return UNTESTABLE, "It takes two runs or more, with finite scores."
    return _ahead(table, rivals, methods, "std", SAME)


def _agree(table: pd.DataFrame, methods: Names) -> Verdict:
    def test(values: pd.Series) -> tuple[bool, Names]:
        low, *_, high = values[methods].sort_values(kind="stable").index
        return values[high] - values[low] <= SIMILAR * abs(values[high]), [high, low]

    return _by_index(table, "mean", test)


def _count(
    table: pd.DataFrame, hits: pd.Series, what: str, methods: Names, share: Sequence[float]
) -> Verdict:
    runs = hits.groupby(table["method"]).agg(["sum", "size", "mean"]).loc[methods]
    counts = listing(
        f"{METHODS[name].title} in {run['sum']:.0f} of {run['size']:.0f}" for name, run in runs.iterrows()
    )
    return HOLDS if runs["mean"].between(*share).all() else FAILS, f"{what}: {counts}"


def _recover(table: pd.DataFrame, methods: Names, share: Sequence[float]) -> Verdict:
    # In a draw whose best partition misplaces a sample, no search can be held to more than that.
    bar = table.loc[reaching(table), "ari"].max()
    what = f"Runs as near the true groups as the best partition is (ARI {bar:.3f})"
    return _count(table, table["ari"] > bar - SAME, what, methods, share)


def _stop_short(table: pd.DataFrame, methods: Names, share: Sequence[float]) -> Verdict:
    return _count(table, ~reaching(table), f"Runs below VRC {table['vrc'].max():.3f}", methods, share)


def _vary(table: pd.DataFrame, methods: Names, share: Sequence[float]) -> Verdict:
    below = table["vrc"] < table.groupby("method")["vrc"].transform("max") * (1 - SAME)
    return _count(table, below, "Runs below the method's own best", methods, share)


def _quote(table: pd.DataFrame, methods: Names, run: str) -> Verdict:
    ours = _extreme(table[table["method"].isin(methods)], run).iloc[0]
    figures = f"VRC {ours['vrc']:.5f} and silhouette {ours['silhouette']:.6f}"
    return UNTESTABLE, f"The paper's gene list is lost. On ours, the {run} run has {figures}."


_TESTS: dict[str, Callable[..., Verdict]] = {
    "beat": _beat,
    "match": _match,
    "trail": _trail,
    "steady": _steady,
    "agree": _agree,
    "recover": _recover,
    "stop_short": _stop_short,
    "vary": _vary,
    "quote": _quote,
}
