"""The soft floor. Near the detection limit a logarithm magnifies noise, so low values are flattened."""

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from .genes import gene_moments, gene_weights, unit_rows

NO_FLOOR = -np.inf
LEAST_SIGNAL_KEPT = 0.5
"""A floor is not used if it would keep less than this share of the signal that genes have in common."""


def soften(logs: Floats, floor: float) -> Floats:
    """``log2(2**logs + 2**floor)``, which flattens differences below the floor."""
    if floor == NO_FLOOR:
        return logs
    with np.errstate(invalid="ignore"):
        return np.maximum(logs, floor) + np.log2(1 + np.exp2(-np.abs(logs - floor)))


def mean_level(logs: Floats) -> float:
    """The log of the typical row's mean expression on the linear scale."""
    peaks = np.nanmax(logs, axis=1, keepdims=True)
    return float(np.median(peaks[:, 0] + np.log2(np.nanmean(np.exp2(logs - peaks), axis=1))))


def are_ratios(logs: Floats) -> bool:
    """Whether the values are log ratios, where low means less than usual and not next to nothing.

    Genes' means then hold little of the variance: under a twentieth, or under half if the values straddle zero.
    """
    levels = np.nanvar(gene_moments(logs)[0]) / np.nanvar(logs)
    negative = (logs < 0).sum() / np.isfinite(logs).sum()
    return bool(levels < (0.5 if 0.25 < negative < 0.75 else 0.05))


def keeps_signal(logs: Floats, floor: float, n_genes: int, weighted: bool) -> bool:
    """Whether the samples of complete `logs` still differ in a coordinated way above the floor."""

    def signal(values: Floats) -> float:
        weights = gene_weights(gene_moments(values)[1], n_genes, weighted)
        return _shared_signal(unit_rows(values[:, weights > 0], weights[weights > 0])[0])

    return signal(soften(logs, floor)) > LEAST_SIGNAL_KEPT * abs(signal(logs))


def _shared_signal(coordinates: Floats) -> float:
    """How far the similarities among rows exceed what independent genes would give, as signal over noise."""
    centred = coordinates - coordinates.mean(axis=0)
    pairs: NDArray[np.bool_] = ~np.eye(len(centred), dtype=bool)
    squares = centred**2
    with np.errstate(invalid="ignore", divide="ignore"):
        return float((centred @ centred.T)[pairs].var() / (squares @ squares.T)[pairs].mean() - 1)
