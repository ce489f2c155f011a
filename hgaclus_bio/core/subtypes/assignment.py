"""Place rows in known clusters: how far each cluster is, how sure the place is, and whether any fits."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.scores import centres_of, joining_factor
from ..geometry.space import ANGULAR, ranks
from ..prepare.genes import unit_rows
from ..runtime.arrays import Floats
from ..runtime.threads import cached_spans

UNLIKE_DEVIATIONS = 4
"""A row is unlike a cluster if it is this many standard deviations farther from the centre than the members are."""
# The next three are in standard deviations. They were set by leaving classes out of the benchmark's design cohorts.
DOUBT_MARGIN = 1
"""An unseen class would lie about as far from a cluster as the next cluster does. Doubt that a row is of a known
kind starts this far short of halfway there."""
DOUBT_FROM = 0.25, 3.5
"""The earliest and the latest that it starts."""
DOUBT_HALVES = 1.5
"""This far past the start, the confidence is halved."""
POOLED_MEMBERS = 5
"""The pooled spread counts as this many members of each cluster."""
LEAST_GENE_SHARE = 0.5
"""Of the genes in use, by weight, that a sample must have."""


class Spread(NamedTuple):
    """Each cluster's size, and the mean, standard deviation and maximum of its members' distances to its centre."""

    sizes: NDArray[np.integer]
    mean: Floats
    sd: Floats
    largest: Floats

    @classmethod
    def of(cls, labels: NDArray[np.integer], distances: Floats, k: int) -> Spread:
        sizes, largest = np.bincount(labels, minlength=k), np.zeros(k)
        mean = np.bincount(labels, distances, k) / np.maximum(sizes, 1)
        variance = np.bincount(labels, distances**2, k) / np.maximum(sizes, 1) - mean**2
        np.maximum.at(largest, labels, distances)
        return cls(sizes, mean, np.sqrt(np.maximum(variance, 0)), largest)

    def pooled(self, values: Floats) -> float:
        freedom = np.maximum(self.sizes - 1, 0)
        return float(np.sqrt(freedom @ values**2 / max(freedom.sum(), 1)))

    def temperature(self, centres: Floats, metric: str) -> float:
        """Twice the variance along an axis, as far as the spread tells it.

        The distances of a Gaussian cloud from its centre vary by half that variance, however many axes there are.
        On a sphere they vary only with the position along the centre's own direction.
        """
        variance = 2 * self.pooled(self.sd) ** 2
        if metric in ANGULAR:
            lengths = np.maximum(np.linalg.norm(centres, axis=1), 1e-6)
            variance = max(variance, self.pooled(self.mean * self.sd / lengths) ** 2)
        return 2 * variance

    def unlike(self, distances: Floats) -> NDArray[np.bool_]:
        """The rows that are out of every cluster's reach."""
        deviations = UNLIKE_DEVIATIONS * np.maximum(self.sd, self.pooled(self.sd))
        reach = np.maximum(
            self.newcomer_mean + deviations * self._to_newcomer, self.largest * self._to_newcomer
        )
        return (distances > reach + 1e-6 * distances.mean()).all(axis=1)

    def known(self, distances: Floats, labels: NDArray[np.integer], centres: Floats) -> Floats:
        """The probability that rows with these `labels` are of a kind that the clusters hold; 1 for a usual member."""
        usual = np.maximum(self.newcomer_mean, 1e-6 * distances.mean() + 1e-300)
        relative = self.sd * self._to_newcomer / usual
        variance = (self.sizes * relative**2 + POOLED_MEMBERS * self.pooled(relative) ** 2) / (
            self.sizes - 1 + POOLED_MEMBERS
        )
        sd = np.maximum(np.sqrt(variance * (1 + 1 / np.maximum(self.sizes, 1))), 1e-3)
        apart = np.sqrt(squared_between(centres, centres))
        np.fill_diagonal(apart, np.inf)
        to_next = apart.min(axis=1)
        ratios = np.maximum(distances[np.arange(len(labels)), labels] / usual[labels], 1)
        return chance_known(np.log(ratios) / sd[labels], (np.log(np.hypot(1, to_next / usual)) / sd)[labels])

    @property
    def newcomer_mean(self) -> Floats:
        """The mean distance of a new member to each cluster's centre."""
        return np.where(self.sizes > 1, self.mean, self.pooled(self.mean)) * self._to_newcomer

    @property
    def _to_newcomer(self) -> Floats:
        """Members helped to place their centre, so a newcomer is this many times as far from it."""
        sizes = np.maximum(self.sizes, 2)
        return np.sqrt((sizes + 1) / (sizes - 1))


