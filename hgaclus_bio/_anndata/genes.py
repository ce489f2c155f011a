"""Find a stored model's genes in the object that it was fitted on."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._gene_ids import GeneMatch, match_genes
from ..core.runtime.arrays import Floats


def positions_of(genes: NDArray[Any], names: pd.Index) -> NDArray[np.intp]:
    """The first position in `names` of each of the `genes`, or -1."""
    match = match_genes(pd.DataFrame(index=genes), pd.DataFrame(index=names))
    # An unmatched gene has the number -1, which picks the -1 that is appended.
    return np.append(GeneMatch.first_columns(match.new), -1)[match.reference]


def take_columns(values: Floats, positions: NDArray[np.intp]) -> Floats:
    """The columns at `positions`, and NaN for a position of -1."""
    values = values[:, positions]
    values[:, positions < 0] = np.nan
    return values
