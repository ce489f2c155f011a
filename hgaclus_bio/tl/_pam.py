from types import EllipsisType

from anndata import AnnData

from .._anndata import MaskVar, RestrictTo, Seed, generator, result_key, select_as_asked, store
from ..core.baselines import pam as core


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
    key_added: str = "pam",
    copy: bool = False,
) -> AnnData | None:
    """Cluster with PAM, Partitioning Around Medoids (Kaufman and Rousseeuw 1990).

    This is the classic BUILD and SWAP, and gives the result of R's ``cluster::pam`` up to exact ties. It holds
    all n x n distances, 8 bytes each. ``hgaclus(objective="distance")`` searches further for the same objective.

    Parameters
    ----------
    adata, n_clusters, metric, use_rep, n_pcs, layer, mask_var, obsp, restrict_to, n_jobs, key_added, copy
        As in `hgaclus`.
    rng, random_state
        Accepted so that one call suits every method. PAM draws no random number.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``obs[key_added]``, ``obs[key_added + "_medoid"]`` and
    ``uns[key_added]`` as `hgaclus` does. `score` is the sum of distances to the nearest medoid (R reports the
    mean), and `history` is that sum after BUILD and after each swap.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = hb.datasets.nci60()
    >>> hb.tl.pam(adata, 9)
    >>> round(hb.metrics.vrc(adata, "pam"), 3)
    7.861
    """
    key = result_key(key_added, "pam", restrict_to)
    generator(rng, random_state)  # Only to refuse a bad seed, as the other methods do.
    selection = select_as_asked(locals())
    clustering = core.pam(selection.geometry, n_clusters)
    return store(adata, selection, clustering, key, {"n_clusters": int(n_clusters)}, copy=copy)
