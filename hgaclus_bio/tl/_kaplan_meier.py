"""Survival curves and log-rank tests, from a table with each patient's `cluster`, `time` and `event`."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from ._cox import Z_95

MOST_PAIRED_CLUSTERS = 20


def curves_of(data: pd.DataFrame) -> dict[str, pd.DataFrame]:
    time, event, codes = _arrays(data)
    names = data["cluster"].cat.categories
    return {names[code]: _curve(time[codes == code], event[codes == code]) for code in np.unique(codes)}


def group_table(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    rows = []
    for name, curve in curves.items():
        # Where the curve rests at exactly one half, the median is the middle of that stretch.
        reached, passed = (curve["time"][curve["survival"] < 0.5 + slack].min() for slack in (1e-9, -1e-9))
        median = reached if np.isnan(passed) else (reached + passed) / 2
        rows.append((name, curve["n_at_risk"].iloc[0], curve["n_events"].sum(), median))
    return pd.DataFrame(rows, columns=["cluster", "n", "n_events", "median"])


def logrank(data: pd.DataFrame) -> dict[str, float]:
    return _logrank(*_arrays(data))


def pairwise_logrank(data: pd.DataFrame) -> pd.DataFrame:
    (time, event, codes), names, rows = _arrays(data), data["cluster"].cat.categories, []
    present = np.unique(codes)
    for pair in combinations(present if len(present) <= MOST_PAIRED_CLUSTERS else (), 2):
        test = _logrank(time[own := np.isin(codes, pair)], event[own], codes[own])
        rows.append((*names[list(pair)], test["statistic"], test["p_value"], np.nan))
    columns = {"one": object, "other": object, "statistic": float, "p_value": float, "fdr": float}
    table = pd.DataFrame(rows, columns=list(columns)).astype(columns)
    table.loc[table["p_value"].notna(), "fdr"] = stats.false_discovery_control(table["p_value"].dropna())
    return table


def _arrays(data: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return data["time"].to_numpy(), data["event"].to_numpy(), data["cluster"].cat.codes.to_numpy()


def _curve(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    times, turns, n_ended = np.unique(time, return_inverse=True, return_counts=True)
    fit, n_events = SurvfuncRight(time, event), np.bincount(turns, event).astype(int)
    last_event = np.searchsorted(fit.surv_times, times, side="right")
    alive, error = np.r_[1, fit.surv_prob][last_event], np.r_[0, fit.surv_prob_se][last_event]
    spread = np.exp(Z_95 * error / np.where(alive > 0, alive, np.nan))
    return pd.DataFrame(
        {
            "time": times,
            "n_at_risk": n_ended[::-1].cumsum()[::-1],
            "n_events": n_events,
            "n_censored": n_ended - n_events,
            "survival": alive,
            "lower": alive / spread,
            "upper": np.minimum(alive * spread, 1),
        }
    )


def _logrank(time: np.ndarray, event: np.ndarray, codes: np.ndarray) -> dict[str, float]:
    # A cluster that is gone before the first event tells nothing, and would make the variance singular.
    at_risk = time >= time.min(where=event == 1, initial=np.inf)
    time, event, codes = time[at_risk], event[at_risk], codes[at_risk]
    df, statistic = max(len(np.unique(codes)) - 1, 0), np.nan
    if df and (np.ptp(time) or not event.all()):
        statistic, _ = survdiff(time, event, codes)
    # statsmodels takes 1 - cdf, which is 0 below 1e-16.
    return {"statistic": float(statistic), "df": df, "p_value": float(stats.chi2.sf(statistic, df))}
