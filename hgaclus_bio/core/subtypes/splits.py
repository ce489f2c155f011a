"""Test whether two clusters are two populations, or one that the search has cut.

The statistic is the separation |mean1 - mean2| / (sd1 + sd2) along the discriminant, within the leading
principal components of the two clusters' rows. The null keeps those components' variances, and so the genes'
correlation, and keeps their skewness; only the rows' scores are drawn afresh. Choosing or weighting genes by
variance cannot bias it: that sees the covariance alone, which says nothing of a Gaussian sample's scores.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..geometry.components import leading_components
from ..geometry.distances import Floats
from ..geometry.scores import Labels

FLAT = np.sqrt(3)
"""The separation of a uniform continuum, wherever it is cut. Two populations must do better."""
LEAST_MEMBERS = 3
FEW_GENES = 20
"""With fewer columns, the correlation among them tells too little, about a pair of rows or about noise."""
COMPONENTS = 3
NULL_DRAWS = 399
NULL_ROWS = 120
"""A larger pair is compared with a null of this size, which varies more and so errs toward one population."""

Side = NDArray[np.bool_]


@dataclass
class Pair:
    """Two clusters: the unit-length scores and the lengths of the components that stand out of their noise."""

    scores: Floats
    lengths: Floats
    side: Side
    few_genes: bool
    """Sums of many genes tend to a bell shape. A few may as well be flat, so their null is."""
    rng: np.random.Generator

    @cached_property
    def separation(self) -> float:
        if not len(self.lengths) or min(self.side.sum(), (~self.side).sum()) < LEAST_MEMBERS:
            return 0.0
        return float(_separation(self.scores[None], self.lengths, self.side[None])[0])

    @cached_property
    def p_value(self) -> float:
        beaten = (_null(self, self.rng) >= self.separation).sum() if self.separation else NULL_DRAWS
        return (beaten + 1) / (NULL_DRAWS + 1)


@dataclass
class SplitTest:
    """Tests the partitions of one set of rows, given their `gram` matrix and, if known, their `coordinates`."""

    gram: Floats
    coordinates: Floats | None
    rng: np.random.Generator
    _pairs: dict[bytes, Pair] = field(default_factory=dict)

    def weakest(self, labels: Labels) -> tuple[float, float]:
        """The least separation of any two clusters, and the largest p-value; that pair's own if it is flat."""
        pairs = [self._pair(labels == a, labels == b) for a, b in combinations(range(labels.max() + 1), 2)]
        pairs.sort(key=lambda pair: pair.separation)
        least = pairs[0].separation
        return least, max(pair.p_value for pair in (pairs if least >= FLAT else pairs[:1]))

    def _pair(self, first: Side, second: Side) -> Pair:
        # Most pairs recur from one k to the next.
        if (name := b"".join(sorted([first.tobytes(), second.tobytes()]))) not in self._pairs:
            rows = np.flatnonzero(first | second)
            variances, scores = leading_components(self.gram[np.ix_(rows, rows)], COMPONENTS)
            edge = self._noise_edge(rows)
            kept = variances > max(edge, 1e-6 * variances[0])
            self._pairs[name] = Pair(
                scores[:, kept], np.sqrt(variances[kept]), first[rows], edge == 0, self.rng
            )
        return self._pairs[name]

    def _noise_edge(self, rows: NDArray[np.intp]) -> float:
        """The largest eigenvalue that independent genes would give (Marchenko and Pastur); 0 if they are few."""
        if self.coordinates is None:
            return 0.0
        squares, freedom = len(rows) * self.coordinates[rows].var(axis=0).astype(float), len(rows) - 1
        total = squares.sum()
        if total == 0 or total**2 < FEW_GENES * (squares @ squares):
            return 0.0
        return total / freedom * (1 + np.sqrt(freedom * (squares @ squares)) / total) ** 2


def _null(pair: Pair, rng: np.random.Generator) -> Floats:
    """The separation of the best two-means cut of each of many single populations."""
    n, r = pair.scores.shape
    skewness = np.clip(np.sqrt(n) * (pair.scores**3).sum(axis=0), -2, 2)
    shape = (NULL_DRAWS, min(n, NULL_ROWS), r)
    draws = rng.uniform(-FLAT, FLAT, shape) if pair.few_genes else rng.normal(size=shape)
    # Wilson and Hilferty's cube of a normal is close to a gamma variable of that skewness.
    bend = skewness / 6
    draws -= bend
    draws = draws * (1 + bend * draws * (1 + bend * draws / 3))
    scores = np.linalg.qr(draws - draws.mean(axis=1, keepdims=True)).Q.astype(np.float32)
    points = scores * (pair.lengths / pair.lengths.max()).astype(np.float32)

    sides = (points > 0).transpose(2, 0, 1)
    for _ in range(8):
        sides = _nearer(_along(points, sides), sides)
    sizes = sides.sum(axis=-1)
    between = (_along(points, sides) * sides).sum(axis=-1) / np.maximum(sizes * (sides.shape[-1] - sizes), 1)
    return _separation(scores, pair.lengths, sides[between.argmax(axis=0), np.arange(NULL_DRAWS)])


def _separation(scores: Floats, lengths: Floats, sides: Side) -> Floats:
    """For a stack of cuts, along the line between the two means.

    Components longer than the one that carries the cut are shrunk to its length, as a discriminant would. Shorter
    ones are not stretched: they hold the curvature of a continuum, from which a step could be pieced together.
    """
    carrier = (np.abs(sides[:, None].astype(scores.dtype) @ scores) * lengths).argmax(axis=-1)
    along = _along(scores * np.minimum(lengths / lengths[carrier][..., None], 1).astype(scores.dtype), sides)
    sides = _nearer(along, sides)
    (n1, mean1, sd1), (n2, mean2, sd2) = _moments(along, sides), _moments(along, ~sides)
    gap = mean1 - mean2
    separation = gap / np.maximum(sd1 + sd2, 1e-6 * gap + 1e-30)
    return np.where(np.minimum(n1, n2) >= LEAST_MEMBERS, separation, 0)


def _along(points: Floats, sides: Side) -> Floats:
    """Project centred points on the sum of one side's points, which is parallel to the line between the means."""
    sums = sides[..., None, :].astype(points.dtype) @ points
    return (points @ sums.swapaxes(-1, -2))[..., 0]


def _nearer(along: Floats, sides: Side) -> Side:
    """Send each row to the side whose mean is nearer. `along` sums to zero."""
    size, total = sides.sum(axis=-1, keepdims=True), (along * sides).sum(axis=-1, keepdims=True)
    return along > (total / np.maximum(size, 1) - total / np.maximum(sides.shape[-1] - size, 1)) / 2


def _moments(along: Floats, sides: Side) -> tuple[Floats, Floats, Floats]:
    size = sides.sum(axis=-1)
    mean = (along * sides).sum(axis=-1) / np.maximum(size, 1)
    return (
        size,
        mean,
        np.sqrt(((along - mean[..., None]) ** 2 * sides).sum(axis=-1) / np.maximum(size - 1, 1)),
    )
