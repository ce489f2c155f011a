"""Lay results out for an object's slots: the names of clusters, and values for only some of the samples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from natsort import natsorted
from numpy.typing import NDArray


def cluster_names(k: int, restriction: Mapping[str, Any] | None = None) -> list[str]:
    """
    >>> cluster_names(2), cluster_names(2, {"categories": ["B", "T"]})
    (['0', '1'], ['B-T,0', 'B-T,1'])
    """
    return [f"{name_prefix(restriction)}{cluster}" for cluster in range(k)]


def name_prefix(restriction: Mapping[str, Any] | None) -> str:
    """What the clusters of a restricted result begin with, as in "B,0"."""
    return "-".join(restriction["categories"]) + "," if restriction else ""


def nested(parents: pd.Categorical, rows: NDArray[np.intp], labels: pd.Categorical) -> pd.Categorical:
    """`labels` at `rows`, and the parent's category elsewhere."""
    merged = np.array(parents, dtype=object)
    merged[rows] = np.asarray(labels)
    return pd.Categorical(merged, natsorted(pd.Series(merged).dropna().unique()))


def named(codes: NDArray[np.integer], names: Sequence[str]) -> pd.Categorical:
    """Cluster numbers as categories; -1 is missing."""
    return pd.Categorical.from_codes(codes, names)


def spread_out(values: NDArray[Any], rows: NDArray[np.integer], n: int, fill: Any) -> NDArray[Any]:
    """Put `values` at `rows` of an array of `n` rows, whose others hold `fill`."""
    out = np.full((n, *values.shape[1:]), fill, values.dtype)
    out[rows] = values
    return out


def square_out(matrix: NDArray[Any], rows: NDArray[np.intp], n: int) -> NDArray[Any]:
    """Put the square `matrix` at these `rows`, and the same columns, of an identity matrix of `n` rows."""
    out = np.eye(n, dtype=matrix.dtype)
    out[np.ix_(rows, rows)] = matrix
    return out


def label_table(
    adata: AnnData, partitions: Mapping[int, NDArray[np.integer]], rows: NDArray[np.intp]
) -> pd.DataFrame:
    """A column of cluster numbers for each k, with -1 for a sample that took no part."""
    columns = {str(k): spread_out(labels, rows, adata.n_obs, -1) for k, labels in partitions.items()}
    return pd.DataFrame(columns, adata.obs_names)


def cluster_table(
    partitions: Mapping[int, NDArray[np.integer]], resampled: Mapping[int, Any]
) -> pd.DataFrame:
    """Each cluster's size and Jaccard stability, for each k."""
    return pd.DataFrame(
        {"k": k, "cluster": str(cluster), "size": size, "jaccard": resampled[k].jaccard[cluster]}
        for k, labels in partitions.items()
        for cluster, size in enumerate(np.bincount(labels))
    )
