"""The geometry of subtype discovery: logarithms, a soft floor, gene weights and weighted correlation."""

import numpy as np
from numpy.typing import NDArray

from ..geometry.distances import Floats

SCALES = ("counts", "linear", "log")
MOST_GENES = 4000
HALVINGS = 4
LEAST_GENES = 40
"""A list of most variable genes is not halved to fewer than this."""
LARGEST_LOG = 25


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
    return "linear" if known.min() >= 0 < peak and peak > 30 * np.median(known[known > 0]) else "log"


def are_ratios(logs: Floats, means: Floats) -> bool:
    """Whether a low value means less than usual rather than next to nothing: genes' `means` differ little."""
    levels, negative = np.nanvar(means) / np.nanvar(logs), (logs < 0).sum() / np.isfinite(logs).sum()
    return bool(levels < (0.5 if 0.25 < negative < 0.75 else 0.05))


def mean_level(logs: Floats) -> float:
    """The log of the typical row's mean expression on the linear scale."""
    peaks = np.nanmax(logs, axis=1, keepdims=True)
    return float(np.median(peaks[:, 0] + np.log2(np.nanmean(np.exp2(logs - peaks), axis=1))))


def soften(logs: Floats, floor: float) -> Floats:
    """``log2(2**logs + 2**floor)``, which flattens differences below the floor. A floor of -inf does nothing."""
    if floor == -np.inf:
        return logs
    with np.errstate(invalid="ignore"):
        return np.maximum(logs, floor) + np.log2(1 + np.exp2(-np.abs(logs - floor)))


def gene_weights(variances: Floats, n_genes: int, weighted: bool) -> Floats:
    """Weights, of mean 1, for the `n_genes` most variable genes, and 0 for the rest.

    No length of gene list suits every cohort, so the list and its first halves, quarters, eighths and
    sixteenths each get the same share of the weighted variance.
    """
    order = np.argsort(-np.nan_to_num(variances), kind="stable")[: min(n_genes, (variances > 0).sum())]
    weights = np.zeros(len(variances))
    for halving in range(HALVINGS + 1 if weighted else 1):
        top = order[: -(-len(order) // 2**halving)]
        if len(top) >= (LEAST_GENES if halving else 1):
            weights[top] += 1 / variances[top].sum()
    return weights / weights[order].mean() if len(order) else weights


def unit_rows(values: Floats, weights: Floats, centre: bool = True) -> tuple[Floats, Floats]:
    """Coordinates whose inner products are weighted correlations (or cosines), and each row's amplitude.

    The amplitude is the weighted standard deviation that was divided out. A constant row has NaN coordinates.
    """
    shares = weights / weights.sum()
    if centre:
        values = values - values[:, :1].astype(float)
        values -= (values @ shares)[:, None]
    values = values * np.sqrt(shares)
    amplitudes = np.linalg.norm(values, axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return values / amplitudes[:, None], amplitudes


def shared_signal(coordinates: Floats) -> float:
    """How far the similarities among rows exceed what independent genes would give, as signal over noise."""
    centred = coordinates - coordinates.mean(axis=0)
    pairs: NDArray[np.bool_] = ~np.eye(len(centred), dtype=bool)
    squares = centred**2
    with np.errstate(invalid="ignore", divide="ignore"):
        return float((centred @ centred.T)[pairs].var() / (squares @ squares.T)[pairs].mean() - 1)
