"""Write a clustering into an AnnData object, and read it back."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from natsort import natsorted

from ..core.search.clustering import Clustering
from .selection import MissingKeyError, RestrictTo, Selection, text_categories

FORMAT_VERSION = 1
"""Of ``uns[key]``. Raise it, and migrate in `stored`, when the layout changes."""


def result_key(key_added: str, default: str, restrict_to: RestrictTo = None) -> str:
    """The key to write under; as in `scanpy.tl.leiden`, the default gains "_R" under `restrict_to`."""
    if not isinstance(key_added, str) or not key_added or "/" in key_added:
        raise ValueError(f"key_added must be a name without '/', which h5ad cannot store, not {key_added!r}.")
    return f"{default}_R" if restrict_to is not None and key_added == default else key_added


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
    medoids = clustering.medoids if selection.rows is None else selection.rows[clustering.medoids]
    is_medoid = np.zeros(adata.n_obs, bool)
    is_medoid[medoids] = True
    labels = _labels(adata, selection, clustering)
    result = {
        "format_version": FORMAT_VERSION,
        "params": params | selection.params,
        "medoids": np.array(adata.obs_names.array[medoids], dtype=object),
        "score": float(clustering.score),
        "history": clustering.history,
        **{name: value for name, value in clustering.details.items() if name != "settings"},
    }
    if clustering.centres is not None:
        result["model"] = model_of(selection, clustering)

    if copy:
        adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    adata.obs[key] = labels
    adata.obs[f"{key}_medoid"] = is_medoid
    adata.uns[key] = result
    adata.uns.pop(f"{key}_colors", None)
    return adata if copy else None


def stored(adata: AnnData, key: str) -> dict[str, Any]:
    """``uns[key]`` in the current format."""
    result = adata.uns.get(key)
    if not isinstance(result, dict) or "format_version" not in result:
        present = [
            name for name, value in adata.uns.items() if isinstance(value, dict) and "format_version" in value
        ]
        raise MissingKeyError(f"adata.uns has no result under key={key!r}; it has {present or 'none'}.")
    if result["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"uns[{key!r}] has format {result['format_version']}, and this version of hgaclus_bio reads up to "
            f"{FORMAT_VERSION}. Upgrade hgaclus_bio."
        )
    return result


@functools.lru_cache(maxsize=64)
def _numbered(k: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype([str(c) for c in range(k)])


def _labels(adata: AnnData, selection: Selection, clustering: Clustering) -> pd.Categorical:
    k = len(clustering.medoids) if clustering.centres is None else len(clustering.centres)
    labels = pd.Categorical.from_codes(clustering.labels, dtype=_numbered(k), validate=False)
    if (restriction := selection.params["restrict_to"]) is None:
        return labels
    prefix = "-".join(restriction["categories"])
    merged = np.array(text_categories(adata.obs[restriction["key"]]), dtype=object)
    merged[selection.rows] = np.asarray(labels.rename_categories(lambda name: f"{prefix},{name}"))
    return pd.Categorical(merged, natsorted(pd.Series(merged).dropna().unique()))


def model_of(selection: Selection, clustering: Clustering) -> dict[str, Any]:
    """The ``model`` entry of a result; see `store`."""
    assert clustering.centres is not None and clustering.distances is not None
    labels, k = clustering.labels, len(clustering.centres)
    distances = np.asarray(clustering.distances, np.float64)
    distances = distances if selection.points.space.manhattan else np.sqrt(distances)
    counts = np.bincount(labels, minlength=k)
    sizes = np.maximum(counts, 1)
    mean, largest = np.bincount(labels, distances, k) / sizes, np.zeros(k)
    np.maximum.at(largest, labels, distances)
    return {
        "genes": selection.genes,
        "centers": clustering.centres,
        "sizes": counts,
        "distance_mean": mean,
        "distance_sd": np.sqrt(np.maximum(np.bincount(labels, distances**2, k) / sizes - mean**2, 0)),
        "distance_max": largest,
    }
