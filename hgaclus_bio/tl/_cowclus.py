from types import EllipsisType

from anndata import AnnData

from .._anndata import MaskVar, RestrictTo, Seed, generator, result_key, select_as_asked, store
from ..core.baselines import cowclus as core
from ..core.search.genetic.settings import Options


def cowclus(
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
    hill_climb: bool = True,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "cowclus",
    copy: bool = False,
) -> AnnData | None:
    """Cluster with a **reconstruction** of COWCLUS, a genetic search over labels (Cowgill et al. 1999).

    Only that paper's abstract and its fitness, VRC, could be confirmed. Here a chromosome is one label a row with
    no cluster empty, under roulette selection, crossover at one cut and random relabelling, and the best is kept.

    Parameters
    ----------
    adata, n_clusters, use_rep, n_pcs, layer, mask_var, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `hgaclus`. The chosen matrix is made dense.
    metric
        As in `hgaclus`, except "manhattan".
    population_size, n_generations, crossover_rate
        As in `hgaclus`. The defaults are the paper's for NCI60.
    mutation_rate
        The probability that one row's label is redrawn.
    hill_climb
        Finish by moving single rows for as long as VRC rises.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``obs[key_added]``, ``obs[key_added + "_medoid"]`` and
    ``uns[key_added]`` as `hgaclus` does. The medoids are the members nearest to each mean, `score` is VRC, and
    `history` is the best VRC by generation and then after the hill climb.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = hb.datasets.model1()
    >>> hb.tl.cowclus(adata, 3)
    >>> adata.obs["cowclus"].value_counts().tolist()
    [16, 15, 9]
    """
    key = result_key(key_added, "cowclus", restrict_to)
    random, seed = generator(rng, random_state)
    options = Options("paper", population_size, n_generations, crossover_rate, mutation_rate)
    selection = select_as_asked(locals())
    clustering = core.cowclus(selection.points, n_clusters, random, options, hill_climb)
    params = {"n_clusters": int(n_clusters), "rng": seed} | clustering.details["settings"]
    return store(adata, selection, clustering, key, params, copy=copy)
