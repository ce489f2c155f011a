"""How far a cohort's samples lie from their groups' centres, to tell a new sample or cohort that is like none."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.components import principal_axes
from ..geometry.scores import Labels, centres_of
from ..prepare.floor import NO_FLOOR, Floor
from ..prepare.sparse_rows import SparseRows
from ..runtime.arrays import Floats
from .assignment import Spread, distances_to, squared_between
from .spaces import GeneSpace

AMPLITUDE_SLACK = 2
"""A sample is unlike the cohort if it varies this many times more, or less, than any member."""
LEAST_SHIFT = 0.35
"""Of the members' usual distance to their centre. Halves of one cohort stay under it, and platforms far exceed it."""
UNSHIFTED_SHARE = 0.2
"""A platform shifts every sample. If this share of them is not shifted, the others are of a new kind instead."""
LARGE_CLASS = 5
"""The fewest samples whose median says how a class fits."""


def large_classes(labels: NDArray[np.integer]) -> NDArray[np.intp]:
    return np.flatnonzero(np.bincount(labels) >= LARGE_CLASS)


class Fits(NamedTuple):
    """How well samples fit their groups."""

    known: Floats
    """The probability that each is of a known kind."""
    unlike: NDArray[np.bool_]
    """Those that are out of every group's reach."""
    constant: NDArray[np.bool_]
    """Those that have no correlation with anything."""


@dataclass(frozen=True)
class Envelope:
    space: GeneSpace
    centres: Floats
    spread: Spread
    amplitudes: Floats
    """The least and the largest, since correlation is blind to how much a sample varies."""
    floor: Floor = NO_FLOOR
    """For values that have had none."""

    @classmethod
    def fit(cls, space: GeneSpace, values: Floats, labels: Labels, floor: Floor = NO_FLOOR) -> Envelope:
        points, amplitudes = space.coordinates(floor.transform(values.take(space.genes, axis=1)))
        centres = centres_of(points, labels)
        own_distances = np.sqrt(squared_between(points, centres)[np.arange(len(labels)), labels])
        spread = Spread.of(labels, own_distances, len(centres))
        return cls(space, centres, spread, np.array([amplitudes.min(), amplitudes.max()]), floor)

    def fits(self, values: Floats | SparseRows, labels: NDArray[np.integer], typical: Floats) -> Fits:
        """Rate samples that were given these `labels`. For its amplitude, the `typical` sample fills one's gaps."""
        if isinstance(values, SparseRows):
            products = self.space.products(values, self.centres.T)
            amplitudes = products.amplitudes
            distances = np.where(amplitudes[:, None] > 0, np.sqrt(products.squared_to(self.centres)), np.nan)
        else:
            distances = self._distances(values)
            _, amplitudes = self.space.coordinates(self._own(np.where(np.isnan(values), typical, values)))
        least, largest = self.amplitudes
        odd = (amplitudes < least / AMPLITUDE_SLACK) | (amplitudes > largest * AMPLITUDE_SLACK)
        constant, distances = np.isnan(distances[:, 0]), np.nan_to_num(distances)
        known = self.spread.known(distances, labels, self.centres)
        return Fits(known, odd | self.spread.unlike(distances), constant)

    def is_shifted(self, values: Floats) -> bool:
        """Whether nearly all of these samples are off in one direction, which no mix of the groups explains."""
        values = self._own(values)
        measured = np.isfinite(values).mean(axis=0) > 0.5
        if measured.sum() <= len(self.centres):
            return False
        space = replace(self.space, weights=self.space.weights[measured])
        roots = np.sqrt(space.weights)
        # The centres on only those genes, in units of all genes.
        centres = self.centres[:, measured] * np.sqrt(self.space.weights.sum() / space.weights.sum())
        if space.metric != "euclidean":
            directions = space.coordinates(centres / roots)[0]
            centres = directions * np.linalg.norm(self.centres, axis=1, keepdims=True)
        values = values[:, measured]
        points = space.coordinates(np.where(np.isnan(values), np.nanmean(values, axis=0), values))[0]
        if space.metric == "euclidean":
            points *= np.sqrt(self.space.weights.sum() / space.weights.sum())
        middle = centres.mean(axis=0)
        residuals = points - middle
        if len(centres) > 1:
            contrasts = principal_axes(centres - middle, len(centres) - 1)
            residuals -= residuals @ contrasts @ contrasts.T
        with_others = residuals @ residuals.sum(axis=0) - (residuals**2).sum(axis=1)
        shared = np.quantile(with_others, UNSHIFTED_SHARE) / (len(points) - 1)
        # The error of a centre is shared by all the samples of its group too.
        allowed = LEAST_SHIFT**2 + np.mean(1 / self.spread.sizes)
        return bool(shared > allowed * self.spread.pooled(self.spread.newcomer_mean) ** 2)

    def stretched_to(self, values: Floats) -> Envelope:
        """For an aligned cohort, whose usual sample is farther out since no alignment fits every gene."""
        distances = np.nan_to_num(self._distances(values))
        labels = distances.argmin(axis=1)
        ratios = distances.min(axis=1) / np.maximum(self.spread.newcomer_mean[labels], 1e-12)
        # Samples of a new kind can outnumber the others, but they seldom join most of the groups.
        usual = [np.median(ratios[labels == label]) for label in large_classes(labels)] or [np.median(ratios)]
        factor = max(float(np.quantile(usual, 0.5, method="lower")), 1)
        sizes, *lengths = self.spread
        return replace(self, spread=Spread(sizes, *(factor * length for length in lengths)))

    def _distances(self, values: Floats) -> Floats:
        return distances_to(self.centres, self._own(values), self.space.metric, self.space.weights)

    def _own(self, values: Floats) -> Floats:
        return self.floor.transform(values.take(self.space.genes, axis=1))
