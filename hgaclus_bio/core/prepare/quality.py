"""The usual measures of a library's quality."""

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from .base import log2_unit
from .floor import are_ratios
from .genes import gene_moments
from .recognition import UNLOGGED

MEASURES = ("library_size", "genes_detected", "mitochondrial_share")


def measure_quality(values: Floats, probe: Floats, scale: str, mitochondrial: NDArray[np.bool_]) -> Floats:
    """Samples x `MEASURES`, from stored values, with library size as its log. NaN where the scale has no such thing."""
    quality = np.full((len(values), len(MEASURES)), np.nan)
    if scale not in UNLOGGED and (scale != "log" or are_ratios(probe)):
        return quality
    linear = np.fmax(values, 0)
    if scale == "log":
        linear = np.nan_to_num(np.exp2((values - np.nanmax(values)) * log2_unit(probe)))
    totals = np.maximum(linear.sum(axis=1, dtype=float), 1e-300)
    quality[:, 0] = np.log(totals)
    quality[:, 1] = (values > 0 if np.nanmin(probe) >= 0 else ~np.isnan(values)).sum(axis=1)
    if mitochondrial.any():
        quality[:, 2] = linear[:, mitochondrial].sum(axis=1) / totals
    return quality


def explained_shares(quality: Floats, labels: NDArray[np.integer]) -> Floats:
    """For each measure, the share of its variance that lies between the groups; NaN if it is all but constant."""
    centred = np.nan_to_num(quality - gene_moments(quality)[0])
    members = labels == np.arange(labels.max() + 1)[:, None]
    between = ((members @ centred) ** 2 / np.maximum(members @ np.isfinite(quality).astype(int), 1)).sum(
        axis=0
    )
    total = (centred**2).sum(axis=0)
    return between / np.where(total > 1e-8 * len(labels), total, np.nan)
