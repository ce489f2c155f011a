"""The usual measures of a library's quality."""

import numpy as np
from numpy.typing import NDArray

from ..geometry.source import row_spans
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
    peak, unit = (np.nanmax(values), log2_unit(probe)) if scale == "log" else (0, 1)
    has_no_negatives = np.nanmin(probe) >= 0
    for rows in row_spans(*values.shape):
        block = values[rows]
        linear = np.exp2((block - peak) * unit) if scale == "log" else np.maximum(block, 0)
        linear[missing := np.isnan(block)] = 0
        totals = np.maximum(linear.sum(axis=1).astype(float), 1e-300)
        quality[rows, 0] = np.log(totals)
        quality[rows, 1] = [np.count_nonzero(row) for row in (block > 0 if has_no_negatives else ~missing)]
        if mitochondrial.any():
            quality[rows, 2] = linear[:, mitochondrial].sum(axis=1) / totals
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
