"""The Cox model behind `survival`: Efron's partial likelihood, with R's coding of factors."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from ..core.stats.efron import PartialLikelihood
from ._columns import as_groups

Z_95 = float(stats.norm.ppf(0.975))
ALL_TERMS = "GLOBAL"
_DRIFT_COLUMNS = {"variable": object, "statistic": float, "df": int, "p_value": float}
_MOST_LEVELS = 50
# A coefficient that runs off to infinity stops with a standard error in the thousands of standard deviations.
_UNBOUNDED_ERROR = 50


class CoxError(ValueError):
    """These terms give no Cox model."""


def no_cox_model(reason: str) -> dict[str, Any]:
    """What stands for the result of `cox_model`."""
    numbers = dict.fromkeys(("coef", "se", "hazard_ratio", "lower", "upper", "p_value"), float)
    columns = dict.fromkeys(("variable", "level", "reference"), object) | numbers | {"finite": bool}
    test = {"statistic": np.nan, "df": 0, "p_value": np.nan, "n": 0, "n_events": 0, "reason": reason}
    return {"cox": _table([], columns), "cox_test": test, "proportional_hazards": _table([], _DRIFT_COLUMNS)}


def cox_model(time: pd.Series, event: pd.Series, terms: pd.DataFrame) -> dict[str, Any]:
    """The entries of `survival` for the model of `terms`, whose first column is the clusters."""
    terms = pd.DataFrame({name: _coded(values) for name, values in terms.items()}).dropna()
    time, event = time[terms.index], event[terms.index]
    if not event.any():
        raise CoxError(f"No sample with an event has all of covariates={list(terms.columns[1:])}.")
    table, design = _design(terms, event == 1)
    # Samples that leave before the first event are in no risk set.
    at_risk = time >= time[event == 1].min()
    time, event, design = time[at_risk], event[at_risk], design[at_risk]
    table["coef"], table["se"], table["finite"], likelihood = _fit(time, event, design)
    others = design[:, table["variable"] != terms.columns[0]]
    without, _, _, simpler_likelihood = _fit(time, event, others)
    df = int(table["coef"].notna().sum() - np.isfinite(without).sum())
    statistic = max(0.0, 2 * (likelihood - simpler_likelihood)) if df else np.nan
    with np.errstate(over="ignore"):
        for name, errors in (("hazard_ratio", 0), ("lower", -Z_95), ("upper", Z_95)):
            table[name] = np.exp(table["coef"] + errors * table["se"])
    table["p_value"] = 2 * stats.norm.sf(np.abs(table["coef"] / table["se"]))
    test = {"statistic": statistic, "df": df, "p_value": float(stats.chi2.sf(statistic, df))}
    test |= {"n": len(terms), "n_events": int(event.sum())}
    return {"cox": table, "cox_test": test, "proportional_hazards": _drift_tests(time, event, design, table)}


def _drift_tests(time: pd.Series, event: pd.Series, design: np.ndarray, cox: pd.DataFrame) -> pd.DataFrame:
    """Whether each variable's hazard ratios, and any, change with time. An infinite estimate allows no test."""
    fitted, rows = cox["coef"].notna().to_numpy(), []
    if fitted.any() and cox["finite"][fitted].all() and time[event == 1].nunique() > 1:
        design, variables = design[:, fitted], cox["variable"][fitted].to_numpy()
        scale = design.std(axis=0)
        model = PartialLikelihood(
            time.to_numpy(float), event.to_numpy(bool), (design - design.mean(axis=0)) / scale
        )
        score, variance = model.drift(cox["coef"][fitted].to_numpy() * scale)
        tested = [(name, variables == name) for name in dict.fromkeys(variables)]
        for name, own in [*tested, (ALL_TERMS, np.ones(len(score), bool))]:
            statistic = score[own] @ np.linalg.pinv(variance[np.ix_(own, own)], hermitian=True) @ score[own]
            rows.append((name, statistic, own.sum(), stats.chi2.sf(statistic, own.sum())))
    return _table(rows, _DRIFT_COLUMNS)


def _table(rows: list[tuple], columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def _coded(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "iuf":
        if np.isinf(numbers := values.astype(float)).any():
            raise CoxError(f"The covariate {values.name!r} holds an infinite value.")
        return numbers
    groups = as_groups(values)
    levels = groups.cat.categories
    if len(levels) > min(_MOST_LEVELS, max(5, groups.count() / 4)):
        raise CoxError(
            f"{values.name!r} is text with {len(levels)} different values, such as {list(levels[-3:])}: too many "
            "groups for a Cox model. If it is a measurement, make it numeric."
        )
    return groups


def _design(terms: pd.DataFrame, happened: pd.Series) -> tuple[pd.DataFrame, np.ndarray]:
    """Return what each column of the design matrix stands for, and the matrix."""
    rows, columns = [], []
    for name, values in terms.items():
        if values.dtype != "category":
            rows.append((name, "", ""))
            columns.append(values)
            continue
        reference = values.cat.categories[values[happened].cat.codes.min()]
        for level in values.cat.remove_unused_categories().cat.categories.drop(reference):
            rows.append((name, level, reference))
            columns.append(values == level)
    design = np.array(columns, float).reshape(len(columns), len(terms)).T
    return pd.DataFrame(rows, columns=["variable", "level", "reference"]), design


def _fit(
    time: pd.Series, event: pd.Series, design: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the coefficients, their standard errors, whether each is finite, and the log likelihood."""
    coef, error = np.full((2, design.shape[1]), np.nan)
    kept = _independent(design)
    scale = design[:, kept].std(axis=0)
    standard = (design[:, kept] - design[:, kept].mean(axis=0)) / scale
    model = PartialLikelihood(time.to_numpy(float), event.to_numpy(bool), standard)
    if not kept:
        return coef, error, coef > 0, -model.loss(np.zeros(0))[0]
    # Full Newton steps overshoot on strong effects.
    found = optimize.minimize(
        model.loss,
        np.zeros(len(kept)),
        jac=True,
        hess=model.information,
        method="trust-exact",
        options={"gtol": 1e-8, "maxiter": 50},
    )
    curvatures, axes = np.linalg.eigh(found.hess)
    errors = np.sqrt(axes**2 @ (1 / np.maximum(curvatures, 1e-14)))
    coef[kept], error[kept] = found.x / scale, errors / scale
    finite = np.isin(np.arange(len(coef)), np.array(kept)[errors < _UNBOUNDED_ERROR])
    return coef, error, finite, -float(found.fun)


def _independent(design: np.ndarray) -> list[int]:
    """The columns that vary and are no combination of earlier ones."""
    kept: list[int] = []
    centred = design - design.mean(axis=0)
    for index in np.flatnonzero(np.ptp(design, axis=0)):
        trial = centred[:, [*kept, index]]
        if np.linalg.matrix_rank(trial / np.linalg.norm(trial, axis=0), tol=1e-7) > len(kept):
            kept.append(int(index))
    return kept
