"""The Cox model behind `survival`: Efron's partial likelihood, with R's coding of factors."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize

from ..core.stats.efron import PartialLikelihood
from ..core.stats.p_values import Z_95, chi_squared_p_value, normal_p_value
from ._columns import as_groups, typed_table

ALL_TERMS = "GLOBAL"
"""The name of the row that tests proportional hazards for all variables together, as in R."""
_MAX_LEVELS = 50
_MIN_SAMPLES_PER_LEVEL = 4
_FEW_LEVELS = 5
"""A factor may have this many levels however few the samples are. Past that, both limits above apply."""
_MAX_FINITE_SE = 50
"""For a standardised term. A coefficient that runs off to infinity stops with a standard error in the thousands."""

_TERM_COLUMNS = {"variable": object, "level": object, "reference": object}
_ESTIMATE_COLUMNS = dict.fromkeys(("coef", "se", "hazard_ratio", "lower", "upper", "p_value"), float)
_PROPORTIONAL_HAZARDS_COLUMNS = {"variable": object, "statistic": float, "df": int, "p_value": float}


class CoxError(ValueError):
    """These terms give no Cox model."""


class _Fit(NamedTuple):
    """The arrays have an entry for each column of the design; NaN for one that is constant or repeats others."""

    coef: np.ndarray
    se: np.ndarray
    is_finite: np.ndarray
    log_likelihood: float

    @property
    def is_estimated(self) -> np.ndarray:
        return ~np.isnan(self.coef)


def no_cox_model(reason: str) -> dict[str, Any]:
    """What stands in for the result of `cox_model` when that fails."""
    return {
        "cox": typed_table([], {**_TERM_COLUMNS, **_ESTIMATE_COLUMNS, "finite": bool}),
        "cox_test": {
            "statistic": np.nan,
            "df": 0,
            "p_value": np.nan,
            "n": 0,
            "n_events": 0,
            "reason": reason,
        },
        "proportional_hazards": typed_table([], _PROPORTIONAL_HAZARDS_COLUMNS),
    }


def cox_model(time: pd.Series, event: pd.Series, terms: pd.DataFrame) -> dict[str, Any]:
    """The entries of `survival` for the model of `terms`, whose first column is the clusters."""
    terms = pd.DataFrame({name: _numbers_or_factor(values) for name, values in terms.items()}).dropna()
    times, has_event = time[terms.index].to_numpy(float), event[terms.index].to_numpy(bool)
    if not has_event.any():
        raise CoxError(f"No sample with an event has all of covariates={list(terms.columns[1:])}.")
    table, design = _design(terms, has_event)
    # Samples that leave before the first event are in no risk set.
    at_risk = times >= times[has_event].min()
    times, has_event, design = times[at_risk], has_event[at_risk], design[at_risk]

    variables = table["variable"].to_numpy()
    fit = _fit(times, has_event, design)
    without_clusters = _fit(times, has_event, design[:, variables != terms.columns[0]])
    test = _likelihood_ratio_test(fit, without_clusters) | {"n": len(terms), "n_events": int(has_event.sum())}
    with np.errstate(over="ignore"):
        table = table.assign(
            coef=fit.coef,
            se=fit.se,
            finite=fit.is_finite,
            hazard_ratio=np.exp(fit.coef),
            lower=np.exp(fit.coef - Z_95 * fit.se),
            upper=np.exp(fit.coef + Z_95 * fit.se),
            p_value=normal_p_value(fit.coef / fit.se),
        )
    return {
        "cox": table,
        "cox_test": test,
        "proportional_hazards": _proportional_hazards_tests(times, has_event, design, variables, fit),
    }


def _likelihood_ratio_test(full: _Fit, reduced: _Fit) -> dict[str, Any]:
    df = int(full.is_estimated.sum() - reduced.is_estimated.sum())
    statistic = max(0.0, 2 * (full.log_likelihood - reduced.log_likelihood)) if df else np.nan
    return {"statistic": statistic, "df": df, "p_value": chi_squared_p_value(statistic, df)}


def _proportional_hazards_tests(
    time: np.ndarray, has_event: np.ndarray, design: np.ndarray, variables: np.ndarray, fit: _Fit
) -> pd.DataFrame:
    """Score tests of whether hazard ratios change with time: for each variable, and for all together.

    There is no test if an estimate is infinite, or if all events are at one time.
    """
    estimated = fit.is_estimated
    if not (estimated.any() and fit.is_finite[estimated].all() and np.ptp(time[has_event]) > 0):
        return typed_table([], _PROPORTIONAL_HAZARDS_COLUMNS)
    model, sd = _standardised_model(time, has_event, design[:, estimated])
    score, variance = model.proportional_hazards_score(fit.coef[estimated] * sd)
    variables = variables[estimated]
    each_variable = [(name, variables == name) for name in dict.fromkeys(variables)]
    rows = []
    for name, is_tested in [*each_variable, (ALL_TERMS, np.ones(len(score), bool))]:
        precision = np.linalg.pinv(variance[np.ix_(is_tested, is_tested)], hermitian=True)
        statistic, df = float(score[is_tested] @ precision @ score[is_tested]), int(is_tested.sum())
        rows.append((name, statistic, df, chi_squared_p_value(statistic, df)))
    return typed_table(rows, _PROPORTIONAL_HAZARDS_COLUMNS)


def _numbers_or_factor(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "iuf":
        numbers = values.astype(float)
        if np.isinf(numbers).any():
            raise CoxError(f"The covariate {values.name!r} holds an infinite value.")
        return numbers
    groups = as_groups(values)
    levels = groups.cat.categories
    if len(levels) > np.clip(groups.count() / _MIN_SAMPLES_PER_LEVEL, _FEW_LEVELS, _MAX_LEVELS):
        raise CoxError(
            f"{values.name!r} is text with {len(levels)} different values, such as {list(levels[-3:])}: too many "
            "groups for a Cox model. If it is a measurement, make it numeric."
        )
    return groups


def _design(terms: pd.DataFrame, has_event: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Return what each column of the design matrix stands for, and the matrix.

    A factor gets a column for each level but its reference, which is the first level that has an event.
    """
    rows, columns = [], []
    for name, values in terms.items():
        if values.dtype != "category":
            rows.append((name, "", ""))
            columns.append(values)
            continue
        reference = values.cat.categories[values[has_event].cat.codes.min()]
        for level in values.cat.remove_unused_categories().cat.categories.drop(reference):
            rows.append((name, level, reference))
            columns.append(values == level)
    design = np.array(columns, float).reshape(len(columns), len(terms)).T
    return pd.DataFrame(rows, columns=list(_TERM_COLUMNS)), design


