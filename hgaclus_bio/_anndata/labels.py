"""A geometry and its labels, from AnnData or a plain matrix, for whatever scores a clustering."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from ..core.geometry import Distances, Geometry, Points
from ..core.geometry.scores import Labels
from ..core.runtime.threads import thread_count
from .layers import is_layered
from .selection import reselect, select


def labelled(data: Any, labels: str | ArrayLike, options: dict[str, Any]) -> tuple[Geometry, Labels]:
    """The data to score and a cluster number for each row. `labels` is a column of ``obs`` or the labels themselves."""
    if (isinstance(data, AnnData) or is_layered(data)) and isinstance(labels, str):
        selection, groups = reselect(data, labels, **options)
        geometry = selection.geometry
    elif isinstance(labels, str):
        raise ValueError(
            f"labels={labels!r} names a column of obs, but the data is a matrix. Pass the labels."
        )
    else:
        is_matrix = not isinstance(data, AnnData)
        geometry = _geometry(data, **options) if is_matrix else select(data, **options).geometry
        groups = pd.Categorical(labels).remove_unused_categories()
    if len(groups) != geometry.n:
        raise ValueError(f"There are {len(groups):,} labels for {geometry.n:,} samples.")
    if missing := int(groups.isna().sum()):
        raise ValueError(f"{missing:,} of {len(groups):,} samples have no label. Drop them first.")
    return geometry, groups.codes.astype(np.int32)


def _geometry(matrix: Any, metric: str = "euclidean", n_jobs: int | None = None) -> Geometry:
    is_lazy = hasattr(matrix, "chunks")
    if not (sparse.issparse(matrix) or is_lazy):
        matrix = np.asarray(matrix)
    if metric == "precomputed":
        return Distances.of(matrix)
    return Points.of(matrix, metric, n_threads=thread_count(n_jobs))
