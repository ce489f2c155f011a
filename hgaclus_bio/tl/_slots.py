"""What the resampling tools share: their range of k, and how they write labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ..core.runtime.counts import check_count
from ..core.subtypes.consensus import Consensus, resample_size


def cluster_counts(n_clusters: int | Iterable[int], n: int) -> list[int]:
    """The values of k, ascending, if resamples of `n` samples can hold them."""
    given = n_clusters if isinstance(n_clusters, Iterable) else [n_clusters]
    counts, most = set(), resample_size(n)
    for k in given:
        if check_count("Each of n_clusters", k) > most:
            raise ValueError(f"n_clusters={k} is too many: a resample of these {n:,} samples has {most:,}.")
        counts.add(int(k))
    if not counts:
        raise ValueError(f"n_clusters={n_clusters!r} is empty.")
    return sorted(counts)


def cluster_names(k: int, restriction: Mapping[str, Any] | None = None) -> list[str]:
    prefix = "-".join(restriction["categories"]) + "," if restriction else ""
    return [f"{prefix}{cluster}" for cluster in range(k)]


def named(codes: NDArray[np.integer], names: Sequence[str]) -> pd.Categorical:
    """Cluster numbers as categories; -1 is missing."""
    return pd.Categorical.from_codes(codes, names)


def spread_out(values: NDArray[Any], rows: NDArray[np.integer], n: int, fill: Any) -> NDArray[Any]:
    """Put `values` at `rows` of an array of `n` rows."""
    out = np.full((n, *values.shape[1:]), fill, values.dtype)
    out[rows] = values
    return out


def square_out(matrix: NDArray[Any], rows: NDArray[np.intp], n: int) -> NDArray[Any]:
    """Put `matrix` at `rows` of an identity matrix of `n` rows."""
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
    partitions: Mapping[int, NDArray[np.integer]], resampled: Mapping[int, Consensus]
) -> pd.DataFrame:
    """Each cluster's size and Jaccard stability, for each k."""
    return pd.DataFrame(
        {"k": k, "cluster": str(cluster), "size": size, "jaccard": resampled[k].jaccard[cluster]}
        for k, labels in partitions.items()
        for cluster, size in enumerate(np.bincount(labels))
    )


def target(adata: AnnData, copy: bool) -> AnnData:
    """The object to write into."""
    if not copy:
        return adata
    return adata.to_memory(copy=True) if adata.isbacked else adata.copy()


def earlier_counts(adata: AnnData, key: str) -> list[str]:
    """The values of k for which an earlier run under `key` left slots, which a new run replaces."""
    table = adata.obsm.get(f"{key}_labels")
    return list(table.columns) if isinstance(table, pd.DataFrame) and key in adata.uns else []
