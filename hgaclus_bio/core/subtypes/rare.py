"""Draw the samples that shape the tree from a large cohort, so that a rare kind is among them.

A random 2,000 of 50,000 cells hold four of a type of 0.2%. Among many more cells, such a type has a principal
component of its own, on which its members lie far out. So the draw takes some samples from the far tail of each,
if a valley parts that tail from the rest. Without one it is the end of a continuum, where drawing more densely would
make up a gap.
"""

from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import bdtr

from ..geometry.components import leading_eigenvectors
from ..geometry.source import Source
from ..prepare.preparation import PROBE_ROWS, probe_of
from ..prepare.recognition import UNLOGGED, recognise_scale
from ..prepare.sparse_rows import dense_columns
from ..runtime.arrays import Floats
from ..runtime.threads import thread_map
from ..stats.robust import robust_sd
from .embedding import N_COMPONENTS
from .members import Input
from .resampling import POOL_ROWS, pool_rows
from .spaces import Rows

LEAST_SURVEYED_COHORT = 2 * POOL_ROWS
"""Of a smaller cohort, a random draw holds over half of each type on average, which is enough."""
SURVEYED_SAMPLES, SURVEYED_VALUES = 25_000, 2**26
"""The components come from at most this many samples, and this many values or non-zero entries."""
SURVEYED_GENES = 1500
SURVEY_PARTS = 8
"""The correlations are summed over this many blocks of samples, whatever the number of threads."""
ROUNDING = 1e-12
"""A constant gene keeps up to this share of its mean square as variance."""
LEVEL_BINS = 50
"""A gene's dispersion is compared with that of the others in its bin of mean expression, as in Seurat."""
LEVEL_BONUS = 0.7
"""Favours genes with many reads, in standard deviations for each factor of e. It was set on simulated counts."""
FAR_OUT = 4.5
"""In standard deviations. One Gaussian sample in 300,000 lies that far to one side."""
LEAST_IN_TAIL = 5
"""Fewer samples that far out are outliers, not a type."""
VALLEY_P_VALUE, VALLEY_STEPS = 0.002, 12
"""The level at which a stretch counts as emptier than the tail's middle. It is low since many stretches are tried:
all between this many evenly spaced points."""
DRAWN_PER_TAIL = 30
MOST_FROM_TAILS = POOL_ROWS // 5
"""The rest of the draw is random, so that it still shows the common types."""


def draw_with_rare(data: Input, rng: np.random.Generator, n_threads: int) -> Rows:
    """All the rows, or `POOL_ROWS` of them, ascending."""
    source, n = data.source, data.source.shape[0]
    if n < LEAST_SURVEYED_COHORT or not isinstance(source, Source):
        return pool_rows(n, rng)
    shuffled = rng.permutation(n)
    if not len(probe := probe_of(source.subset(np.sort(shuffled[:PROBE_ROWS])))):
        return pool_rows(n, rng)
    values_per_row = max(np.count_nonzero(probe) / len(probe), 1) if source.is_sparse else source.shape[1]
    surveyed = np.sort(
        shuffled[: int(np.clip(SURVEYED_VALUES / values_per_row, POOL_ROWS, SURVEYED_SAMPLES))]
    )
    scores = _survey(data, source.subset(surveyed), probe, n_threads)
    rare = surveyed[_from_tails(scores, rng)]
    others = rng.choice(np.setdiff1d(np.arange(n), rare), POOL_ROWS - len(rare), replace=False)
    return np.sort(np.r_[rare, others])


def _survey(data: Input, source: Source, probe: Floats, n_threads: int) -> Floats:
    """The scores of the samples in `source` on their principal components. `probe` shows the kind of values."""
    scale = recognise_scale(probe) if data.are_genes else None
    are_log_counts = scale == "log" and source.is_sparse and bool(np.nanmin(probe) >= 0)
    are_abundances = are_log_counts or scale in UNLOGGED
    parts = source.map_parts(partial(_comparable, are_abundances, are_log_counts), n_threads)
    means, variances = _moments(parts, n_threads)
    genes = _variable_genes(means, variances, data.allowed, are_abundances)
    if not len(genes):
        return np.empty((source.shape[0], 0))

    def standardised(part: Any) -> Floats:
        chosen: Any = dense_columns(part, genes) if sparse.issparse(part) else part[:, genes]
        chosen -= means[genes].astype(np.float32)
        chosen /= np.sqrt(variances[genes]).astype(np.float32)
        return chosen

    return _component_scores(thread_map(standardised, parts, n_threads), n_threads)


