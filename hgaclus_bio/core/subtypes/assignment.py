"""Place rows in known clusters: how far each cluster is, how sure the place is, and whether any fits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.distances import Floats
from ..geometry.space import ANGULAR
from ..prepare.expression import unit_rows

UNLIKE_DEVIATIONS = 4


class Spread(NamedTuple):
    """Each cluster's size, and the mean, standard deviation and maximum of its members' distances to its centre."""

    sizes: NDArray[np.integer]
    mean: Floats
    sd: Floats
    largest: Floats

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
        # Members helped to place their centre, so they are nearer to it than a newcomer will be.
        sizes = np.maximum(self.sizes, 2)
        mean = np.where(self.sizes > 1, self.mean, self.pooled(self.mean))
        reach = np.maximum(mean + UNLIKE_DEVIATIONS * np.maximum(self.sd, self.pooled(self.sd)), self.largest)
        return (distances > reach * np.sqrt((sizes + 1) / (sizes - 1)) + 1e-6 * distances.mean()).all(axis=1)


def posterior(costs: Floats, temperature: float) -> Floats:
    """Each cluster's probability for rows at these squared distances, were the clusters Gaussian."""
    with np.errstate(over="ignore"):
        odds = np.exp((costs.min(axis=1, keepdims=True) - costs) / max(temperature, 1e-300))
    return odds / odds.sum(axis=1, keepdims=True)


def held_out(coordinates: Floats, labels: NDArray[np.integer]) -> tuple[Floats, Floats, float]:
    """The centres, each row's cost of joining each cluster were the row new, and the temperature of those costs.

    Between two Gaussian clusters, a member's margin has a variance of twice the temperature times its mean.
    """
    from scipy.spatial.distance import cdist

    sizes = np.bincount(labels)
    own = labels[:, None] == np.arange(len(sizes))
    centres = own.T @ coordinates / sizes[:, None]
    costs = (
        cdist(coordinates, centres, "sqeuclidean")
        * sizes
        / np.where(own, np.maximum(sizes - 1, 1), sizes + 1)
    )
    margins = costs - costs[own][:, None]
    means = (own.T @ margins / sizes[:, None])[labels]
    return centres, costs, float(((margins - means) ** 2).sum() / max(2 * means.sum(), 1e-100))


def distances_to(centres: Floats, values: Floats, metric: str, weights: Floats) -> Floats:
    """Rows x centres: Euclidean distances in the metric's coordinates, or Manhattan ones.

    Nothing is imputed. Each row is compared on the genes that it has, and the result is scaled to all genes.
    """
    known = np.isfinite(values)
    usual = np.asarray(known.any(axis=0))
    complete = (known == usual).all(axis=1)
    out = np.empty((len(values), len(centres)))
    out[complete] = _on_genes(centres, values[complete], usual, metric, weights)
    for row in np.flatnonzero(~complete):
        out[row] = _on_genes(centres, values[row : row + 1], known[row], metric, weights)
    return out


def _on_genes(
    centres: Floats, values: Floats, genes: NDArray[np.bool_], metric: str, weights: Floats
) -> Floats:
    from scipy.spatial.distance import cdist

    values, roots = values[:, genes], np.sqrt(weights[genes])
    if metric not in ANGULAR:
        scale = weights.sum() / weights[genes].sum()
        if metric == "manhattan":
            return scale * cdist(values, centres[:, genes], "cityblock")
        return np.sqrt(scale) * cdist(values * roots, centres[:, genes])
    if metric == "spearman":
        from scipy.stats import rankdata

        values = rankdata(values, axis=1)
    rows, _ = unit_rows(values, weights[genes], metric != "cosine")
    directions, _ = unit_rows(centres[:, genes] / roots, weights[genes], metric != "cosine")
    lengths = np.linalg.norm(centres, axis=1)
    return np.sqrt(np.maximum(1 + lengths**2 - 2 * lengths * (rows @ np.nan_to_num(directions).T), 0))
