"""Make the base of a logarithm irrelevant. Steps that depend on it take a `unit`: the log2 units in one stored unit."""

from math import ceil

import numpy as np

from ..runtime.arrays import Floats

UNITS = (1.0, float(np.log2(np.e)), float(np.log2(10)))
"""Of log2, ln and log10."""
USUAL_RANGE = 5.5
"""Log2 units from the median of a sample's detected genes to their 99th percentile, on most arrays and libraries."""
TOLERANCE = 0.01
"""The largest misfit to whole counts, or to constant totals, that rounding in a file explains."""
CLEAR_LEAD = 10
"""The true base must fit this many times better than the next."""
LARGEST_WHOLE = 2**20
"""Past this, float32 makes every number look whole."""
SMALLEST_VALUES = 20
"""Of each sample, that are checked for being whole counts. Rounding in the file blurs the larger ones."""
ROWS_CHECKED = 30


def log2_unit(logs: Floats) -> float:
    """The true unit if undoing log(x + 1) in one base gives read counts or constant totals, as for CPM and TPM.

    Otherwise the base cannot be known, and the unit is that which gives the values the usual range. Either way, the
    same values in another base give the same result.
    """
    rows = [row[np.isfinite(row)].astype(float) for row in logs[:: ceil(len(logs) / ROWS_CHECKED)]]
    rows = [row for row in rows if len(row) and np.ptp(row) > 0]
    if not rows:
        return 1.0
    if min(map(np.min, rows)) >= 0 and (unit := _unit_of_sequencing_data(rows)):
        return unit
    typical_range = np.median([np.ptp(np.quantile(row[row > row.min()], [0.5, 0.99])) for row in rows])
    return float(USUAL_RANGE / typical_range) if typical_range > 0 else 1.0


def _unit_of_sequencing_data(rows: list[Floats]) -> float | None:
    """Undo log(x + 1) in each base, and see whether just one gives whole counts, or else constant totals."""
    for misfit in (_from_whole_counts, _from_constant_totals):
        with np.errstate(over="ignore", invalid="ignore"):
            misfits = [misfit([np.exp2(unit * row) - 1 for row in rows]) for unit in UNITS]
        best, second, _ = np.sort(known := np.nan_to_num(misfits, nan=np.inf))
        if best < min(TOLERANCE, second / CLEAR_LEAD):
            return UNITS[known.argmin()]
    return None


def _from_whole_counts(rows: list[Floats]) -> float:
    """How far a typical sample's smallest values are from whole numbers, or from multiples of its very smallest."""

    def from_whole(values: Floats) -> float:
        return float(np.abs(values - np.clip(values.round(), 1, LARGEST_WHOLE)).mean())

    smallest = [np.unique(row[row > 0])[:SMALLEST_VALUES] for row in rows]
    return float(np.median([min(from_whole(values), from_whole(values / values[0])) for values in smallest]))


def _from_constant_totals(rows: list[Floats]) -> float:
    totals = np.array([row.sum() for row in rows])
    return float(totals.std() / totals.mean())
