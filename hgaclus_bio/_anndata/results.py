"""Write a clustering into an AnnData object, and read it back."""

import functools
import re
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ..core.search.clustering import Clustering
from ..core.subtypes.assignment import Spread
from .formats import FORMAT_VERSION, migrated, spread_fields
from .layout import cluster_names, nested
from .selection import MissingKeyError, RestrictTo, Selection, restriction_of, text_categories
from .slots import is_result, make_room


def result_key(key_added: str, default: str, restrict_to: RestrictTo = None) -> str:
    """The key to write under. As in `scanpy.tl.leiden`, the default gains "_R" for each level of `restrict_to`.

    >>> result_key("pam", "pam", ("site", ["liver"])), result_key("pam", "pam", ("pam_R", ["0,1"]))
    ('pam_R', 'pam_R_R')
    """
    if not isinstance(key_added, str) or not key_added or "/" in key_added:
        raise ValueError(f"key_added must be a name without '/', which h5ad cannot store, not {key_added!r}.")
    if restrict_to is None:
        return key_added
    parent, _ = restriction_of(restrict_to)
    if key_added == default:
        return f"{parent}_R" if re.fullmatch(f"{default}(_R)+", str(parent)) else f"{default}_R"
    if key_added == parent:
        raise ValueError(
            f"key_added={key_added!r} would overwrite the column that restrict_to names. Choose another."
        )
    return key_added


def store(
    adata: AnnData,
    selection: Selection,
    clustering: Clustering,
    key: str,
    params: dict[str, Any],
    *,
    copy: bool,
) -> AnnData | None:
    """Write ``obs[key]``, ``obs[key + "_medoid"]`` and ``uns[key]``, and return the object if it is a `copy`.

    Clusters keep the numbers that `clustering` gives them. ``uns[key]["model"]`` is what `tl.predict` needs:
    the `genes`, the clusters' `centers` in the metric's coordinates, and the mean, standard deviation and
    maximum of the members' distances to them (Euclidean, or Manhattan under that metric).
    """
    columns, result = clustering_fields(adata, selection.rows, clustering, params | selection.params)
    if clustering.centres is not None:
        result["model"] = _model_fields(selection, clustering)

    adata = make_room(adata, key, copy=copy, keep=[("obsm", selection.params.get("use_rep"))])
    adata.obs[key], adata.obs[f"{key}_medoid"] = columns
    adata.uns[key] = result
    return adata if copy else None


def clustering_fields(
    adata: AnnData, rows: NDArray[np.intp] | None, clustering: Clustering, params: dict[str, Any]
) -> tuple[tuple[pd.Categorical, NDArray[np.bool_]], dict[str, Any]]:
    """For a clustering of some `rows`: the columns of labels and medoids, and the entry of ``uns``."""
    medoids = clustering.medoids if rows is None else rows[clustering.medoids]
    is_medoid = np.zeros(adata.n_obs, bool)
    is_medoid[medoids] = True
    result = {
        "format_version": FORMAT_VERSION,
        "params": params,
        "medoids": np.array(adata.obs_names.array[medoids], dtype=object),
        "score": float(clustering.score),
        "history": clustering.history,
        **{name: value for name, value in clustering.details.items() if name != "settings"},
    }
    return (_labels(adata, rows, params["restrict_to"], clustering), is_medoid), result


def stored(adata: AnnData, key: str) -> dict[str, Any]:
    """``uns[key]`` in the current format. The object itself is left as it was saved."""
    if not is_result(result := adata.uns.get(key)):
        present = [name for name, value in adata.uns.items() if is_result(value)]
        raise MissingKeyError(f"adata.uns has no result under key={key!r}; it has {present or 'none'}.")
    if result["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"uns[{key!r}] has format {result['format_version']}, and this version of hgaclus_bio reads up to "
            f"{FORMAT_VERSION}. Upgrade hgaclus_bio."
        )
    return migrated(result)


@functools.lru_cache(maxsize=64)
def _cluster_dtype(k: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(cluster_names(k))


def _labels(
    adata: AnnData, rows: Any, restriction: dict[str, Any] | None, clustering: Clustering
) -> pd.Categorical:
    """The column of ``obs``. Samples outside a `restriction` keep the category that they have in its column."""
    k = len(clustering.medoids) if clustering.centres is None else len(clustering.centres)
    labels = pd.Categorical.from_codes(clustering.labels, dtype=_cluster_dtype(k), validate=False)
    if restriction is None:
        return labels
    parents = text_categories(adata.obs[restriction["key"]])
    return nested(parents, rows, labels.rename_categories(cluster_names(k, restriction)))


def _model_fields(selection: Selection, clustering: Clustering) -> dict[str, Any]:
    """The ``model`` entry of a result; see `store`."""
    assert clustering.centres is not None and clustering.distances is not None
    distances = np.asarray(clustering.distances, np.float64)
    distances = distances if selection.points.space.manhattan else np.sqrt(distances)
    spread = Spread.of(clustering.labels, distances, len(clustering.centres))
    return {"genes": selection.genes, "centers": clustering.centres, **spread_fields(spread)}
