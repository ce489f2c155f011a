"""From a cohort's prepared values to its tree and groups. `tl.subtypes` and `tl.choose_k` both start here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..geometry.scores import Labels
from ..runtime.random import new_streams
from ..search.clustering import check_distinct
from .embedding import Cohort, Embedding
from .grouping import Grouping, distinct_populations, recommended, refined
from .guides import by_own_layers
from .merging import EXTRA_PARTS, merged
from .resampling import count_distinct
from .separation import LEAST_MEMBERS, measure_gap
from .split import Division, by_size, optimum, silhouette
from .tree import DISTINCT, NONE, Split, Tree, grow


@dataclass(frozen=True)
class Finder:
    """Every answer depends on the `seed` and the question alone, and not on what was asked before."""

    cohort: Cohort
    root: Embedding
    evidence: str
    """The least that the recommended grouping may rest on: "graded" or "distinct"."""
    seed: int
    merge: bool = True
    """Whether a given number of groups may come from `merging` a finer optimum."""
    _optima: dict[int, Labels] = field(default_factory=dict, init=False)
    _new_splits: dict[int, tuple[Division, float]] = field(default_factory=dict, init=False)

    def rng(self, purpose: str, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, number, *purpose.encode()])

    @cached_property
    def tree(self) -> Tree:
        return grow(self.cohort, self.root, self.rng("tree"), self._optimum)

    @cached_property
    def recommended(self) -> Grouping:
        return distinct_populations(self.tree) if self.evidence == DISTINCT else recommended(self.tree)

    def grouping(self, n_groups: int, *, with_tree: bool = True) -> Grouping:
        """The best grouping into `n_groups`: a cut of the tree, or a new first split into that many parts.

        A new split is the root of a tree of its own, which `with_tree=False` leaves ungrown, without the test of
        recurrence.
        """
        if n_groups == 1:
            return Grouping(self.tree, [])
        cut = self._cut_into(n_groups)
        if cut and self._needs_no_rival(cut):
            return cut
        division, width = self.new_split(n_groups)
        if cut and self._silhouette(cut.labels) >= width:
            return cut
        if with_tree:
            tree = grow(self.cohort, self.root, self.rng("tree", n_groups), division)
        else:
            evidence = DISTINCT if division.gap.is_distinct else NONE
            tree = Tree(self.root, [Split(0, range(1, n_groups + 1), self.root, division, evidence)])
        return Grouping(tree, tree.splits[:1])

    def new_split(self, k: int) -> tuple[Division, float]:
        """The best division of the whole cohort into `k` parts, and its silhouette width. It needs no tree."""
        if k not in self._new_splits:
            candidates = list(self._divisions_into(k))
            widths = [self._silhouette(labels) for labels in candidates]
            labels = candidates[np.argmax(widths)]
            gap = measure_gap(self.root.unscaled_scores, labels, 1.0, self.root.patients)
            if self.cohort.without_uncovered_layer(self.root, labels):
                gap = gap._replace(is_significant=False, is_distinct=False)
            division = Division(by_size(by_own_layers(self.cohort, self.root, labels)), 0, gap)
            self._new_splits[k] = division, max(widths)
        return self._new_splits[k]

    def answer(self, n_groups: int | None, most_groups: int | None) -> Grouping:
        """The grouping under the user's options."""
        if n_groups is not None:
            return self.grouping(n_groups)
        if most_groups is not None and self.recommended.n_groups > most_groups:
            return self.best_among(range(2, most_groups + 1))
        return self.recommended

    def best_among(self, counts: Sequence[int]) -> Grouping:
        """The recommended grouping if `counts` allow it; else the finest that has the evidence, or one group."""
        if self.recommended.n_groups in (1, *counts):
            return self.recommended
        groupings = (self.grouping(k) for k in sorted(counts, reverse=True))
        return next((g for g in groupings if g.evidence in (self.evidence, DISTINCT)), self.grouping(1))

    def n_distinct_beside(self, grouping: Grouping) -> int:
        """The number of separate populations. A grouping with a tree of its own may show more than the usual tree."""
        return max(distinct_populations(tree).n_groups for tree in (self.tree, grouping.tree))

    def _cut_into(self, k: int) -> Grouping | None:
        """The recommended grouping or a finer cut; for fewer groups, a cut of the distinct splits alone."""
        if k >= self.recommended.n_groups and self.recommended.splits:
            return refined(self.recommended, self.tree.splits, k)
        return refined(Grouping(self.tree, []), distinct_populations(self.tree).splits, k)

    def _needs_no_rival(self, cut: Grouping) -> bool:
        """Whether a cut is the answer, whatever its silhouette.

        A cut that is coarser than the recommended one is not, unless only distinct splits will do: the first splits
        take out what is distinct, however small. A finer one is if it is distinct, or if its groups lie behind a
        programme, which a new split and the silhouette would both follow. Of several layers, one can have a gap of its
        own, so a cut must also be the best in what they share.
        """
        if cut.n_groups < self.recommended.n_groups:
            return self.evidence == DISTINCT
        is_hidden = cut.splits[0].division.n_damped > 0
        if self.root.layer_scores:
            return is_hidden and cut.evidence == DISTINCT
        return cut.n_groups == self.recommended.n_groups or cut.evidence == DISTINCT or is_hidden

    def _divisions_into(self, k: int) -> Iterator[Labels]:
        """The optimum at `k`, and finer ones merged down to `k` if that leaves no part too small."""
        check_distinct(self.root.squared, k)
        yield self._optimum(k)
        most = min(len(self.root.squared) // LEAST_MEMBERS, count_distinct(self.root.squared))
        for finer in (k + extra for extra in EXTRA_PARTS if self.merge and k + extra <= most):
            labels = merged(self.root.smoothed, self._optimum(finer), k)
            if np.bincount(labels, minlength=k).min() >= LEAST_MEMBERS:
                yield labels

    def _optimum(self, k: int) -> Labels:
        if k not in self._optima:
            self._optima[k] = optimum(
                self.root.smoothed_squared, k, new_streams(self.rng("optimum", k), 1)[0]
            )
        return self._optima[k]

    def _silhouette(self, labels: Labels) -> float:
        return silhouette(self.root.squared, labels)
