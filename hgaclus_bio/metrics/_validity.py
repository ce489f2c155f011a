"""The paper's two validity indices."""

import warnings
from typing import Any

from numpy.typing import ArrayLike

from .._anndata import labelled
from ..core.geometry import Geometry
from ..core.geometry.scores import Labels, dispersion, silhouettes


class EstimateWarning(UserWarning):
    """A score was estimated on a sample of the rows."""


def vrc(data: Any, labels: str | ArrayLike = "hgaclus", **options: Any) -> float:
    """The variance ratio criterion (Calinski and Harabasz), (tr B / (k - 1)) / (tr W / (n - k)).

    Parameters
    ----------
    data
        An AnnData object, or a matrix with samples in rows.
    labels
        A column of ``obs``, or one label a row. A result of this package is scored on the matrix, genes, rows
        and metric that it was made on.
    **options
        `metric` and `n_jobs`; for AnnData also `use_rep`, `n_pcs`, `layer`, `mask_var` and `obsp`, all as in
        `tl.hgaclus`. With ``metric="precomputed"``, a matrix holds distances.

    Returns
    -------
    The criterion; infinity if every cluster's rows are identical.

    Examples
    --------
    >>> vrc([[0], [1], [2], [10], [12]], list("aaabb"))
    90.0
    """
    return dispersion(*_partition(data, labels, options)).vrc


def silhouette(data: Any, labels: str | ArrayLike = "hgaclus", **options: Any) -> float:
    """The average silhouette width, the mean of (b - a) / max(a, b).

    a is a row's mean distance to the rest of its cluster, and b its least mean distance to another cluster. A
    row alone in its cluster counts 0. The parameters are those of `vrc`.

    Returns
    -------
    The average. Past 10,000 rows it is estimated on a sample drawn from each cluster, with a warning that says so.

    Examples
    --------
    >>> round(silhouette([[0], [1], [4]], list("aab")), 4)
    0.4722
    """
    geometry, codes = _partition(data, labels, options)
    result = silhouettes(geometry, codes)
    if result.estimated:
        message = f"The silhouette is estimated on {len(result.rows):,} of {geometry.n:,} rows."
        warnings.warn(message, EstimateWarning, stacklevel=2)
    return result.average


def _partition(data: Any, labels: str | ArrayLike, options: dict[str, Any]) -> tuple[Geometry, Labels]:
    geometry, codes = labelled(data, labels, options)
    k = codes.max() + 1
    if not 1 < k < geometry.n:
        raise ValueError(f"The score needs from 2 to {geometry.n - 1:,} clusters, and the labels make {k:,}.")
    return geometry, codes
