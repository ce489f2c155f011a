import time
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import metrics, tl
from .._anndata import MaskVar, RestrictTo, Seed, generator, result_key, select_as_asked
from .._anndata.selection import MissingKeyError
from ..core.baselines.grid import shape_for
from ..core.geometry import Points
from ..core.geometry.scores import Labels, dispersion, silhouettes
from ..core.runtime.counts import check_count
from ..core.runtime.progress import Progress
from ..core.search.genetic.settings import Options


class Method(NamedTuple):
    """A compared method: its title in reports, its function in `tl`, and the options that it is called with."""

    title: str
    tool: str
    options: dict[str, Any]
    addition: bool = False
    """True if the paper does not have the method."""
    once: bool = False
    """True if it runs once, whatever `n_runs` is."""
    papers_settings: bool = False
    """True if it takes the `GENETIC` settings."""


METHODS = {
    "kmeans": Method("K-means", "kmeans", {"n_init": 1}, once=True),
    "pam": Method("PAM", "pam", {}, once=True),
    "kgaclus": Method("KGACLUS", "kgaclus", {}, papers_settings=True),
    "cowclus": Method("COWCLUS", "cowclus", {}, papers_settings=True),
    "hgaclus_paper": Method("HGACLUS", "hgaclus", {"flavor": "paper"}, papers_settings=True),
    "kmeans_restarts": Method("K-means, 10 starts", "kmeans", {"n_init": 10}, addition=True),
    "hgaclus": Method("HGACLUS, memetic", "hgaclus", {}, addition=True),
    "som": Method("SOM", "som", {}, addition=True),
}
DEFAULT_METHODS = tuple(name for name in METHODS if name != "som")
GENETIC = ("population_size", "n_generations", "crossover_rate", "mutation_rate")
"""The settings that the paper's three genetic algorithms share."""


def compare(
    adata: AnnData,
    n_clusters: int,
    *,
    methods: Sequence[str] = DEFAULT_METHODS,
    n_runs: int = 50,
    label_key: str | EllipsisType | None = ...,
    metric: str = "euclidean",
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    restrict_to: RestrictTo = None,
    population_size: int | None = None,
    n_generations: int | None = None,
    crossover_rate: float | None = None,
    mutation_rate: float | None = None,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "compare",
) -> pd.DataFrame:
    """Run clustering methods many times each, and score every run.

    Parameters
    ----------
    adata, n_clusters, use_rep, n_pcs, layer, mask_var, restrict_to, rng, random_state, n_jobs, key_added
        As in `hgaclus`.
    methods
        The paper's five are "kmeans" (one start), "pam", "kgaclus", "cowclus" and "hgaclus_paper". The additions
        are "kmeans_restarts" (ten starts), "hgaclus" (the memetic default) and, only if asked for, "som" (on the
        squarest grid of `n_clusters` nodes).
    n_runs
        Runs of each method. As in the paper, "kmeans" and "pam" run once.
    label_key
        The column of ``obs`` with known classes. The default is "label" where that exists.
    metric
        As in `hgaclus`, except "manhattan".
    population_size, n_generations, crossover_rate, mutation_rate
        For the paper's three genetic algorithms. The defaults are the paper's for a data set of the paper, and
        100, 50, 0.9 and 0.01 otherwise.

    Returns
    -------
    A table with a row for each run: `method`, `addition` (True if the paper lacks the method), `run`, `seed` (the
    ``rng`` that repeats the run), `vrc`, `silhouette`, `ari` (the adjusted Rand index over the samples with a
    known class, else NaN), `homogeneity`, `separation` and `seconds`. It is also written to
    ``uns[key_added]["table"]``, beside `params`. No clustering is stored.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> table = hb.tl.compare(hb.datasets.nci60(), 9, methods=["pam", "hgaclus"], n_runs=3)
    >>> table.groupby("method")["vrc"].max().round(3).to_dict()
    {'hgaclus': 8.41, 'pam': 7.861}
    """
    key = result_key(key_added, "compare", restrict_to)
    random, seed = generator(rng, random_state)
    methods = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    if not methods or not set(methods) <= set(METHODS):
        raise ValueError(f"methods must be some of {', '.join(METHODS)}, not {methods!r}.")
    check_count("n_runs", n_runs)
    selection = select_as_asked(locals())
    points = selection.points
    if not isinstance(n_clusters, Integral) or not 1 < n_clusters < points.n:
        raise ValueError(f"The scores need n_clusters from 2 to {points.n - 1:,}, not {n_clusters!r}.")
    label_key, classes = _known_classes(adata, label_key, selection.rows)
    genetic = _genetic_settings(adata, population_size, n_generations, crossover_rate, mutation_rate)
    # One pass refuses an unusable matrix while its samples and genes still have their names.
    dispersion(points, np.zeros(points.n, np.int32))

    values, seeds = points.stored.fetch(), random.integers(2**31, size=n_runs).tolist()
    counts = {name: 1 if METHODS[name].once else n_runs for name in methods}
    scratch, rows = AnnData(values), []
    scores_by_partition = {}  # Runs often end in the same partition.
    with Progress("Comparing", sum(counts.values()), "run") as progress:
        for name, count in counts.items():
            fit = _fitter(METHODS[name], int(n_clusters), genetic, metric=metric, n_jobs=n_jobs)
            _warm_up(METHODS[name], genetic, values.dtype, metric)
            for run, run_seed in enumerate(seeds[:count], 1):
                start = time.perf_counter()
                fit(scratch, rng=run_seed)
                seconds = time.perf_counter() - start
                labels = scratch.obs["fit"].cat.codes.to_numpy(np.int32)
                partition = labels.tobytes()
                if partition not in scores_by_partition:
                    scores_by_partition[partition] = _scores(points, values, labels, classes)
                row = {"method": name, "addition": METHODS[name].addition, "run": run, "seed": run_seed}
                rows.append(row | scores_by_partition[partition] | {"seconds": seconds})
                progress.advance()

    table = pd.DataFrame(rows)
    params = {"n_clusters": int(n_clusters), "n_runs": int(n_runs), "label_key": label_key, "rng": seed}
    stored_table = table.set_axis(table.index.astype(str))
    adata.uns[key] = {"params": params | genetic | selection.params, "table": stored_table}
    return table


