"""R's PAM and k-means, with the options and result slots of `tl.hgaclus`."""

from dataclasses import replace
from types import EllipsisType
from typing import Any

import numpy as np
from anndata import AnnData

from .._anndata import MaskVar, RestrictTo, Seed, generator, result_key, select_as_asked, store
from ..core.baselines.centroids import around_means, standard_rows
from ..core.geometry import Geometry, Points
from ..core.geometry.scores import dispersion
from ..core.geometry.space import Space
from ..core.runtime.counts import check_count
from ..core.runtime.memory import require_memory
from ..core.search.clustering import Clustering, check_n_clusters
from ._session import call, version

_MAX_PAM_ROWS = 65_536
"""The most that ``cluster::pam`` takes."""
_R_SEED_LIMIT = 2**31


def pam(
    adata: AnnData,
    n_clusters: int,
    *,
    metric: str = "euclidean",
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    obsp: str | None = None,
    restrict_to: RestrictTo = None,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "r_pam",
    copy: bool = False,
) -> AnnData | None:
    """Cluster with R's ``cluster::pam``, on distances that R computes. It takes up to 65,536 rows.

    Parameters
    ----------
    adata, n_clusters, metric, use_rep, n_pcs, layer, mask_var, obsp, restrict_to, key_added, copy
        As in `tl.hgaclus`.
    rng, random_state, n_jobs
        Accepted so that one call suits every method. R's PAM draws no random number and uses one core.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``obs[key_added]``, ``obs[key_added + "_medoid"]`` and
    ``uns[key_added]`` as `tl.hgaclus` does. `score` is the sum of distances to the nearest medoid (R prints the
    mean), `history` is that sum after BUILD and after SWAP, and ``params["r_version"]`` says which R ran.
    """
    key = result_key(key_added, "r_pam", restrict_to)
    generator(rng, random_state)  # Only to check the two arguments.
    selection = select_as_asked(locals())
    geometry = selection.geometry
    require_room_for_pam(geometry)
    k = _check_k(n_clusters, geometry)
    fit = call("fit_pam", data=data_for_r(geometry, k), k=k)
    clustering = Clustering(fit["labels"] - 1, fit["medoids"] - 1, fit["sums"][-1], fit["sums"])
    if isinstance(geometry, Points):
        centres = geometry.coordinates(clustering.medoids)
        clustering = replace(
            clustering, centres=centres, distances=geometry.assign(centres, np.float64).first
        )
    return store(
        adata, selection, clustering.by_size(), key, {"n_clusters": k, "r_version": version()}, copy=copy
    )


def kmeans(
    adata: AnnData,
    n_clusters: int,
    *,
    metric: str = "euclidean",
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    restrict_to: RestrictTo = None,
    n_init: int = 10,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "r_kmeans",
    copy: bool = False,
) -> AnnData | None:
    """Cluster with R's ``stats::kmeans`` (Hartigan and Wong). R's own random state is left as it was.

    Parameters
    ----------
    adata, n_clusters, use_rep, n_pcs, layer, mask_var, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `tl.hgaclus`. The chosen matrix is made dense. A seed below 2**31 is given to ``set.seed`` as it is.
    metric
        As in `tl.hgaclus`, except "manhattan".
    n_init
        How many starts to take the best of: R's ``nstart``.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``obs[key_added]``, ``obs[key_added + "_medoid"]`` and
    ``uns[key_added]`` as `tl.hgaclus` does. The medoids are the members nearest to each mean, `score` is the
    within-cluster sum of squares, and ``params["r_version"]`` says which R ran.
    """
    key = result_key(key_added, "r_kmeans", restrict_to)
    random, seed = generator(rng, random_state)
    if metric == "manhattan":
        raise ValueError(
            "k-means minimises sums of squares, so metric='manhattan' cannot apply. Use `r.pam`."
        )
    check_count("n_init", n_init)
    selection = select_as_asked(locals())
    points = selection.points
    k = _check_k(n_clusters, points)
    r_seed = seed if isinstance(seed, int) and seed < _R_SEED_LIMIT else random.integers(_R_SEED_LIMIT)
    labels = call("fit_kmeans", data=data_for_r(points, k), k=k, n_init=n_init, seed=r_seed) - 1
    spread = dispersion(points, labels)
    clustering = around_means(labels, spread, spread.within, np.array([spread.within]), {})
    params = {"n_clusters": k, "n_init": int(n_init), "rng": seed, "r_version": version()}
    return store(adata, selection, clustering, key, params, copy=copy)


def require_room_for_pam(geometry: Geometry) -> None:
    n, advice = geometry.n, "`tl.hgaclus(objective='distance')` has the same objective, and no such limit."
    if n > _MAX_PAM_ROWS:
        raise ValueError(f"R's cluster::pam takes at most {_MAX_PAM_ROWS:,} rows, not {n:,}. {advice}")
    require_memory(16 * n * n, f"R's distance matrix for {n:,} rows", advice)


def data_for_r(geometry: Geometry, k: int) -> dict[str, Any]:
    """The `data` of R/clustering.R: the untransformed values, since R applies the metric itself."""
    if isinstance(geometry, Points):
        checked = geometry.coordinates()
        values = replace(geometry, space=Space("euclidean")).coordinates()
    else:
        checked = values = geometry.matrix(dtype=np.float64)[:, : geometry.n]
    standard_rows(Points.of(checked), k)  # Only to refuse fewer than k distinct rows.
    return {"values": values.ravel(), "n": geometry.n, "metric": geometry.metric}


def _check_k(n_clusters: int, geometry: Geometry) -> int:
    if (k := check_n_clusters(n_clusters, geometry.n)) == geometry.n:
        raise ValueError(f"R needs n_clusters below the number of samples, {geometry.n:,}, not {k}.")
    return k
