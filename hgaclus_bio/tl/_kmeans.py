from types import EllipsisType

from anndata import AnnData

from .._anndata import MaskVar, RestrictTo, Seed, generator, result_key, select_as_asked, store
from ..core.baselines import kmeans as core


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
    key_added: str = "kmeans",
    copy: bool = False,
) -> AnnData | None:
    """Cluster with scikit-learn's k-means: k-means++ starts and Lloyd's steps.

    Parameters
    ----------
    adata, n_clusters, use_rep, n_pcs, layer, mask_var, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `hgaclus`. The chosen matrix is made dense.
    metric
        As in `hgaclus`, except "manhattan".
    n_init
        How many starts to take the best of. The paper used one.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``obs[key_added]``, ``obs[key_added + "_medoid"]`` and
    ``uns[key_added]`` as `hgaclus` does. The medoids are the members nearest to each mean, `score` is the
    within-cluster sum of squares, and `history` is the least such sum after each start.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = hb.datasets.model1()
    >>> hb.tl.kmeans(adata, 3)
    >>> adata.obs["kmeans"].value_counts().tolist()
    [16, 15, 9]
    """
    key = result_key(key_added, "kmeans", restrict_to)
    random, seed = generator(rng, random_state)
    selection = select_as_asked(locals())
    clustering = core.kmeans(selection.points, n_clusters, random, n_init)
    params = {"n_clusters": int(n_clusters), "rng": seed} | clustering.details["settings"]
    return store(adata, selection, clustering, key, params, copy=copy)
