"""Split the cohort, and then look inside each part with its genes chosen anew."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.components import squared_distances
from ..geometry.scores import Labels, centres_of, joining_factor
from ..runtime.arrays import Floats
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from .embedding import Cohort, Embedding
from .guides import by_own_layers, has_own_values
from .recurrence import LEAST_SUPPORT, is_enough, recurrence
from .separation import FLAT_SEPARATION, LEAST_MEMBERS, patient_groups
from .spaces import Rows
from .split import Division, Optima, best_division, by_size, inherited_division
from .technical import is_technical

DISTINCT, GRADED, NONE = "distinct", "graded", "none"
GRADES = (NONE, GRADED, DISTINCT)
"""Weakest first."""
FAINT_RECURRENCE = 0.3
"""Below this, a node has too little signal to divide itself well, and prefers the division that its parent saw."""
USUAL_LEAVES = 16
"""A continuum can be cut without end, so past this many leaves only distinct splits are made."""


class Split(NamedTuple):
    """The `division` of a `node` into its `children`. Nodes are numbered as they arise, from 0 for the root."""

    node: int
    children: range
    embedding: Embedding
    division: Division
    evidence: str
    recurrence: float = np.nan
    """Not measured for a distinct or an inherited split, which needs no other evidence."""
    is_technical: bool = False
    """Whether depth alone would produce it. Its evidence is then none."""

    @property
    def rows(self) -> Rows:
        return self.embedding.rows

    @property
    def has_own_values(self) -> NDArray[np.bool_]:
        return has_own_values(self.embedding, self.division.labels)

    @property
    def parts(self) -> list[Rows]:
        return [self.rows[self.division.labels == part] for part in range(len(self.children))]


@dataclass(frozen=True)
class Tree:
    """The whole cohort's embedding, and the `splits` from coarse to fine, each after its parent's."""

    root: Embedding
    splits: list[Split]

    @property
    def n_samples(self) -> int:
        return len(self.root.rows)

    @cached_property
    def nodes(self) -> list[Rows]:
        """The samples of each node."""
        return [self.root.rows, *(part for split in self.splits for part in split.parts)]

    @cached_property
    def medoids(self) -> Rows:
        """The most central sample of each node, among those that lack the fewest layers."""
        scores, medoids = self.root.scores, []
        for rows in self.nodes:
            squared = ((scores[rows] - scores[rows].mean(axis=0)) ** 2).sum(axis=1)
            medoids.append(rows[np.lexsort((squared, self.root.n_lacking[rows]))[0]])
        return np.array(medoids)

    def leaves(self, splits: Iterable[Split]) -> Labels:
        """The node that each sample ends in, when only these splits are made."""
        nodes = np.zeros(self.n_samples, np.int32)
        for split in sorted(splits, key=lambda split: split.node):
            nodes[split.rows] = split.children.start + split.division.labels
        return nodes

    def memberships(self, leaves: Labels | None = None) -> NDArray[np.bool_]:
        """Samples x nodes: the `leaves` that samples end in, by default the tree's own, and every node above them."""
        leaves = self.leaves(self.splits) if leaves is None else leaves
        in_node = leaves[:, None] == np.arange(len(self.nodes))
        for split in reversed(self.splits):
            in_node[:, split.node] = in_node[:, split.children].any(axis=1)
        return in_node


class _Candidate(NamedTuple):
    """A leaf's own best division, and the one that its parent saw in it, if any."""

    embedding: Embedding
    division: Division
    inherited: Division | None = None
    is_forced: bool = False
    """Whether the user set the number of parts."""


def grow(cohort: Cohort, root: Embedding, rng: np.random.Generator, first: Division | Optima) -> Tree:
    """Always make the split that removes most of the cohort's sum of squares.

    `first` dictates the root's split, or gives the root's optima to choose it from.
    """
    first_split = (
        _Candidate(root, first, is_forced=True)
        if isinstance(first, Division)
        else _divided(cohort, root, rng, first)
    )
    waiting = {0: first_split} if first_split else {}
    splits: list[Split] = []
    n_nodes, smooth = 1, root.smoothed

    def gain(node: int) -> float:
        embedding, division = waiting[node][:2]
        return _between_squares(smooth[embedding.rows], division.labels) / (division.n_parts - 1)

    with Progress("Splitting", unit="split") as progress:
        while waiting:
            candidate = waiting.pop(node := max(waiting, key=gain))
            if n_nodes - len(splits) >= USUAL_LEAVES and not candidate.division.gap.is_distinct:
                continue
            splits.append(split := _graded(cohort, candidate, node, n_nodes, rng))
            n_nodes = split.children.stop
            # The parts of a division that does not recur are arbitrary, so there is nothing to find inside them.
            if split.evidence != NONE:
                waiting |= _candidates_below(cohort, split, rng)
            progress.advance()
    return Tree(root, splits)


