"""Line the genes of an object up with those of a stored model."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.runtime.arrays import Floats
from ..core.runtime.naming import some
from ..core.subtypes.assignment import LEAST_GENE_SHARE


def match_genes(names: pd.Index, wanted: NDArray[Any], weights: Floats) -> NDArray[np.intp]:
    """The position in `names` of each wanted gene, or -1. Warn of those that are missed, and refuse too many.

    A repeated name matches in order if it is repeated equally often on both sides, and is ambiguous otherwise.
    """
    positions = _occurrences(names).get_indexer(_occurrences(wanted))
    if (lost := (positions < 0) & (weights > 0)).any():
        absent = f"{lost.sum():,} of the reference's {np.count_nonzero(weights):,} genes are missing"
        ambiguous = " or ambiguous" * bool(np.isin(wanted[lost], names).any())
        message = f"{absent}{ambiguous}: {some(wanted[lost])}."
        if weights[lost].sum() > (1 - LEAST_GENE_SHARE) * weights.sum():
            raise ValueError(
                f"{message} That is too many. Genes match by name, and adata has {some(names[:3])}."
            )
        warnings.warn(f"{message} The others are used.", stacklevel=3)
    return positions


def _occurrences(names: Any) -> pd.MultiIndex:
    column = pd.Series(np.asarray(names, object)).astype(str)
    groups = column.groupby(column, sort=False, dropna=False)
    return pd.MultiIndex.from_arrays([column, groups.cumcount(), groups.transform("size")])


def take_columns(values: Floats, positions: NDArray[np.intp]) -> Floats:
    """The columns at `positions`, and NaN for a position of -1."""
    values = values[:, positions]
    values[:, positions < 0] = np.nan
    return values
