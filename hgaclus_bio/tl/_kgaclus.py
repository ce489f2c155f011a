from types import EllipsisType

from anndata import AnnData

from .._anndata import MaskVar, RestrictTo, Seed, generator, result_key, select_as_asked, store
from ..core.baselines import kgaclus as core
from ..core.search.genetic.settings import Options


def kgaclus(
    adata: AnnData,
    n_clusters: int,
    *,
    metric: str = "euclidean",
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    restrict_to: RestrictTo = None,
    population_size: int = 100,
    n_generations: int = 50,
    crossover_rate: float = 0.9,
    mutation_rate: float = 0.01,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "kgaclus",
    copy: bool = False,
) -> AnnData | None:
    """Cluster with KGACLUS, a genetic search over cluster centres (Bandyopadhyay and Maulik 2002).

    Each generation moves every chromosome's centres to their clusters' means and takes M, the sum of the rows'
    distances to them. Roulette selection on 1 / M, crossover at one cut and mutation follow, and the best so far
    replaces the worst. A centre that attracts no row takes the farthest one that can be spared.

    Parameters
    ----------
    adata, n_clusters, use_rep, n_pcs, layer, mask_var, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `hgaclus`. The chosen matrix is made dense.
    metric
        As in `hgaclus`, except "manhattan".
    population_size, n_generations, crossover_rate
        As in `hgaclus`. The defaults are the paper's for NCI60.
    mutation_rate
        The probability that one coordinate of a centre is moved.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``obs[key_added]``, ``obs[key_added + "_medoid"]`` and
    ``uns[key_added]`` as `hgaclus` does. The medoids are the members nearest to each mean, `score` is M, and
    `history` is the least M by generation.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = hb.datasets.model1()
    >>> hb.tl.kgaclus(adata, 3)
    >>> adata.obs["kgaclus"].value_counts().tolist()
    [16, 15, 9]
    """
    key = result_key(key_added, "kgaclus", restrict_to)
    random, seed = generator(rng, random_state)
    options = Options("paper", population_size, n_generations, crossover_rate, mutation_rate)
    selection = select_as_asked(locals())
    clustering = core.kgaclus(selection.points, n_clusters, random, options)
    params = {"n_clusters": int(n_clusters), "rng": seed} | clustering.details["settings"]
    return store(adata, selection, clustering, key, params, copy=copy)
