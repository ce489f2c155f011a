"""scikit-learn's k-means, with its starts spread over our threads."""

import functools
from typing import Any

import numpy as np

from ..geometry import Points
from ..geometry.scores import dispersion
from ..runtime.blas import one_blas_thread
from ..runtime.counts import check_count
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from ..search.clustering import Clustering, check_n_clusters
from .centroids import around_means, standard_rows

_THREAD_VALUES = 2**16
"""On fewer values than this a start spends its time in Python, and threads only queue for the GIL."""


def kmeans(points: Points, k: int, rng: np.random.Generator, n_init: int) -> Clustering:
    """Minimise the within-cluster sum of squares. `history` is the least one after each start."""
    from sklearn.cluster import KMeans

    k = check_n_clusters(k, points.n)
    check_count("n_init", n_init)
    rows, unit = standard_rows(points, k)

    def start(seed: int) -> tuple[float, Any]:
        # OpenMP's threads would hang a forked child, and let the result depend on their number.
        with _openmp().limit(limits=1):
            fit = KMeans(k, n_init=1, random_state=seed).fit(rows)
        progress.advance()
        return fit.inertia_, fit.labels_

    n_threads = points.n_threads if rows.size > _THREAD_VALUES else 1
    with Progress("k-means", n_init, "start") as progress, one_blas_thread():
        fits = thread_map(start, rng.integers(2**31, size=n_init).tolist(), n_threads)
    inertias, partitions = zip(*fits, strict=True)
    labels = partitions[np.argmin(inertias)]
    sums_of_squares = dispersion(points, labels)
    history = np.minimum.accumulate(inertias) * unit**2
    return around_means(labels, sums_of_squares, sums_of_squares.within, history, {"n_init": int(n_init)})


@functools.cache
def _openmp() -> Any:
    """The controller of scikit-learn's OpenMP threads."""
    # A controller sees only the libraries loaded before it was made, so the one in `runtime.blas` may miss this one.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
