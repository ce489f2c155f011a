"""Kaplan-Meier curves, the log-rank test and the Cox model of a clustering."""

import warnings
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from .._anndata.slots import is_result
from ._columns import clusters, column, names
from ._cox import Z_95, CoxError, cox_model, no_cox_model
from ._follow_up import follow_up
from ._nuisances import patient_numbers, replicate_column


class UndecidedError(ValueError):
    """Survival cannot be compared, since patients do not belong to one cluster each."""


def survival(
    adata: AnnData,
    time: str,
    event: str,
    *,
    key: str = "subtype",
    covariates: str | Iterable[str] | None = None,
    event_value: object = None,
    replicates: str | Literal[False] | None = None,
) -> dict[str, Any]:
    """Compare the survival of the clusters, as R's ``survfit``, ``survdiff`` and ``coxph`` do.

    Samples without a cluster, time or event are left out; the Cox model also leaves out those without a
    covariate. It takes ties by Efron's method, and compares each cluster with the first that has an event.

    Parameters
    ----------
    adata
        Samples with their annotations in ``obs``.
    time
        The column of follow-up times. A negative one is left out with a warning.
    event
        The column that says whether follow-up ended in the event: 0 and 1, False and True, R's 1 and 2, or
        words such as "alive" and "dead". Words outrank numbers, as in "0:Dead", and a column named like "censored" or
        "alive" marks the samples without the event.
    key
        The column that holds the clusters.
    covariates
        Columns that the Cox model adjusts for. Numbers enter as they are, and anything else as a factor.
    event_value
        The value of `event` that marks an event, for any other coding. Every other value is censored.
    replicates
        The column of patient IDs, by default as in `tl.subtypes`. A patient counts once, in the cluster of most of
        their samples, and is left out if there is a tie.

    Returns
    -------
    A dictionary, also stored in ``uns[key + "_survival"]``:

    ``params``
        The arguments, with the values that were taken as events.
    ``n_missing``
        How many samples were left out for a missing value.
    ``n_repeats``, ``n_undecided``
        How many further samples of a patient were left out, and how many patients for a tie between clusters.
    ``groups``
        For each cluster ``n``, ``n_events`` and the ``median`` survival, which is NaN if it is not reached.
    ``curves``
        For each cluster and time ``n_at_risk``, ``n_events``, ``n_censored``, ``survival``, and its 95%
        interval on the log scale, ``lower`` and ``upper``.
    ``logrank``
        ``statistic``, ``df`` and ``p_value``.
    ``cox``
        For each ``variable`` and ``level`` its ``reference``, ``coef``, ``se``, ``hazard_ratio``, ``lower``,
        ``upper`` and ``p_value``. ``finite`` is False where the data give no estimate: the level has no
        events, or repeats other terms.
    ``cox_test``
        The likelihood-ratio test of the clusters, given the covariates: ``statistic``, ``df``, ``p_value``,
        and the model's ``n`` and ``n_events``. If it cannot be fitted, ``cox`` is empty and ``reason`` says why.
    """
    adjusted = names(covariates)
    if repeated := [name for name in adjusted if name in (key, time, event)]:
        raise ValueError(f"covariates holds {repeated[0]!r}, which is already the cluster, time or event.")
    data, event_values = follow_up(adata, time, event, event_value, clusters(adata, key))
    n_missing, patient = adata.n_obs - len(data), _patient_column(adata, key, replicates)
    data, n_repeats, n_undecided = _once_a_patient(data, patient_numbers(adata, patient))
    if not data["event"].any():
        raise UndecidedError(
            f"No event is left once each {patient!r} counts once: {n_undecided:,} tie between clusters. "
            "Pass replicates=False to count every sample."
        )
    terms = pd.DataFrame({key: data["cluster"]})
    for name in adjusted:
        terms[name] = column(adata, name, "covariates")
    try:
        cox, cox_test = cox_model(data["time"], data["event"], terms)
    except (CoxError, np.linalg.LinAlgError) as error:
        warnings.warn(f"The Cox model was left out. {error}", stacklevel=2)
        cox, cox_test = no_cox_model(str(error))
    curves = {name: _kaplan_meier(part) for name, part in data.groupby("cluster", observed=True)}
    result = {
        "params": {"time": time, "event": event, "event_values": event_values, "covariates": adjusted},
        "n_missing": n_missing,
        "n_repeats": n_repeats,
        "n_undecided": n_undecided,
        "groups": pd.DataFrame([{"cluster": name, **_summary(curve)} for name, curve in curves.items()]),
        "curves": pd.concat(curves, names=["cluster"]).reset_index(0).reset_index(drop=True),
        "logrank": _logrank(data),
        "cox": cox,
        "cox_test": cox_test,
    }
    adata.uns[f"{key}_survival"] = result
    return result


