"""Cox's partial likelihood, with Efron's rule for tied events, from running sums over the sorted times.

statsmodels' ``PHReg`` gives the same values, but loops over the times in Python and has no test of proportional
hazards. docs/benchmarks.md compares the two.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


class _Risks(NamedTuple):
    log_risks: Doubles
    """Each sample's linear predictor, less the largest."""
    risk_set_totals: Doubles
    """For each event, the sum of the risks in its risk set."""
    expected_events: Doubles
    """Each sample's risk times its cumulative hazard, in which each event counts with its weight."""


class PartialLikelihood:
    """`design` is samples x terms. Arrays with an entry for each event are ordered from the last event to the first."""

    def __init__(self, time: Doubles, has_event: NDArray[np.bool_], design: Doubles) -> None:
        self.design, self.has_event = design, has_event
        # Distinct times are numbered from the last, so the risk set of a time is everyone up to its number.
        distinct_times, self.time_index = np.unique(-time, return_inverse=True)
        self.n_times = len(distinct_times)
        self.event_index = np.sort(self.time_index[has_event])
        # Efron's rule: for the j-th of d tied events, the fraction j / d of each of them has left the risk set.
        first_tied = np.searchsorted(self.event_index, self.event_index, "left")
        n_tied = np.searchsorted(self.event_index, self.event_index, "right") - first_tied
        self.fraction_removed = (np.arange(len(self.event_index)) - first_tied) / n_tied

    def loss(self, coef: Doubles) -> tuple[float, Doubles]:
        """Minus the log likelihood, and its gradient."""
        log_risks, totals, expected_events = self._risks(coef)
        loss = np.log(totals).sum() - log_risks[self.has_event].sum()
        gradient = (expected_events - self.has_event) @ self.design
        return float(loss), gradient

    def information(self, coef: Doubles, weights: Doubles | float = 1.0) -> Doubles:
        """The second derivatives of `loss`, with one of the `weights` for each event."""
        log_risks, totals, expected_events = self._risks(coef, weights)
        weighted_terms = self.design.T * np.exp(log_risks)
        # Terms x events: each term's risk-weighted mean over the event's risk set.
        means = np.array([self._risk_set_sums(term) for term in weighted_terms]) / totals
        return (self.design.T * expected_events) @ self.design - (means * weights) @ means.T

    def proportional_hazards_score(self, coef: Doubles) -> tuple[Doubles, Doubles]:
        """The score, and its variance, for letting each coefficient change with time (Grambsch and Therneau 1994)."""
        times = self._kaplan_meier_times()
        event_times = times[self.event_index]
        observed = self.has_event * times[self.time_index]
        score = (observed - self._risks(coef, event_times).expected_events) @ self.design
        # The variance is less by what estimating the constant coefficients has taken up.
        cross_information = self.information(coef, event_times)
        explained = cross_information @ np.linalg.solve(self.information(coef), cross_information)
        return score, self.information(coef, event_times**2) - explained

    def _kaplan_meier_times(self) -> Doubles:
        """Each distinct time as the share of samples that had the event before it, as in R's ``cox.zph``.

        The result is centred on the events.
        """
        n_at_risk = np.bincount(self.time_index).cumsum()
        n_events = np.bincount(self.event_index, minlength=self.n_times)
        hazards_from_first = (n_events / n_at_risk)[::-1]
        survival_before = np.r_[1, np.cumprod(1 - hazards_from_first[:-1])][::-1]
        return survival_before[self.event_index].mean() - survival_before

    def _risks(self, coef: Doubles, weights: Doubles | float = 1.0) -> _Risks:
        log_risks = self.design @ coef
        log_risks -= log_risks.max()
        risks = np.exp(log_risks)
        totals = np.maximum(self._risk_set_sums(risks), 1e-290)
        hazards = np.bincount(self.event_index, weights / totals, self.n_times)
        cumulative_hazards = hazards[::-1].cumsum()[::-1]
        # A sample with a tied event bears only part of the hazard at its own time.
        not_borne = np.bincount(self.event_index, weights * self.fraction_removed / totals, self.n_times)
        exposures = cumulative_hazards[self.time_index] - self.has_event * not_borne[self.time_index]
        return _Risks(log_risks, totals, risks * exposures)

    def _risk_set_sums(self, values: Doubles) -> Doubles:
        """For each event, the sum of the samples' `values` over its risk set."""
        of_all_at_risk = np.bincount(self.time_index, values).cumsum()[self.event_index]
        of_tied_events = np.bincount(self.time_index, values * self.has_event)[self.event_index]
        return of_all_at_risk - self.fraction_removed * of_tied_events
