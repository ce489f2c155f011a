"""The fitted subtype model: a preparation, the rules of the splits that make the groups, and their envelope."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..geometry.scores import Labels
from ..prepare.adjustment import Design
from ..prepare.genes import varies
from ..prepare.preparation import MOST_UNDETECTED, Preparation
from ..runtime.arrays import Floats
from .assignment import LEAST_GENE_SHARE, Placement, has_enough_genes
from .classifier import Rule, Walk, walk
from .envelope import Envelope


@dataclass(frozen=True)
class SubtypeModel:
    """All that it takes to place a new sample."""

    preparation: Preparation
    rules: list[Rule]
    groups: Labels
    """The node of each group."""
    agreement: Floats
    """For each group, how often resamples agree on its members, on average."""
    envelope: Envelope

    @property
    def n_groups(self) -> int:
        return len(self.groups)

    @cached_property
    def weights(self) -> Floats:
        """Each gene's mean weight over the splits; 0 if none uses it."""
        weights = np.zeros(len(self.preparation.means))
        spaces = [rule.space for rule in self.rules] or [self.envelope.space]
        for space in spaces:
            weights[space.genes] += space.weights / len(spaces)
        return weights

    @cached_property
    def typical(self) -> Floats:
        """The prepared values of the cohort's mean sample."""
        return self.preparation.floor.transform(self.preparation.means)

    def predict(
        self, values: Floats, design: Design | None = None, absent: NDArray[np.bool_] | None = None
    ) -> Placement:
        """Place samples, each by itself. They have the cohort's genes and scale, with NaN for what they lack."""
        return self.predict_prepared(values, self.preparation.transform(values, design, absent))

    def predict_prepared(self, stored: Floats, values: Floats) -> Placement:
        """As `predict`, for a caller that has prepared the `stored` values already."""
        least_share = LEAST_GENE_SHARE if np.isnan(self.preparation.detection_limit) else 1 - MOST_UNDETECTED
        placeable = has_enough_genes(stored, self.weights, least_share)
        if self.envelope.space.metric == "correlation":
            placeable &= varies(stored, axis=1)
        path = walk(self.rules, values, np.zeros(len(values), np.int32))
        labels = self.labels_of(path.nodes)
        fits = self.envelope.fits(values, labels, self.typical)
        placed = self.placement(values, path, self.agreement[labels] * fits.known, fits.unlike)
        return placed.only_where(placeable & ~fits.constant)

    def placement(self, values: Floats, path: Walk, trust: Floats, outlier: NDArray[np.bool_]) -> Placement:
        """Rate prepared samples that took `path`: its probability times `trust`. The runner-up is the closest call."""
        if self.n_groups == 1:
            return Placement(path.nodes, np.full(len(values), np.nan), path.other_branch, outlier)
        runner_up = self.labels_of(walk(self.rules, values, path.other_branch).nodes)
        confidence = np.where(outlier, 0, path.probability * trust)
        return Placement(self.labels_of(path.nodes), confidence, runner_up, outlier)

    def labels_of(self, nodes: Labels) -> Labels:
        return (nodes[:, None] == self.groups).argmax(axis=1)