def _standardised_model(
    time: np.ndarray, has_event: np.ndarray, design: np.ndarray
) -> tuple[PartialLikelihood, np.ndarray]:
    """The likelihood for standardised columns, and the standard deviations that were divided out."""
    sd = design.std(axis=0)
    return PartialLikelihood(time, has_event, (design - design.mean(axis=0)) / sd), sd


def _fit(time: np.ndarray, has_event: np.ndarray, design: np.ndarray) -> _Fit:
    n_columns = design.shape[1]
    coef, se = np.full((2, n_columns), np.nan)
    is_finite = np.zeros(n_columns, bool)
    kept = _independent_columns(design)
    model, sd = _standardised_model(time, has_event, design[:, kept])
    if not kept:
        null_loss, _ = model.loss(np.zeros(0))
        return _Fit(coef, se, is_finite, -null_loss)
    # A trust region, since full Newton steps overshoot on strong effects.
    optimum = optimize.minimize(
        model.loss,
        np.zeros(len(kept)),
        jac=True,
        hess=model.information,
        method="trust-exact",
        options={"gtol": 1e-8, "maxiter": 50},
    )
    # The diagonal of the inverse of the information matrix, which may be nearly singular.
    eigenvalues, eigenvectors = np.linalg.eigh(optimum.hess)
    standardised_se = np.sqrt(eigenvectors**2 @ (1 / np.maximum(eigenvalues, 1e-14)))
    coef[kept], se[kept] = optimum.x / sd, standardised_se / sd
    is_finite[kept] = standardised_se < _MAX_FINITE_SE
    return _Fit(coef, se, is_finite, -float(optimum.fun))


def _independent_columns(design: np.ndarray) -> list[int]:
    """The columns that vary and are not a linear combination of earlier ones."""
    kept: list[int] = []
    centred = design - design.mean(axis=0)
    for index in np.flatnonzero(np.ptp(design, axis=0)):
        trial = centred[:, [*kept, index]]
        if np.linalg.matrix_rank(trial / np.linalg.norm(trial, axis=0), tol=1e-7) > len(kept):
            kept.append(int(index))
    return kept
