"""Place samples by walking down the tree. At each split they join the nearest centre, on that split's own genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.scores import Labels, centres_of, joining_factor
from ..prepare.sparse_rows import SparseRows
from ..runtime.arrays import Floats
from .assignment import costs_as_if_new, posterior, second_nearest
from .embedding import Cohort
from .guides import LayerGuides
from .spaces import GeneSpace, JointSpace, NodeSpace, Rows, pick
from .tree import Split


@dataclass(frozen=True)
class Rule:
    """How the samples of a `node` choose among its `children`."""

    node: int
    children: Labels
    space: NodeSpace
    centres: Floats
    sizes: NDArray[np.integer]
    damped: Floats
    """The continuous programmes that the split was found behind, as `distances_to` takes them."""
    temperature: float
    """Twice the variance of a part along the line to another, which turns squared distances into probabilities."""
    guides: LayerGuides | None = None

    def costs(self, values: Floats | SparseRows, rows: Rows) -> Floats:
        """`rows` x children: the rise in the sum of squares, which is fair to a small part's noisy centre."""
        if not isinstance(values, SparseRows):
            return self.costs_on_own_genes(pick(values, rows, self.space.genes))
        assert isinstance(self.space, GeneSpace)
        products = self.space.products(values[rows], np.vstack([self.centres, self.damped]).T)
        offsets = products.along[:, None, len(self.centres) :] - self.centres @ self.damped.T
        squared = np.maximum(products.squared_to(self.centres) - (offsets**2).sum(axis=2), 0)
        return squared * (products.amplitudes > 0)[:, None] * self._shrinkage

    @property
    def _shrinkage(self) -> Floats:
        return joining_factor(self.sizes)

    def costs_on_own_genes(self, values: Floats) -> Floats:
        shrink = self._shrinkage
        costs = self.space.squared_to(self.centres, values, self.damped) * shrink
        if isinstance(self.space, JointSpace) and self.guides and (lacking := np.isnan(costs[:, 0])).any():
            by_layer = self.space.squared_by_layer(self.centres, values[lacking], self.damped) * shrink
            costs[lacking] = max(self.temperature, 1e-30) * self.guides.surprise(by_layer)
        return costs


def fit_rule(cohort: Cohort, split: Split, populations: Labels) -> tuple[Rule, Floats]:
    """A split's rule, and its members' costs, each as if that member were new, on the layers that it has.

    `populations` gives each sample of the cohort its separate population.
    """
    embedding, n_damped = split.embedding, split.division.n_damped
    is_training = split.has_own_values
    space, labels = embedding.space, split.division.labels[is_training]
    values = cohort.take(split.rows[is_training], space.genes)
    centres = centres_of(space.coordinates(values)[0], labels).astype(float)
    damped = (embedding.axes * np.sqrt(1 - embedding.damping(n_damped) ** 2)).T[:n_damped]
    own_costs, guides = costs_as_if_new(space.squared_to(centres, values, damped), labels), None
    if isinstance(space, JointSpace):
        by_layer = costs_as_if_new(space.squared_by_layer(centres, values, damped), labels)
        guides = LayerGuides.fit(
            by_layer, labels, populations[split.rows[is_training]] * len(centres) + labels
        )
    temperature = _temperature(own_costs, labels)
    rule = Rule(
        split.node, np.array(split.children), space, centres, np.bincount(labels), damped, temperature, guides
    )

    costs, lacking = np.empty((len(is_training), len(centres))), embedding.n_lacking > 0
    costs[is_training] = own_costs
    if lacking.any():
        costs[lacking] = rule.costs_on_own_genes(cohort.measured(split.rows[lacking], space.genes))
    return rule, costs


def _temperature(costs: Floats, labels: Labels) -> float:
    """Between two Gaussian parts, a member's margin has a variance of twice the temperature times its mean."""
    margins = costs - costs[np.arange(len(labels)), labels, None]
    means = centres_of(margins, labels)[labels]
    return float(((margins - means) ** 2).sum() / np.maximum(2 * means.sum(), 1e-100))


class Walk(NamedTuple):
    """Where samples ended, the probability of that path, and the branch that they came closest to taking instead."""

    nodes: Labels
    probability: Floats
    other_branch: Labels


def walk(
    rules: Sequence[Rule],
    values: Floats | SparseRows,
    start: Labels,
    known: dict[int, tuple[Labels, Floats]] | None = None,
) -> Walk:
    """Send samples down from their `start` nodes. Each of the `rules` comes after its parent's.

    For the cohort's own samples, `known` gives each node's labels and costs, which then stand in for the rule's.
    """
    nodes, probability = start.copy(), np.ones(len(start))
    other_branch, closest_call = np.full(len(start), -1, np.int32), np.full(len(start), -np.inf)
    for rule in rules:
        if not len(rows := np.flatnonzero(nodes == rule.node)):
            continue
        if known is None:
            costs = rule.costs(values, rows)
            labels = costs.argmin(axis=1).astype(np.int32)
        else:
            labels, costs = known[rule.node]
        each, second = np.arange(len(rows)), second_nearest(costs, labels)
        probability[rows] *= posterior(costs, rule.temperature)[each, labels]
        with np.errstate(over="ignore"):
            log_odds = (costs[each, labels] - costs[each, second]) / max(rule.temperature, 1e-300)
        closer = log_odds >= closest_call[rows]
        closest_call[rows[closer]] = log_odds[closer]
        other_branch[rows[closer]] = rule.children[second[closer]]
        nodes[rows] = rule.children[labels]
    return Walk(nodes, probability, other_branch)
