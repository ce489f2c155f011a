"""Survival curves and log-rank tests, from a table with each patient's `cluster`, `time` and `event`."""

from itertools import combinations

import numpy as np
import pandas as pd

from ..core.stats.p_values import Z_95, benjamini_hochberg, chi_squared_p_value
from ._columns import typed_table

MAX_PAIRED_CLUSTERS = 20
"""With more clusters, no pairwise tests are made."""
_PAIRWISE_COLUMNS = {"one": object, "other": object, "statistic": float, "p_value": float}
_ROUNDING = 1e-9


def curves_of(data: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The Kaplan-Meier curve of each cluster that has patients."""
    time, event, codes = _arrays(data)
    names = data["cluster"].cat.categories
    return {names[code]: _curve(time[codes == code], event[codes == code]) for code in np.unique(codes)}


def group_table(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each cluster's number of patients and of events, and its median survival."""
    rows = [
        (name, curve["n_at_risk"].iloc[0], curve["n_events"].sum(), _median_survival(curve))
        for name, curve in curves.items()
    ]
    return pd.DataFrame(rows, columns=["cluster", "n", "n_events", "median"])


def logrank(data: pd.DataFrame) -> dict[str, float]:
    """The `statistic`, `df` and `p_value` of the test of all clusters."""
    return _logrank(*_arrays(data))


def pairwise_logrank(data: pd.DataFrame) -> pd.DataFrame:
    time, event, codes = _arrays(data)
    names, present = data["cluster"].cat.categories, np.unique(codes)
    pairs = combinations(present, 2) if len(present) <= MAX_PAIRED_CLUSTERS else ()
    rows = []
    for one, other in pairs:
        in_pair = (codes == one) | (codes == other)
        test = _logrank(time[in_pair], event[in_pair], codes[in_pair])
        rows.append((names[one], names[other], test["statistic"], test["p_value"]))
    table = typed_table(rows, _PAIRWISE_COLUMNS)
    table["fdr"] = benjamini_hochberg(table["p_value"])
    return table


def _arrays(data: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return data["time"].to_numpy(), data["event"].to_numpy(), data["cluster"].cat.codes.to_numpy()


def _curve(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    """A row for each distinct time, of an event or of censoring."""
    from statsmodels.duration.survfunc import SurvfuncRight

    times, time_index, n_ended = np.unique(time, return_inverse=True, return_counts=True)
    n_events = np.bincount(time_index, event).astype(int)
    # statsmodels gives the curve at the times of events only. Before the first, it is 1.
    fit = SurvfuncRight(time, event)
    n_steps = np.searchsorted(fit.surv_times, times, side="right")
    survival = np.r_[1, fit.surv_prob][n_steps]
    standard_error = np.r_[0, fit.surv_prob_se][n_steps]
    # The interval is symmetric on the log scale, and missing once the curve has reached 0.
    interval_factor = np.exp(Z_95 * standard_error / np.where(survival > 0, survival, np.nan))
    return pd.DataFrame(
        {
            "time": times,
            "n_at_risk": n_ended[::-1].cumsum()[::-1],
            "n_events": n_events,
            "n_censored": n_ended - n_events,
            "survival": survival,
            "lower": survival / interval_factor,
            "upper": np.minimum(survival * interval_factor, 1),
        }
    )


def _median_survival(curve: pd.DataFrame) -> float:
    """NaN if it is not reached. Where the curve rests at exactly one half, it is the middle of that stretch."""
    reaches_half = curve["time"][curve["survival"] < 0.5 + _ROUNDING].min()
    falls_below_half = curve["time"][curve["survival"] < 0.5 - _ROUNDING].min()
    return reaches_half if np.isnan(falls_below_half) else (reaches_half + falls_below_half) / 2


def _logrank(time: np.ndarray, event: np.ndarray, codes: np.ndarray) -> dict[str, float]:
    from statsmodels.duration.survfunc import survdiff

    # A cluster that is gone before the first event tells nothing, and would make the variance singular.
    at_risk = time >= time.min(where=event == 1, initial=np.inf)
    time, event, codes = time[at_risk], event[at_risk], codes[at_risk]
    df = max(len(np.unique(codes)) - 1, 0)
    statistic = np.nan
    # There is no variance either if everyone has the event at the same time.
    if df and not (event.all() and np.ptp(time) == 0):
        statistic, _ = survdiff(time, event, codes)
    # statsmodels' own p-value is 1 - cdf, which is 0 below 1e-16.
    return {"statistic": float(statistic), "df": df, "p_value": chi_squared_p_value(statistic, df)}
