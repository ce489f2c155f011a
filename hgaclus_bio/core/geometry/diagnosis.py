"""Say which samples and genes make a matrix unusable."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.naming import counted, some
from ..runtime.threads import spans
from .source import Source
from .space import ANGULAR, BLOCK_VALUES, dense

Names = Sequence[object] | None


class MissingValuesError(ValueError):
    """The matrix has gaps, which imputation would fill."""


class _Faults(NamedTuple):
    """Masks of what is wrong in one part of the matrix."""

    rows_with_missing: NDArray[np.bool_]
    columns_with_missing: NDArray[np.bool_]
    flat_rows: NDArray[np.bool_]
    """The rows that have no direction under an angular metric."""


def explain(source: Source, metric: str, row_names: Names, column_names: Names) -> ValueError:
    """Scan `source`, and return the error that says what is wrong with it.

    The names are those of the whole matrix, not only of the chosen rows and columns.
    """
    parts = source.map_parts(partial(_faults, metric), 1)
    missing = np.concatenate([part.rows_with_missing for part in parts])
    flat = np.concatenate([part.flat_rows for part in parts])
    rows = np.asarray(source.rows)
    if missing.any():
        faulty = np.any([part.columns_with_missing for part in parts], axis=0)
        columns = np.flatnonzero(faulty) if source.columns is None else source.columns[faulty]
        return MissingValuesError(
            f"The matrix has NaN or infinite values in {listed(rows[missing], row_names, 'sample')} and "
            f"{listed(columns, column_names, 'gene')}. Fill missing values with `hb.pp.impute(adata)`, "
            "or drop those samples or genes."
        )
    if flat.any():
        fault = "all zeros" if metric == "cosine" else "one constant value"
        return ValueError(
            f"metric={metric!r} is undefined for {listed(rows[flat], row_names, 'sample')} with {fault}. "
            "Drop them, or choose another metric."
        )
    return ValueError(
        "The matrix has values so far apart that their squares overflow. Take logarithms, or clip them."
    )


def listed(positions: NDArray[np.integer], names: Names, noun: str) -> str:
    """Count and name the first few.

    >>> listed(np.array([0, 2]), ["a", "b", "c"], "gene")
    "2 genes ('a', 'c')"
    """
    shown = some(positions if names is None else np.asarray(names)[positions])
    return f"{counted(len(positions), noun)} ({shown})"


def _faults(metric: str, part: Source, _: None) -> _Faults:
    n, d = part.shape
    missing, flat, columns = np.zeros(n, bool), np.zeros(n, bool), np.zeros(d, bool)
    for span in spans(n, max(1, BLOCK_VALUES // d)):
        block = dense(part.subset(span).fetch())
        bad = ~np.isfinite(block)
        missing[span] = bad.any(axis=1)
        columns |= bad.any(axis=0)
        if metric in ANGULAR:
            flat[span] = (block == (0 if metric == "cosine" else block[:, :1])).all(axis=1)
    return _Faults(missing, columns, flat)
