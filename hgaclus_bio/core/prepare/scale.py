"""Tell what scale a matrix is on, and bring it to log2."""

from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Floats
from .genes import gene_moments

SCALES = ("counts", "linear", "log")
LARGEST_LOG = 25
"""Log2 expression stays below this, so a typical sample that exceeds it is on a linear scale."""
LINEAR_PEAK = 30
"""So is one whose largest value is this many times its median."""
UNEQUAL_TOTALS = 2
"""Linear values are scaled to a common total if the totals' 90th percentile is this many times their 10th."""
OTHER_SCALE = 10
"""New samples are only suspected of another scale if their peaks differ this many times from the cohort's."""
LOWEST_SHARE = 0.01
"""Linear values are raised to this share of the mean before the logarithm, since some are zero or negative."""


def recognise_scale(values: Floats) -> str:
    """Tell counts, linear intensities and log values apart, by the typical row so that no odd one decides.

    >>> recognise_scale(np.array([[0, 3, 250.0]])), recognise_scale(np.array([[10, 40, 9000.0]]))
    ('counts', 'linear')
    >>> recognise_scale(np.array([[3.3, 5.3, 13.1]]))
    'log'
    """
    known = values[np.isfinite(values)]
    if 0 <= known.min() < 5 and known.max() > 1 and (known == known.round()).all():
        return "counts"
    low, middle, high, peak = np.median(np.nanquantile(values, [0.01, 0.5, 0.99, 1], axis=1), axis=1)
    if peak > LARGEST_LOG and high - middle > 2 * (middle - low):
        return "linear"
    # Small linear values, such as ratios to a common reference, show in a peak far above the usual value.
    return "linear" if known.min() >= 0 < peak and peak > LINEAR_PEAK * np.median(known[known > 0]) else "log"


@dataclass(frozen=True)
class LogScale:
    """The fitted step from stored values to log2."""

    scale: str
    peak: float
    """The typical sample's largest stored value, by which new samples on another scale are noticed."""
    lowest: float = 0.0
    """Linear values are raised to this before the logarithm."""
    profile: Floats | None = None
    """The mean sample, to whose total every sample is scaled; None if samples are not scaled."""

    @classmethod
    def fit(cls, values: Floats, scale: str, normalize: bool | None) -> "LogScale":
        peak = _typical_peak(values)
        if scale == "log":
            if normalize:
                raise ValueError(
                    "normalize=True scales counts or linear values, and these are log values. Set scale=."
                )
            return cls(scale, peak)
        values = np.maximum(values, 0)
        low, middle, high = np.quantile(np.nanmean(values, axis=1), [0.1, 0.5, 0.9])
        if not middle > 0:
            raise ValueError(f"scale={scale!r} needs positive values, and most samples have none.")
        if normalize is None:
            normalize = scale == "counts" or high > UNEQUAL_TOTALS * low
        profile = np.nan_to_num(gene_moments(values)[0]) if normalize else None
        return cls(scale, peak, float(LOWEST_SHARE * middle), profile)

    def suits(self, values: Floats) -> bool:
        """False for logarithms where the cohort had none, and the reverse."""
        if not len(values) or not self.peak > 0:
            return True
        is_near = 1 / OTHER_SCALE < _typical_peak(values) / self.peak < OTHER_SCALE
        return is_near or (recognise_scale(values) == "log") == (self.scale == "log")

    def depths(self, values: Floats) -> Floats:
        """Each sample's total, relative to the mean sample's over the same genes."""
        if self.profile is None:
            return np.ones(len(values))
        depths = np.fmax(values, 0).sum(axis=1, dtype=float) / (~np.isnan(values) @ self.profile)
        return np.where(depths > 0, depths, 1)

    def transform(self, values: Floats, depths: Floats | None = None) -> Floats:
        """Log2 values; what is missing stays NaN. With their `depths`, the values may be of any genes."""
        if self.scale == "log":
            return values
        depths = self.depths(values) if depths is None else depths
        values = np.maximum(values, 0) / depths[:, None].astype(values.dtype)
        return np.log2(values + 1 if self.scale == "counts" else np.maximum(values, self.lowest))


def _typical_peak(values: Floats) -> float:
    return float(np.median(np.nanmax(values, axis=1)))