def _comparable(are_abundances: bool, are_log_counts: bool, part: Source, _: None) -> Any:
    """Counts become shares of their sample's total, since a logarithm would blunt a rare type's markers."""
    values = part.fetch().astype(np.float32)
    if sparse.issparse(values):
        values.sum_duplicates()
    entries = values.data if sparse.issparse(values) else values
    entries[~np.isfinite(entries)] = 0
    if are_log_counts:
        np.expm1(entries, out=entries)
    if are_abundances:
        factors = 1 / np.maximum(values @ np.ones(values.shape[1], np.float32), np.float32(1e-9))
        entries *= np.repeat(factors, np.diff(values.indptr)) if sparse.issparse(values) else factors[:, None]
    return values


def _variable_genes(
    means: Floats, variances: Floats, allowed: NDArray[np.bool_], are_abundances: bool
) -> Rows:
    """The `SURVEYED_GENES` with the highest variance, or for counts the highest dispersion score."""
    usable = np.flatnonzero(allowed & (variances > 0))
    scores = variances[usable]
    if are_abundances:
        usable = usable[means[usable] > 0]
        scores = _dispersion_scores(means[usable], variances[usable])
    return np.sort(usable[np.argsort(-scores, kind="stable")[:SURVEYED_GENES]])


def _dispersion_scores(means: Floats, variances: Floats) -> Floats:
    """How much more each gene varies than others of its level, in robust standard deviations, plus `LEVEL_BONUS`."""
    scores = LEVEL_BONUS * np.log(means)
    for alike in filter(len, np.array_split(np.argsort(means), LEVEL_BINS)):
        excess = np.log(variances[alike] / means[alike])
        scores[alike] += (excess - np.median(excess)) / (robust_sd(excess) or 1)
    return scores


def _component_scores(parts: list[Floats], n_threads: int) -> Floats:
    """The standardised scores on the principal components of blocks of centred samples."""

    def scatter(first: int) -> Floats:
        block = np.concatenate(parts[first::SURVEY_PARTS])
        return block.T @ block

    scatters = thread_map(scatter, range(min(SURVEY_PARTS, len(parts))), n_threads)
    squares, axes = leading_eigenvectors(reduce(np.add, scatters), N_COMPONENTS)
    scores = np.concatenate(thread_map(lambda part: part @ axes, parts, n_threads))
    return scores * np.sqrt(len(scores) / squares)


def _moments(parts: list[Any], n_threads: int) -> tuple[Floats, Floats]:
    """Each gene's mean and variance over blocks of finite values, sparse or dense."""

    def sums(part: Any) -> Floats:
        if not sparse.issparse(part):
            return np.array([part.sum(axis=0, dtype=float), np.square(part, dtype=float).sum(axis=0)])
        ones, squares = np.ones(part.shape[0]), np.square(part.data, dtype=float)
        return np.array([ones @ part, ones @ type(part)((squares, part.indices, part.indptr), part.shape)])

    means, mean_squares = np.sum(thread_map(sums, parts, n_threads), axis=0) / sum(
        part.shape[0] for part in parts
    )
    variances = mean_squares - means**2
    return means, np.where(variances > ROUNDING * mean_squares, variances, 0)


def _from_tails(scores: Floats, rng: np.random.Generator) -> Rows:
    """Samples at random from each tail, the farthest tails first. Taking the very farthest would open a false gap."""
    sides = [side for side in np.hstack([scores, -scores]).T if lies_beyond_a_valley(side)]
    drawn = np.empty(0, np.intp)
    for side in sorted(sides, key=lambda side: -(side[side > FAR_OUT] ** 2).sum()):
        rows = np.flatnonzero(side > FAR_OUT)
        wanted = min(DRAWN_PER_TAIL - np.isin(rows, drawn).sum(), MOST_FROM_TAILS - len(drawn))
        drawn = np.r_[drawn, rng.permutation(np.setdiff1d(rows, drawn))[: max(wanted, 0)]]
    return drawn


def lies_beyond_a_valley(scores: Floats) -> bool:
    """Whether there is an upper tail, and some stretch before it is significantly emptier than its middle half."""
    tail = scores[scores > FAR_OUT]
    if len(tail) < LEAST_IN_TAIL:
        return False
    low, high = np.quantile(tail, [0.25, 0.75])
    in_middle = np.count_nonzero((tail >= low) & (tail <= high))
    borders = np.linspace(0, low, VALLEY_STEPS)
    n_below = np.searchsorted(np.sort(scores), borders)
    starts, ends = np.triu_indices(VALLEY_STEPS, 1)
    in_stretch, widths = n_below[ends] - n_below[starts], borders[ends] - borders[starts]
    # At equal densities, the samples of both would fall into a stretch in proportion to its width.
    p_values = bdtr(in_stretch, in_stretch + in_middle, widths / (widths + high - low))
    return bool(p_values.min() < VALLEY_P_VALUE)