def _patient_column(adata: AnnData, key: str, replicates: str | Literal[False] | None) -> str | None:
    params = adata.uns[key]["params"] if is_result(adata.uns.get(key)) else {}
    if replicates is None and params.get("replicates") in (False, *adata.obs.columns):
        replicates = params["replicates"]
    return replicate_column(adata, replicates)


def _once_a_patient(data: pd.DataFrame, patients: np.ndarray) -> tuple[pd.DataFrame, int, int]:
    """Each patient's first sample in their commonest cluster, the count of further samples, and that of ties."""
    patient = pd.Series(patients[data.index], data.index)
    if patient.is_unique:
        return data, 0, 0
    votes = patient.groupby([patient, data["cluster"]], observed=True).transform("size")
    leading = data[votes == votes.groupby(patient).transform("max")]
    decided = leading[leading["cluster"].groupby(patient).transform("nunique") == 1]
    kept = decided[~patient[decided.index].duplicated()]
    return kept, len(data) - patient.nunique(), patient.nunique() - len(kept)


def _kaplan_meier(data: pd.DataFrame) -> pd.DataFrame:
    ended = data.groupby("time")["event"].agg(["size", "sum"]).astype(int)
    fit = SurvfuncRight(data["time"].to_numpy(), data["event"].to_numpy())
    last_event = np.searchsorted(fit.surv_times, ended.index, side="right")
    alive, error = np.r_[1, fit.surv_prob][last_event], np.r_[0, fit.surv_prob_se][last_event]
    spread = np.exp(Z_95 * error / np.where(alive > 0, alive, np.nan))
    return pd.DataFrame(
        {
            "n_at_risk": ended["size"].iloc[::-1].cumsum().iloc[::-1],
            "n_events": ended["sum"],
            "n_censored": ended["size"] - ended["sum"],
            "survival": alive,
            "lower": alive / spread,
            "upper": np.minimum(alive * spread, 1),
        }
    ).reset_index()


def _summary(curve: pd.DataFrame) -> dict[str, float]:
    # Where the curve rests at exactly one half, the median is the middle of that stretch.
    reached, passed = (curve["time"][curve["survival"] < 0.5 + slack].min() for slack in (1e-9, -1e-9))
    median = reached if np.isnan(passed) else (reached + passed) / 2
    return {"n": curve["n_at_risk"].iloc[0], "n_events": curve["n_events"].sum(), "median": median}


def _logrank(data: pd.DataFrame) -> dict[str, float]:
    # A cluster that is gone before the first event tells nothing, and would make the variance singular.
    data = data[data["time"] >= data["time"][data["event"] == 1].min()]
    df = data["cluster"].nunique() - 1
    statistic = np.nan
    if df and (data["time"].nunique() > 1 or not data["event"].all()):
        statistic, _ = survdiff(data["time"], data["event"], data["cluster"].cat.codes)
    # statsmodels takes 1 - cdf, which is 0 below 1e-16.
    return {"statistic": float(statistic), "df": df, "p_value": float(stats.chi2.sf(statistic, df))}
