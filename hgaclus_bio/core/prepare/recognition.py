"""Tell from its values what a matrix holds."""

import numpy as np

from ..runtime.arrays import Floats
from .genes import gene_moments

SCALES = ("counts", "linear", "log", "intensity", "beta", "zscore", "copy_number")
UNLOGGED = ("counts", "linear", "intensity")

LARGEST_LOG = 25
"""Log2 expression stays below this, so a typical sample that exceeds it is on a linear scale."""
LINEAR_PEAK = 30
"""So is one whose largest value is this many times its median."""
FEW_READS = 5
"""Counts reach below this. Arrays that were rounded to whole numbers do not."""
WHOLE_SHARE = 0.25
"""Of the positive values, in estimated counts such as salmon's. Rounding to one decimal leaves only a tenth whole."""
LEAST_INTENSITY = 1000
"""A mass spectrometer reports zero, or else far more than this."""
SEGMENT_SHARE = 0.5
"""Of copy-number values, that equal the neighbouring gene's since both lie in one segment."""
LARGEST_COPY_NUMBER = 4
"""Of the typical value of copy numbers or their ratios."""
ZSCORE_TOLERANCE = 0.01
"""How far rounding may move a standardised gene's mean from 0, and its variance from 1."""
STANDARDISED_SHARE = 0.9
"""Of the genes, that must be standardised for the values to be z-scores."""
METHYLATED = 0.5
"""Beta values exceed this at one site in a hundred or more. Proportions and other small values do not."""
LEAST_MISSING = 0.02
"""A smaller share of missing values or zeros says nothing of why they are missing."""
MISSING_WHEN_LOW = -0.3
"""Values are missing for being low if genes' missing shares and mean values correlate below this."""


def recognise_scale(values: Floats) -> str:
    """Tell counts, linear intensities and log values apart, by the typical row so that no odd one decides.

    >>> recognise_scale(np.array([[0, 3, 250.0]])), recognise_scale(np.array([[10, 40, 9000.0]]))
    ('counts', 'linear')
    >>> recognise_scale(np.array([[3.3, 5.3, 13.1]])), recognise_scale(np.array([[0, 2, 7.4, 3, 912.6]]))
    ('log', 'counts')
    """
    known = values[np.isfinite(values)]
    positive = known[known > 0]
    may_be_counts = 0 <= known.min() < FEW_READS and known.max() > 1
    whole = (positive == positive.round()).mean() if may_be_counts else 0
    if whole == 1:
        return "counts"
    low, middle, high, peak = np.median(np.nanquantile(values, [0.01, 0.5, 0.99, 1], axis=1), axis=1)
    has_long_tail = peak > LARGEST_LOG and high - middle > 2 * (middle - low)
    # Small linear values, such as ratios to a common reference, show in a peak far above the usual value.
    if has_long_tail or (known.min() >= 0 and peak > 0 and peak > LINEAR_PEAK * np.median(positive)):
        return "counts" if whole >= WHOLE_SHARE else "linear"
    return "log"


def recognise_kind(values: Floats, probe: Floats) -> str:
    """One of `SCALES`, from a cohort's `values`. Most checks look only at the `probe`, some of its rows."""
    known = probe[np.isfinite(probe)]
    if _are_copy_numbers(probe, known):
        return "copy_number"
    if known.min() >= 0 and known.max() <= 1 and np.quantile(known, 0.99) > METHYLATED:
        return "beta"
    scale = recognise_scale(probe)
    if scale == "log":
        return "zscore" if known.min() < 0 and _are_standardised(values) else scale
    is_zero = known == 0
    zeros_stand_for_missing = is_zero.mean() > LEAST_MISSING and known[~is_zero].min() > LEAST_INTENSITY
    if zeros_stand_for_missing or (scale == "linear" and are_missing_when_low(probe)):
        return "intensity"
    return scale


def are_missing_when_low(values: Floats) -> bool:
    """Whether values are missing because they lie below detection, as in mass spectrometry."""
    shares = np.isnan(values).mean(axis=0)
    if shares[shares < 1].mean() < LEAST_MISSING or np.ptp(shares[shares < 1]) == 0:
        return False
    ranks = gene_moments(values)[0][shares < 1].argsort().argsort()
    return bool(np.corrcoef(ranks, shares[shares < 1])[0, 1] < MISSING_WHEN_LOW)


def _are_standardised(values: Floats) -> bool:
    """Whether nearly all genes have mean 0 and variance 1, with either divisor."""
    means, variances = gene_moments(values)
    varies = variances > 0
    fits = (np.abs(means) < ZSCORE_TOLERANCE) & (
        np.abs(variances - 1) < ZSCORE_TOLERANCE + 1 / max(len(values) - 1, 1)
    )
    return bool(varies.any() and fits[varies].mean() > STANDARDISED_SHARE)


def _are_copy_numbers(probe: Floats, known: Floats) -> bool:
    """Whether these are calls, as of mutations or GISTIC's from -2 to 2, or small and equal along runs of genes."""
    largest_call = 2 if known.min() < 0 else 1
    if np.abs(known).max() <= largest_call and (known == known.round()).all():
        return True
    are_large = max((known > LARGEST_COPY_NUMBER).mean(), (known < -LARGEST_COPY_NUMBER).mean()) > 0.5
    if are_large or (known == known.min()).mean() > SEGMENT_SHARE / 2:
        return False
    # Genes may be sorted by name. Those of one segment come together again when sorted by their sum over samples.
    for genes in (probe, probe[:, np.argsort(np.nansum(probe, axis=0), kind="stable")]):
        altered = np.isfinite(genes[:, 1:]) & (genes[:, 1:] != np.median(known))
        if altered.any() and (genes[:, 1:] == genes[:, :-1])[altered].mean() > SEGMENT_SHARE:
            return True
    return False
