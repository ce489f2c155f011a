"""Cox's partial likelihood, with Efron's rule for tied events, from running sums over the sorted times.

statsmodels' ``PHReg`` gives the same values, but loops over the times in Python and takes seconds on a large cohort.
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

    def information(self, coef: Doubles) -> Doubles:
        """The second derivatives of `loss`."""
        logs, totals, expected = self._risks(coef)
        means = np.array([self._at_risk(column) for column in self.design.T * np.exp(logs)]) / totals
        return (self.design.T * expected) @ self.design - means @ means.T

    def _risks(self, coef: Doubles) -> tuple[Doubles, Doubles, Doubles]:
        """Each sample's log risk, the total risk at each event, and the events expected of each sample."""
        logs = self.design @ coef
        logs -= logs.max()
        risks = np.exp(logs)
        totals = np.maximum(self._at_risk(risks), 1e-290)
        hazard = np.bincount(self.events, 1 / totals, self.n_turns)[::-1].cumsum()[::-1]
        spared = np.bincount(self.events, self.gone / totals, self.n_turns)
        return logs, totals, risks * (hazard[self.turn] - self.happened * spared[self.turn])

    def _at_risk(self, values: Doubles) -> Doubles:
        """For each event, the sum of `values` over its risk set."""
        tied = np.bincount(self.turn, values * self.happened)
        return np.bincount(self.turn, values).cumsum()[self.events] - self.gone * tied[self.events]
