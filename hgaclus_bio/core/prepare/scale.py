"""Bring stored values to a scale on which differences mean the same for all genes, and to a common depth."""

import math
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.threads import cached_spans
from .base import UNITS, log2_unit
from .depth import SizeFactors
from .floor import Floor, are_ratios
from .recognition import UNLOGGED, recognise_scale
from .sparse_rows import dense_columns

UNEQUAL_DEPTHS = 2
"""Arrays are scaled to one depth if the 90th percentile of theirs is this many times the 10th. Libraries always are."""
OTHER_SCALE = 10
"""New samples are only suspected of another scale if their peaks differ this many times from the cohort's."""
BASE_TOLERANCE = 0.12
"""The ratios of the usual bases are 1.44 or more apart, so this leaves no doubt."""
LOWEST_SHARE = 0.01
"""Linear values are raised to this share of the mean before the logarithm, since some are zero or negative."""
LEAST_ZEROS = 0.001
"""Sequencing data have more than this share of exact zeros."""
LEAST_TPM_LEVEL = 2
"""Adding 1 suits TPM, CPM and FPKM, whose mean is above this. It would flatten values on a smaller scale."""
LARGEST_LOG_RATIO = 3
"""Copy-number log ratios are clipped here, since that of a complete loss has no bound."""