def chance_known(deviations: Floats, to_next: Floats) -> Floats:
    """From how many standard deviations out some rows lie, and how many the next cluster does."""
    excess = np.maximum(deviations - np.clip(to_next / 2 - DOUBT_MARGIN, *DOUBT_FROM), 0)
    return 1 / (1 + (excess / DOUBT_HALVES) ** 2)


def posterior(costs: Floats, temperature: float) -> Floats:
    """Each cluster's probability for rows at these squared distances, were the clusters Gaussian."""
    with np.errstate(over="ignore"):
        odds = np.exp((costs.min(axis=1, keepdims=True) - costs) / max(temperature, 1e-300))
    return odds / odds.sum(axis=1, keepdims=True)


def squared_between(rows: Floats, centres: Floats) -> Floats:
    """Rows x centres: squared Euclidean distances, in double precision and by matrix products."""
    # Measured from the middle, large values do not cancel.
    middle = centres.mean(axis=0, dtype=float)
    ends, squared = centres - middle, np.empty((len(rows), len(centres)))
    for span in cached_spans(*rows.shape):
        block = rows[span] - middle
        squared[span] = np.einsum("ij,ij->i", block, block)[:, None] - 2 * (block @ ends.T)
    return np.maximum(squared + (ends**2).sum(axis=1), 0)


def distances_to(
    centres: Floats, values: Floats, metric: str, weights: Floats, damped: Floats | None = None
) -> Floats:
    """Rows x centres: Euclidean distances in the metric's coordinates, or Manhattan ones.

    Nothing is imputed. Each row is compared on the genes that it has, and the result is scaled to all genes. The rows
    of `damped` are orthogonal axes, and an axis of length r takes the share r**2 off squared distances along it.
    """
    known = np.isfinite(values)
    usual = np.asarray(known.any(axis=0))
    complete = (known == usual).all(axis=1)
    if complete.all():
        return _on_genes(centres, values, usual, metric, weights, damped)
    out = np.empty((len(values), len(centres)))
    out[complete] = _on_genes(centres, values[complete], usual, metric, weights, damped)
    for row in np.flatnonzero(~complete):
        out[row] = _on_genes(centres, values[row : row + 1], known[row], metric, weights, damped)
    return out


def _on_genes(
    centres: Floats,
    values: Floats,
    genes: NDArray[np.bool_],
    metric: str,
    weights: Floats,
    damped: Floats | None,
) -> Floats:
    if not genes.any():
        return np.full((len(values), len(centres)), np.nan)
    if not genes.all():
        values = values.compress(genes, axis=1)
    roots, to_all = np.sqrt(weights[genes]), weights.sum() / weights[genes].sum()
    if metric == "manhattan":
        from scipy.spatial.distance import cdist

        return to_all * cdist(values, centres[:, genes], "cityblock")
    if metric in ANGULAR:
        if metric == "spearman":
            values = ranks(values)
        rows, _ = unit_rows(values, weights[genes], metric != "cosine")
        directions, _ = unit_rows(centres[:, genes] / roots, weights[genes], metric != "cosine")
        centres = np.nan_to_num(directions) * np.linalg.norm(centres, axis=1, keepdims=True)
    else:
        rows, centres = values * roots * np.sqrt(to_all), centres[:, genes] * np.sqrt(to_all)
    squared = squared_between(rows, centres)
    if damped is not None and len(damped):
        axes = damped[:, genes].T
        axes = axes * np.linalg.norm(damped, axis=1) / np.maximum(np.linalg.norm(axes, axis=0), 1e-12)
        squared -= squared_between(rows @ axes, centres @ axes)
    return np.sqrt(np.maximum(squared, 0))


