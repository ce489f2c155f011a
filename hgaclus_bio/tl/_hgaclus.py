from types import EllipsisType
from typing import Literal

from anndata import AnnData

from .._anndata import MaskVar, RestrictTo, Seed, generator, result_key, select_as_asked, store
from ..core.search.genetic.settings import Options
from ..core.search.hgaclus import search


def hgaclus(
    adata: AnnData,
    n_clusters: int,
    *,
    flavor: Literal["memetic", "paper"] = "memetic",
    objective: Literal["vrc", "distance", "silhouette", "radius"] = "vrc",
    metric: str = "euclidean",
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    obsp: str | None = None,
    restrict_to: RestrictTo = None,
    population_size: int | None = None,
    n_generations: int | None = None,
    crossover_rate: float | None = None,
    mutation_rate: float | None = None,
    initial_temperature: float | None = None,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "hgaclus",
    copy: bool = False,
) -> AnnData | None:
    """Cluster the observations with HGACLUS, a genetic search over medoids (Pan, Zhu and Han 2003).

    ``flavor="paper"`` is the published algorithm: each row joins its nearest medoid, and strings of medoids
    evolve under cooled Boltzmann selection for a fixed number of generations.

    The default, ``flavor="memetic"``, departs from the paper. It pairs the parents' medoids by distance before
    crossover, improves every child by local search, keeps the best distinct strings, and stops by itself.
    Under the objectives "vrc" and "silhouette" that local search moves single rows between clusters. The labels
    are then the best partition found, a medoid is its cluster's most central member, and **a row need not be
    nearest to its own medoid**. Under "distance" and "radius", each row does belong to its nearest medoid.

    On many rows the search runs on an importance sample or a summary, and is refined on all rows in blocks.
    Sparse, backed and Dask matrices are never made dense whole. To cluster genes, pass ``adata.T``.

    Parameters
    ----------
    adata
        Observations in rows. ``X`` is clustered unless another option says otherwise; no PCA is run.
    n_clusters
        The number of clusters, k.
    flavor
        "memetic" or "paper", as above.
    objective
        "vrc", the variance ratio criterion (tr B / (k - 1)) / (tr W / (n - k)), maximised; "distance", the sum
        of distances to the nearest medoid, as in PAM, minimised; "silhouette", the average silhouette width,
        maximised; or "radius", the largest distance to the nearest medoid, minimised.
    metric
        "euclidean", "correlation" (1 - Pearson's r), "spearman", "cosine" or "manhattan". Under the middle
        three, VRC is that of the rows scaled to unit length (centred first for correlation, and ranked before
        that for Spearman). VRC under "manhattan" is refused.
    use_rep
        A key of ``obsm`` to cluster instead of ``X``.
    n_pcs
        Cluster this many leading columns of `use_rep`, or of the PCA that is already in ``obsm``.
    layer
        A layer to cluster instead of ``X``.
    mask_var
        A boolean column of ``var``, or an array, that selects genes. As in `scanpy.pp.pca`, the default is
        "highly_variable" where that exists; None takes all genes.
    obsp
        A key of ``obsp`` that holds all pairwise distances. VRC then uses their squares.
    restrict_to
        ``(column, categories)``: cluster only those rows, with labels such as "B,0". Other rows keep their
        category, and the default key becomes "hgaclus_R".
    population_size
        Strings in a generation. The default is 100 for the paper flavor, and grows with the problem otherwise.
    n_generations
        Run exactly this many. By default the paper flavor runs 50, and the memetic one stops on a stall.
    crossover_rate
        The probability that a pair is crossed; 0.9 by default.
    mutation_rate
        Paper flavor: the probability that a position is redrawn, 0.01 by default. Memetic flavor: the
        probability that a child has one medoid moved, 1 by default.
    initial_temperature
        T0 of the cooling schedule, in the objective's units. The default is the standard deviation of the first
        generation's fitness.
    rng, random_state
        A seed, a numpy Generator or None, under either name. One seed gives one result on any number of threads.
    n_jobs
        Threads to use; all cores by default.
    key_added
        The key under which the result is written.
    copy
        Return a copy with the result, and leave `adata` alone.

    Returns
    -------
    The copy if ``copy=True``, else None. These slots are written:

    ``obs[key_added]``
        Categories "0", "1", ..., largest cluster first.
    ``obs[key_added + "_medoid"]``
        True for the medoids.
    ``uns[key_added]``
        `params` (every effective value), `medoids` (observation names in cluster order), `score` (the
        objective's value), `score_estimated` (True for a silhouette from a sample), `history` (the best score
        by generation), `model` (for `tl.predict`) and `format_version`.

    Examples
    --------
    >>> import numpy as np, hgaclus_bio as hb
    >>> adata = AnnData(np.array([[0.0], [1.0], [2.0], [10.0], [12.0]]))
    >>> hb.tl.hgaclus(adata, 2)
    >>> adata.obs["hgaclus"].tolist(), round(adata.uns["hgaclus"]["score"], 6)
    (['0', '0', '0', '1', '1'], 90.0)
    """
    key = result_key(key_added, "hgaclus", restrict_to)
    random, seed = generator(rng, random_state)
    options = Options(
        flavor, population_size, n_generations, crossover_rate, mutation_rate, initial_temperature
    )
    selection = select_as_asked(locals())
    clustering = search(selection.geometry, n_clusters, random, objective, options)
    params = {"n_clusters": int(n_clusters), "flavor": flavor, "objective": objective, "rng": seed}
    return store(adata, selection, clustering, key, params | clustering.details["settings"], copy=copy)