def _known_classes(adata: AnnData, key: str | EllipsisType | None, rows: Any) -> tuple[str | None, Any]:
    """The column that holds the classes, and a code for each chosen row; -1 where its class is unknown."""
    if key is ...:
        key = "label" if "label" in adata.obs else None
    if key is not None and key not in adata.obs:
        raise MissingKeyError(f"label_key={key!r} is not in adata.obs, which has {list(adata.obs)}.")
    codes = np.full(adata.n_obs, -1) if key is None else pd.factorize(adata.obs[key])[0]
    return key, codes if rows is None else codes[rows]


def _genetic_settings(adata: AnnData, *given: Any) -> dict[str, Any]:
    """Each of `GENETIC`: as `given`, or else as the paper has it for this data set, or else the default."""
    dataset = adata.uns.get("dataset")
    from_paper = dataset.get("genetic", {}) if isinstance(dataset, dict) else {}
    chosen = {
        name: from_paper.get(name) if value is None else value
        for name, value in zip(GENETIC, given, strict=True)
    }
    options = Options("paper", **chosen)
    options.check()
    settings = options.resolve()
    return {name: getattr(settings, name) for name in GENETIC}


def _fitter(method: Method, k: int, genetic: dict[str, Any], **options: Any) -> Callable[..., Any]:
    """A function that runs `method` on an AnnData, and writes the labels to ``obs["fit"]``."""
    if method.tool == "som":
        options["shape"] = shape_for(k)
    else:
        options["n_clusters"] = k
    options |= method.options | (genetic if method.papers_settings else {})
    return partial(getattr(tl, method.tool), key_added="fit", **options)


def _warm_up(method: Method, genetic: dict[str, Any], dtype: Any, metric: str) -> None:
    """Run the method on tiny inputs, so that importing and compiling do not count towards its time."""
    brief = genetic | {"population_size": 2, "n_generations": 2}
    tall = np.r_[np.eye(3), 1 - np.eye(3)]
    # Some methods treat a wide matrix in another way.
    for values in (tall, np.tile(tall, 5)):
        _fitter(method, 2, brief, metric=metric)(AnnData(values.astype(dtype)))


def _scores(points: Points, values: Any, labels: Labels, classes: Any) -> dict[str, float]:
    known, ari = classes >= 0, np.nan
    if known.any():
        from sklearn.metrics import adjusted_rand_score

        ari = adjusted_rand_score(classes[known], labels[known])
    return {
        "vrc": dispersion(points, labels).vrc,
        "silhouette": silhouettes(points, labels).average,
        "ari": ari,
        "homogeneity": metrics.homogeneity(values, labels).mean,
        "separation": metrics.separation(values, labels).mean if labels.any() else np.nan,
    }
