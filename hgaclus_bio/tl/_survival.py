"""Kaplan-Meier curves, the log-rank test and the Cox model of a clustering."""

import warnings
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._anndata.layers import Data
from ._columns import clusters, column, names, recorded_replicates
from ._cox import CoxError, cox_model, no_cox_model
from ._follow_up import follow_up
from ._kaplan_meier import curves_of, group_table, logrank, pairwise_logrank
from ._nuisances import patient_numbers, replicate_column


class UndecidedError(ValueError):
    """Survival cannot be compared, since patients do not belong to one cluster each."""


def survival(
    adata: Data,
    time: str,
    event: str,
    *,
    key: str = "subtype",
    covariates: str | Iterable[str] | None = None,
    event_value: object = None,
    time_unit: str | None = None,
    replicates: str | Literal[False] | None = None,
) -> dict[str, Any]:
    """Compare the survival of the clusters, as R's ``survfit``, ``survdiff``, ``coxph`` and ``cox.zph`` do.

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
    time_unit
        What the times are in, for plots. By default it is "days", "weeks", "months" or "years" if the column's name
        says so; then days are drawn as years past three years.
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
    ``pairwise``
        The log-rank test of each two clusters, `one` and `other`: ``statistic``, ``p_value`` and ``fdr``, which is
        that after the Benjamini-Hochberg correction. It is empty past 20 clusters.
    ``cox``
        For each ``variable`` and ``level`` its ``reference``, ``coef``, ``se``, ``hazard_ratio``, ``lower``,
        ``upper`` and ``p_value``. ``finite`` is False where the data give no estimate: the level has no
        events, or repeats other terms.
    ``cox_test``
        The likelihood-ratio test of the clusters, given the covariates: ``statistic``, ``df``, ``p_value``,
        and the model's ``n`` and ``n_events``. If it cannot be fitted, ``cox`` is empty and ``reason`` says why.
    ``proportional_hazards``
        For each ``variable``, and for all as "GLOBAL", the score test of hazard ratios that change with time:
        ``statistic``, ``df`` and ``p_value``. It is empty if an estimate is infinite.
    """
    covariate_names = names(covariates)
    if repeated := [name for name in covariate_names if name in (key, time, event)]:
        raise ValueError(f"covariates holds {repeated[0]!r}, which is already the cluster, time or event.")
    data, event_values = follow_up(adata, time, event, event_value, clusters(adata, key))
    n_missing = adata.n_obs - len(data)
    patient = patient_column(adata, key, replicates)
    data, n_repeats, n_undecided = one_row_per_patient(data, patient_numbers(adata, patient))
    if not data["event"].any():
        raise UndecidedError(
            f"No event is left once each {patient!r} counts once. Patients whose samples tie between clusters are "
            f"left out, and there are {n_undecided:,}; pass replicates=False to count every sample."
        )
    terms = pd.DataFrame({key: data["cluster"]})
    for name in covariate_names:
        terms[name] = column(adata, name, "covariates")
    try:
        cox = cox_model(data["time"], data["event"], terms)
    except (CoxError, np.linalg.LinAlgError) as error:
        warnings.warn(f"The Cox model was left out. {error}", stacklevel=2)
        cox = no_cox_model(str(error))
    curves = curves_of(data)
    result = {
        "params": {
            "time": time,
            "event": event,
            "event_values": event_values,
            "covariates": covariate_names,
            "time_unit": time_unit or "",
        },
        "n_missing": n_missing,
        "n_repeats": n_repeats,
        "n_undecided": n_undecided,
        "groups": group_table(curves),
        "curves": pd.concat(curves, names=["cluster"]).reset_index(0).reset_index(drop=True),
        "logrank": logrank(data),
        "pairwise": pairwise_logrank(data),
        **cox,
    }
    adata.uns[f"{key}_survival"] = result
    return result


def patient_column(adata: AnnData, key: str, replicates: str | Literal[False] | None) -> str | None:
    """The column of patient IDs: the one that is named, or else the result's, or else one that is recognised."""
    return replicate_column(adata, recorded_replicates(adata, key) if replicates is None else replicates)


def one_row_per_patient(data: pd.DataFrame, patients: np.ndarray) -> tuple[pd.DataFrame, int, int]:
    """Keep each patient's first sample in the cluster that holds most of their samples.

    Return those rows, the number of samples beyond one for each patient, and the number of patients who were left out
    for a tie between clusters.
    """
    patient = pd.Series(patients[data.index], data.index)
    if patient.is_unique:
        return data, 0, 0
    n_in_same_cluster = patient.groupby([patient, data["cluster"]], observed=True).transform("size")
    in_commonest = data[n_in_same_cluster == n_in_same_cluster.groupby(patient).transform("max")]
    untied = in_commonest[in_commonest["cluster"].groupby(patient).transform("nunique") == 1]
    kept = untied[~patient[untied.index].duplicated()]
    n_patients = patient.nunique()
    return kept, len(data) - n_patients, n_patients - len(kept)