@dataclass(frozen=True)
class Scaling:
    """The fitted step from stored values to logarithms. Beta values and z-scores stay as they are."""

    scale: str
    peak: float
    """The typical sample's largest stored value, by which new samples on another scale are noticed."""
    baseline: float = 0.0
    """An array's values are raised to this before the logarithm, and copy numbers are divided by it; or 0."""
    unit: float = 1.0
    """The log2 units in one unit of the transformed values."""
    adds_one: bool = False
    """Whether the logarithm is that of x + 1, as for sequencing data, where there are zeros."""
    size_factors: SizeFactors | None = None

    @classmethod
    def fit(cls, values: Floats, scale: str, normalize: bool | None) -> Scaling:
        step, least = cls(scale, _typical_peak(values)), np.nanmin(values)
        has_zeros = bool(least == 0 and (values == 0).mean() > LEAST_ZEROS)
        if scale in UNLOGGED:
            if not (level := float(np.median(np.nanmean(np.maximum(values, 0), axis=1)))) > 0:
                raise ValueError(f"scale={scale!r} needs positive values, and most samples have none.")
            is_sequencing = scale == "counts" or (scale == "linear" and has_zeros and level > LEAST_TPM_LEVEL)
            baseline = LOWEST_SHARE * level if scale == "linear" and not is_sequencing else 0.0
            return replace(step, adds_one=is_sequencing, baseline=baseline)._with_depths(values, normalize)
        if scale == "log" and not are_ratios(values):
            unit = log2_unit(values)
            is_sequencing = has_zeros or bool(least >= 0 and unit in UNITS)
            return replace(step, unit=unit, adds_one=is_sequencing)._with_depths(values, normalize)
        if normalize:
            raise ValueError(
                f"normalize=True needs expression levels, and these {scale} values have none. Set scale=."
            )
        are_absolute_copies = scale == "copy_number" and least >= 0
        return replace(step, baseline=float(np.nanmedian(values))) if are_absolute_copies else step

    def _with_depths(self, values: Floats, normalize: bool | None) -> Scaling:
        """This step with size factors, if the user wants them or else the values need them."""
        has_totals = self.scale in UNLOGGED or self.adds_one
        factors = SizeFactors.fit(self._plain_logs(values), self._unlogged(values) if has_totals else None)
        if self.baseline:
            # An array's probes saturate, so no few of them set its total, while the median may lie in the background.
            factors = replace(factors, reference=None)
        scaled = replace(self, size_factors=factors)
        if normalize is None:
            normalize = self.adds_one or self.scale == "intensity" or scaled._has_unequal_depths(values)
        return scaled if normalize else self

    def _has_unequal_depths(self, values: Floats) -> bool:
        low, high = np.quantile(self.depths(values), [0.1, 0.9])
        return bool(high - low > np.log2(UNEQUAL_DEPTHS))

    @property
    def has_trend(self) -> bool:
        """Whether depth was scaled away in values that may be small counts, where it leaves a trend."""
        return self.size_factors is not None and (self.adds_one or self.scale == "log")

    def suits(self, values: Floats) -> bool:
        """False for logarithms where the cohort had none, and the reverse; and for beta values out of their range."""
        if not len(values) or not self.peak > 0:
            return True
        if self.scale == "beta":
            return bool(np.nanmin(values) >= 0 and np.nanmax(values) <= 1)
        is_near = 1 / OTHER_SCALE < _typical_peak(values) / self.peak < OTHER_SCALE
        return is_near or (recognise_scale(values) in UNLOGGED) == (self.scale in UNLOGGED)

    def base_factor(self, values: Floats) -> float:
        """What brings new logarithms to the cohort's base: 1, unless their range and their peak both show another."""
        if (
            self.scale != "log"
            or not len(values)
            or not self.peak > 0
            or (len(values) > 1 and are_ratios(values))
        ):
            return 1.0
        by_range, by_peak = log2_unit(values) / self.unit, self.peak / max(_typical_peak(values), 1e-9)
        for theirs, ours in permutations(UNITS, 2):
            if np.allclose([by_range, by_peak], theirs / ours, rtol=BASE_TOLERANCE):
                return theirs / ours
        return 1.0

    def depths(self, values: Floats) -> Floats:
        """The log2 of each sample's depth, relative to the cohort's."""
        if (factors := self.size_factors) is None:
            return np.zeros(len(values))
        depths = factors.median_log_ratios(self._plain_logs(values[:, factors.genes]))
        if factors.profile is not None and (failed := ~np.isfinite(depths)).any():
            depths[failed] = factors.log2_totals(self._unlogged(values[failed]))
        return np.where(np.isfinite(depths), depths, 0)

    def transform(self, values: Floats, depths: Floats | None = None) -> Floats:
        """What is missing stays NaN. With their `depths`, the values may be of any genes.

        Unlogged values become log2, and logarithms keep their base.
        """
        if self.scale == "copy_number":
            ratios = (
                np.log2(np.maximum(values / self.baseline, 2.0**-LARGEST_LOG_RATIO))
                if self.baseline
                else values
            )
            return np.clip(ratios, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
        if self.scale not in UNLOGGED and self.size_factors is None:
            return values
        depths = (self.depths(values) if depths is None else depths)[:, None].astype(values.dtype)
        if self.adds_one:
            return self._log_plus_one(values, np.exp2(-depths))
        if self.scale == "linear":
            return np.log2(np.maximum(values * np.exp2(-depths), self.baseline))
        return (self._plain_logs(values) - depths) / self.unit

    @property
    def keeps_zeros(self) -> bool:
        return self.adds_one or (self.scale in ("log", "beta", "zscore") and self.size_factors is None)

    def transform_sparse(self, values: Any, floor: Floor) -> Any:
        """As `transform` and then the `floor`, less what they make of a zero, if this `keeps_zeros`.

        `values` is a CSR matrix of finite values.
        """
        logs = type(values)((values.data.astype(np.float32), values.indices, values.indptr), values.shape)
        if not self.adds_one:
            logs.data = floor.transform(logs.data) - floor.of_zero
            return logs
        # A floor only adds to the pseudocount: log(x + 1 + f) - log(1 + f) = log(x / (1 + f) + 1).
        factors = np.exp2(-self._sparse_depths(logs) - self.unit * floor.of_zero).astype(np.float32)
        factors = np.repeat(factors, np.diff(logs.indptr))
        for span in cached_spans(logs.nnz, 1):
            logs.data[span] = self._log_plus_one(logs.data[span], factors[span])
        return logs

    def _sparse_depths(self, values: Any) -> Floats:
        """As `depths`, making dense only the reference genes."""
        if (factors := self.size_factors) is None:
            return np.zeros(values.shape[0])
        depths = factors.median_log_ratios(self._plain_logs(dense_columns(values, factors.genes)))
        if factors.profile is not None and (failed := ~np.isfinite(depths)).any():
            linear = type(values)((self._unlogged(values.data), values.indices, values.indptr), values.shape)
            with np.errstate(divide="ignore"):
                depths[failed] = np.log2((linear @ np.ones(values.shape[1]))[failed] / factors.profile.sum())
        return np.where(np.isfinite(depths), depths, 0)

    def _log_plus_one(self, values: Floats, factors: Floats) -> Floats:
        return np.log(self._unlogged(values) * factors + 1) * (1 / (self.unit * math.log(2)))

    def _unlogged(self, values: Floats) -> Floats:
        return np.maximum(np.exp2(values * self.unit) - 1 if self.scale == "log" else values, 0)

    def _plain_logs(self, values: Floats) -> Floats:
        """Log2 without a pseudocount, so minus infinity for a zero. An intensity of zero is missing instead."""
        if self.scale == "log" and not self.adds_one:
            return values * self.unit
        with np.errstate(divide="ignore"):
            logs = np.log2(self._unlogged(values))
        return np.where(values > 0, logs, np.nan) if self.scale == "intensity" else logs


def _typical_peak(values: Floats) -> float:
    return float(np.median(np.nanmax(values, axis=1)))
