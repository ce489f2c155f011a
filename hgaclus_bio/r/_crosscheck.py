"""Our scores, recomputed by R."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._anndata import labelled
from ..core.geometry.scores import dispersion, silhouettes
from ._clustering import data_for_r, require_room_for_pam
from ._session import call, version


def crosscheck(adata: AnnData, key: str = "hgaclus", **options: Any) -> pd.DataFrame:
    """Recompute a stored clustering's VRC and silhouette in R, and set it beside ``cluster::pam`` at the same k.

    R gets the stored values and the labels, and computes the distances and both scores itself.

    Parameters
    ----------
    adata
        Holds the clustering. It is not changed.
    key
        A column of ``obs``. A result of this package is checked on the matrix, genes, rows and metric that it
        was made on.
    **options
        As in `metrics.vrc`, to choose other data.

    Returns
    -------
    A row for `key` and one for "cluster::pam". The columns are ``n_clusters``; ``vrc`` and ``silhouette`` as this
    package computes them; ``vrc_r`` and ``silhouette_r`` as R does; and ``ari``, the adjusted Rand index with
    the stored labels. VRC is NaN under the Manhattan metric. Past 10,000 rows ``silhouette`` is an estimate,
    while R's stays exact. ``attrs["r_version"]`` says which R ran.
    """
    from sklearn.metrics import adjusted_rand_score

    geometry, labels = labelled(adata, key, options)
    if not 1 < (k := int(labels.max()) + 1) < geometry.n:
        raise ValueError(
            f"The scores need from 2 to {geometry.n - 1:,} clusters, and obs[{key!r}] has {k:,}."
        )
    require_room_for_pam(geometry)
    in_r = call("crosscheck", data=data_for_r(geometry, k), labels=labels + 1)
    both = [labels, in_r["pam"] - 1]
    table = pd.DataFrame(
        {
            "n_clusters": k,
            "vrc": [
                np.nan if geometry.metric == "manhattan" else dispersion(geometry, each).vrc for each in both
            ],
            "vrc_r": in_r["vrc"],
            "silhouette": [silhouettes(geometry, each).average for each in both],
            "silhouette_r": in_r["silhouette"],
            "ari": [adjusted_rand_score(labels, each) for each in both],
        },
        index=pd.Index([key, "cluster::pam"], name="clustering"),
    )
    table.attrs["r_version"] = version()
    return table
