"""Cox's partial likelihood, with Efron's rule for tied events, from running sums over the sorted times.

statsmodels' ``PHReg`` gives the same values, but loops over the times in Python and has no test of proportional
hazards. docs/benchmarks.md compares the two.
"""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


class PartialLikelihood:
    def __init__(self, time: Doubles, happened: NDArray[np.bool_], design: Doubles) -> None:
        self.design, self.happened = design, happened
        # Times are numbered from the last, so a risk set is everyone up to a number.
        distinct, self.turn = np.unique(-time, return_inverse=True)
        self.n_turns, self.events = len(distinct), np.sort(self.turn[happened])
        first, last = (np.searchsorted(self.events, self.events, side) for side in ("left", "right"))
        # For each event, the share of those tied with it that is taken to have left already.
        self.gone = (np.arange(len(self.events)) - first) / (last - first)

    def loss(self, coef: Doubles) -> tuple[float, Doubles]:
        """Minus the log likelihood, and its gradient."""
        logs, totals, expected = self._risks(coef)
        return float(np.log(totals).sum() - logs[self.happened].sum()), (
            expected - self.happened
        ) @ self.design

    def information(self, coef: Doubles, weights: Doubles | float = 1.0) -> Doubles:
        """The second derivatives of `loss`, with a weight for each of the `events`."""
        logs, totals, expected = self._risks(coef, weights)
        means = np.array([self._at_risk(column) for column in self.design.T * np.exp(logs)]) / totals
        return (self.design.T * expected) @ self.design - (means * weights) @ means.T

    def drift(self, coef: Doubles) -> tuple[Doubles, Doubles]:
        """The score, and its variance, for letting each coefficient change with time (Grambsch and Therneau 1994).

        Time is the share of the samples that has had the event, as in R's ``cox.zph``.
        """
        at_risk, n_events = np.bincount(self.turn).cumsum(), np.bincount(self.events, minlength=self.n_turns)
        clock = -np.r_[1, np.cumprod(1 - (n_events / at_risk)[:0:-1])][::-1]
        clock -= clock[self.events].mean()
        times = clock[self.events]
        score = (self.happened * clock[self.turn] - self._risks(coef, times)[2]) @ self.design
        cross = self.information(coef, times)
        return score, self.information(coef, times**2) - cross @ np.linalg.solve(
            self.information(coef), cross
        )

    def _risks(self, coef: Doubles, weights: Doubles | float = 1.0) -> tuple[Doubles, Doubles, Doubles]:
        """Each sample's log risk, the total risk at each event, and the weighted events expected of each sample."""
        logs = self.design @ coef
        logs -= logs.max()
        risks = np.exp(logs)
        totals = np.maximum(self._at_risk(risks), 1e-290)
        hazard = np.bincount(self.events, weights / totals, self.n_turns)[::-1].cumsum()[::-1]
        spared = np.bincount(self.events, weights * self.gone / totals, self.n_turns)
        return logs, totals, risks * (hazard[self.turn] - self.happened * spared[self.turn])

    def _at_risk(self, values: Doubles) -> Doubles:
        """For each event, the sum of `values` over its risk set."""
        tied = np.bincount(self.turn, values * self.happened)
        return np.bincount(self.turn, values).cumsum()[self.events] - self.gone * tied[self.events]