def _divided(
    cohort: Cohort, embedding: Embedding, rng: np.random.Generator, optima: Optima | None = None
) -> _Candidate | None:
    """A node's best division, which does not rest on the stand-ins for a missing layer.

    If the patients who lack a layer are a population of their own, nobody can stand in for them, so that comes first.
    """
    if narrower := cohort.without_sparsest_layer(embedding):
        found = _divided(narrower, narrower.embed(embedding.rows), rng)
        if (
            found
            and found.division.gap.is_distinct
            and cohort.without_uncovered_layer(embedding, found.division.labels)
        ):
            return found
    division = best_division(
        embedding, len(embedding.rows) / len(cohort.values), rng, cohort.n_threads, optima
    )
    if not division:
        return None
    if narrower := cohort.without_uncovered_layer(embedding, division.labels):
        return _divided(narrower, narrower.embed(embedding.rows), rng)
    return _Candidate(
        embedding, division._replace(labels=by_size(by_own_layers(cohort, embedding, division.labels)))
    )


def _candidates_below(cohort: Cohort, split: Split, rng: np.random.Generator) -> dict[int, _Candidate]:
    """The candidate of each child that can be divided. Each has its own generator, so threads change nothing."""
    parts, generators = split.parts, rng.spawn(len(split.children))

    def candidate(part: int) -> _Candidate | None:
        if len(parts[part]) < 2 * LEAST_MEMBERS:
            return None
        if not (own := _divided(cohort, cohort.embed(parts[part]), generators[part])):
            return None
        inherited = inherited_division(split.division, part, own.embedding)
        if inherited and not cohort.without_uncovered_layer(own.embedding, inherited.labels):
            return own._replace(inherited=inherited)
        return own

    found = thread_map(candidate, range(len(parts)), cohort.n_threads)
    return {child: own for child, own in zip(split.children, found, strict=True) if own}


def _graded(
    cohort: Cohort, candidate: _Candidate, node: int, first_child: int, rng: np.random.Generator
) -> Split:
    """Give a candidate its evidence. Parts that stand out more than those of a flat continuum are at least graded."""
    embedding, division = candidate.embedding, candidate.division
    agreement = np.nan if division.gap.is_distinct else _recurrence(cohort, candidate, rng)
    is_inherited = bool(
        candidate.inherited and agreement < FAINT_RECURRENCE and not division.gap.is_significant
    )
    if candidate.inherited and is_inherited:
        division, agreement = candidate.inherited, np.nan
    # The p-value alone is not enough, since it takes all samples to be equally noisy.
    is_lumpy = division.gap.is_significant and division.gap.separation >= FLAT_SEPARATION

    if technical := is_technical(cohort, embedding.rows, division.labels):
        evidence = NONE
    elif division.gap.is_distinct:
        evidence = DISTINCT
    else:
        evidence = GRADED if is_enough(agreement, cohort) or is_lumpy or is_inherited else NONE
    children = range(first_child, first_child + division.n_parts)
    return Split(node, children, embedding, division, evidence, agreement, technical)


def _recurrence(cohort: Cohort, candidate: _Candidate, rng: np.random.Generator) -> float:
    """On one sample for each patient and part, so that no sample is placed by its own replicate."""
    embedding, labels, k = candidate.embedding, candidate.division.labels, candidate.division.n_parts
    independent, _ = patient_groups(labels, embedding.patients)
    agreement = recurrence(cohort, embedding.rows[independent], embedding.space, k, rng)
    if not is_enough(agreement, cohort):
        # A layer with a few extreme patients, as mutations have, can hide what recurs in another.
        for layer, has in cohort.layers_showing(embedding, labels):
            rows = embedding.rows[independent[has[independent]]]
            if (own := recurrence(layer, rows, layer.gene_space(rows), k, rng)) >= LEAST_SUPPORT:
                agreement = max(agreement, own)
    if not candidate.is_forced or k == 2:
        return agreement
    # A few real groups make any finer division recur as a whole, so its two closest parts must recur too.
    closest = independent[_closest_parts(embedding.scores, labels)[independent]]
    return min(agreement, recurrence(cohort, embedding.rows[closest], embedding.space, 2, rng))


def _closest_parts(points: Floats, labels: Labels) -> NDArray[np.bool_]:
    """The samples of the two parts that it would cost the least sum of squares to join."""
    sizes = np.bincount(labels)
    costs = squared_distances(centres_of(points, labels)) * joining_factor(sizes, sizes[:, None])
    np.fill_diagonal(costs, np.inf)
    return np.isin(labels, np.unravel_index(costs.argmin(), costs.shape))


def _between_squares(points: Floats, labels: Labels) -> float:
    return float(np.bincount(labels) @ ((centres_of(points, labels) - points.mean(axis=0)) ** 2).sum(axis=1))