def costs_as_if_new(squared: Floats, labels: NDArray[np.integer]) -> Floats:
    """From members' squared distances to the centres, the rise in the sum of squares if each joined each cluster."""
    sizes = np.bincount(labels)
    own = labels[:, None] == np.arange(len(sizes))
    return squared * np.where(own, sizes / np.maximum(sizes - 1, 1), joining_factor(sizes))


def nearest_as_if_new(points: Floats, labels: NDArray[np.integer]) -> NDArray[np.intp]:
    """The cluster that each member would join, were it new."""
    return costs_as_if_new(squared_between(points, centres_of(points, labels)), labels).argmin(axis=1)


def second_nearest(costs: Floats, labels: NDArray[np.integer]) -> NDArray[np.intp]:
    """Each row's cheapest cluster other than its own; -1 if there is only one."""
    if costs.shape[1] == 1:
        return np.full(len(labels), -1)
    return np.where(labels[:, None] == np.arange(costs.shape[1]), np.inf, costs).argmin(axis=1)


class Placement(NamedTuple):
    """Where rows belong. With a single cluster, `confidence` is NaN and `runner_up` is -1."""

    labels: NDArray[np.integer]
    confidence: Floats
    runner_up: NDArray[np.integer]
    outlier: NDArray[np.bool_]

    @classmethod
    def joined(cls, parts: Iterable[Placement]) -> Placement:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only_where(self, placeable: NDArray[np.bool_]) -> Placement:
        """The other rows, which lack most genes or are constant, get the label -1 and count as outliers."""
        return Placement(
            np.where(placeable, self.labels, -1),
            np.where(placeable, self.confidence, np.nan),
            np.where(placeable, self.runner_up, -1),
            self.outlier | ~placeable,
        )

    def take(self, rows: NDArray[np.intp]) -> Placement:
        return Placement(self.labels[rows], self.confidence[rows], self.runner_up[rows], self.outlier[rows])


def has_enough_genes(
    values: Floats, weights: Floats, least_share: float = LEAST_GENE_SHARE
) -> NDArray[np.bool_]:
    used = np.flatnonzero(weights)
    return ~np.isnan(values[:, used]) @ weights[used] >= least_share * weights.sum()


class NearestCentre(NamedTuple):
    """The classifier of a plain clustering, such as that of `tl.hgaclus`."""

    centres: Floats
    spread: Spread
    metric: str

    @property
    def n_groups(self) -> int:
        return len(self.centres)

    @property
    def weights(self) -> Floats:
        return np.ones(self.centres.shape[1])

    def predict(self, values: Floats) -> Placement:
        """Place rows that have the clustering's columns, with NaN for what they lack."""
        distances = distances_to(self.centres, values, self.metric, self.weights)
        placeable = has_enough_genes(values, self.weights) & ~np.isnan(distances[:, 0])
        distances = np.nan_to_num(distances)
        labels, outlier = distances.argmin(axis=1), self.spread.unlike(distances)
        chances = posterior(distances**2, self.spread.temperature(self.centres, self.metric)).max(axis=1)
        chances *= self.spread.known(distances, labels, self.centres)
        confidence = np.where(outlier, 0, chances) if self.n_groups > 1 else np.full(len(labels), np.nan)
        return Placement(labels, confidence, second_nearest(distances, labels), outlier).only_where(placeable)
