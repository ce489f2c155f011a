"""The gap statistic (Tibshirani, Walther and Hastie 2001), with its reference box on the principal axes."""

from collections.abc import Mapping

import numpy as np

from ..geometry.components import gram_of, squared_of
from ..geometry.scores import Labels
from ..runtime.arrays import Floats
from ..runtime.random import new_streams
from ..search.subsets import search_subsets
from .resampling import Pool, short_search

REFERENCES = 20
GAP_ROWS = 200


def gaps(
    pool: Pool, partitions: Mapping[int, Labels], rng: np.random.Generator
) -> dict[int, tuple[float, float]]:
    """Each k's gap and its standard error, on at most `GAP_ROWS` rows."""
    rows = np.sort(pool.draw(1, GAP_ROWS, rng)[0])
    n, squared = len(rows), pool.squared[np.ix_(rows, rows)].astype(float)
    variances, scores = np.linalg.eigh(gram_of(squared))
    real = variances > 1e-6 * variances.max()
    if not real.any():
        return dict.fromkeys(partitions, (np.nan, np.nan))
    sides = np.ptp(scores[:, real], axis=0) * np.sqrt(variances[real])

    expected = np.empty((REFERENCES, len(partitions)))
    for reference in expected:
        points = (rng.random((n, len(sides))) - 0.5) * sides
        box = squared_of(points @ points.T).astype(np.float32)
        for column, k in enumerate(partitions):
            labels = np.arange(n, dtype=np.int32) % k
            if 1 < k < n:
                labels = search_subsets(
                    box, np.arange(n, dtype=np.int32)[None], k, new_streams(rng, 1), short_search(k)
                )[0][0]
            reference[column] = _log_within(box, labels)
    observed = [_log_within(squared, labels[rows]) for labels in partitions.values()]
    errors = expected.std(axis=0) * np.sqrt(1 + 1 / REFERENCES)
    return dict(zip(partitions, zip(expected.mean(axis=0) - observed, errors, strict=True), strict=True))


def _log_within(squared: Floats, labels: Labels) -> float:
    members = (labels == np.unique(labels)[:, None]).astype(squared.dtype)
    within = (((members @ squared) * members).sum(axis=1) / (2 * members.sum(axis=1))).sum()
    return float(np.log(within)) if within > 0 else np.nan
