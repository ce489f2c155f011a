"""The soft floor. Near the detection limit a logarithm magnifies noise, so low values are flattened."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from ..runtime.threads import together
from .genes import gene_moments, gene_weights, unit_rows

LEAST_SIGNAL_KEPT = 0.5
"""A floor is not used if it would keep less than this share of the signal that genes have in common."""
NOISY_READS = 10
"""With a pseudocount of this many reads, counting noise adds at most 0.05 to a gene's variance in log2."""
SHALLOW_QUANTILE = 0.9
"""That pseudocount is taken in a library that is shallower than this share of the others."""
RATIO_LEVELS, CENTRED_RATIO_LEVELS = 0.05, 0.5
"""In log ratios, genes' means hold less than this share of the variance; the second if the values straddle zero."""
STRADDLING = (0.25, 0.75)
"""The shares of negative values between which they do."""


class Floor(NamedTuple):
    """``log2(2**x + 2**level)``, which flattens differences below the level, for logs in any base."""

    level: float
    unit: float = 1.0
    """The log2 units in one unit of the values."""

    @classmethod
    def fit(cls, logs: Floats, unit: float) -> Floor:
        """The level is the log of the typical sample's mean expression on the linear scale."""
        peaks = logs.max(axis=1, keepdims=True)
        # Measured from each sample's peak, nothing overflows.
        mean_levels = peaks[:, 0] + np.log2(np.exp2(unit * (logs - peaks)).mean(axis=1, dtype=float)) / unit
        return cls(float(np.median(mean_levels)), unit)

    def for_counts(self, logs: Floats) -> Floor:
        """A floor no higher than this one, which only damps the counting noise of the shallowest libraries.

        `logs` are log(x + 1) at a common depth, so a sample's smallest positive value is that of one read.
        """
        one_read = np.exp2(self.unit * np.where(logs > 0, logs, np.inf).min(axis=1)) - 1
        level = (
            np.log2(NOISY_READS * np.quantile(one_read[np.isfinite(one_read)], SHALLOW_QUANTILE)) / self.unit
        )
        return Floor(min(self.level, float(level)), self.unit)

    @property
    def applies(self) -> bool:
        return bool(self.level > -np.inf)

    @property
    def of_zero(self) -> float:
        return float(self.transform(np.zeros(1))[0])

    def transform(self, logs: Floats) -> Floats:
        if not self.applies:
            return logs
        # numpy's exp and log are twice as fast as exp2 and log2, and this runs on every value.
        to_natural = self.unit * math.log(2)
        with np.errstate(invalid="ignore"):
            excess = np.abs(logs - self.level)
            excess *= -to_natural
            np.exp(excess, out=excess)
            excess += 1
            np.log(excess, out=excess)
            excess *= 1 / to_natural
            return np.add(excess, np.maximum(logs, self.level), out=excess)


NO_FLOOR = Floor(-np.inf)


def are_ratios(logs: Floats) -> bool:
    """Whether the values are log ratios, where low means less than usual and not next to nothing.

    Genes' means then hold little of the variance. Values that are mostly zero and never less are sparse counts, however
    alike the genes.
    """
    if np.nanmin(logs) == 0 and (logs == 0).mean() > 0.5:
        return False
    share_of_levels = np.nanvar(gene_moments(logs)[0]) / np.nanvar(logs)
    negative = (logs < 0).sum() / np.isfinite(logs).sum()
    straddles_zero = STRADDLING[0] < negative < STRADDLING[1]
    return bool(share_of_levels < (CENTRED_RATIO_LEVELS if straddles_zero else RATIO_LEVELS))


def keeps_signal(logs: Floats, floor: Floor, n_genes: int, weighted: bool, n_threads: int = 1) -> bool:
    """Whether the samples of complete `logs` still differ in a coordinated way above the floor."""

    def signal(values: Floats) -> float:
        weights = gene_weights(gene_moments(values)[1], n_genes, weighted)
        return shared_signal(unit_rows(values.compress(weights > 0, axis=1), weights[weights > 0])[0])

    floored, plain = together(n_threads, lambda: signal(floor.transform(logs)), lambda: signal(logs))
    return bool(floored > LEAST_SIGNAL_KEPT * abs(plain))


def shared_signal(coordinates: Floats) -> float:
    """How far the similarities among rows exceed what independent genes would give, as signal over noise."""
    centred = coordinates - coordinates.mean(axis=0)
    pairs: NDArray[np.bool_] = ~np.eye(len(centred), dtype=bool)
    squares = centred**2
    with np.errstate(invalid="ignore", divide="ignore"):
        return float((centred @ centred.T)[pairs].var() / (squares @ squares.T)[pairs].mean() - 1)
