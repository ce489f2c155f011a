"""From a cohort's prepared values to its tree and groups. `tl.subtypes` and `tl.choose_k` both start here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.components import squared_distances
from ..search.clustering import check_distinct
from .embedding import Cohort, Embedding
from .grouping import Grouping, distinct_populations, recommended, refined
from .split import Division, division_into
from .tree import DISTINCT, NONE, Split, Tree, grow


@dataclass(frozen=True)
class Finder:
    """Every answer depends on the `seed` and the question alone, and not on what was asked before."""

    cohort: Cohort
    root: Embedding
    evidence: str
    """The least that the recommended grouping may rest on: "graded" or "distinct"."""
    seed: int

    def rng(self, purpose: str, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, number, *purpose.encode()])

    @cached_property
    def tree(self) -> Tree:
        return grow(self.cohort, self.root, self.rng("tree"))

    @cached_property
    def recommended(self) -> Grouping:
        return distinct_populations(self.tree) if self.evidence == DISTINCT else recommended(self.tree)

    def grouping(self, n_groups: int, *, with_tree: bool = True) -> Grouping:
        """The recommended grouping or a finer cut of its tree, if one has `n_groups`; else a split into that many.

        A coarser cut would not do: the first splits take out what is distinct, however small. The new split is the
        root of a tree of its own, which `with_tree=False` leaves ungrown, without the test of recurrence.
        """
        if n_groups == 1:
            return Grouping(self.tree, [])
        if self.recommended.splits and (cut := refined(self.recommended, n_groups)):
            return cut
        division = self._division_into(n_groups)
        if with_tree:
            tree = grow(self.cohort, self.root, self.rng("tree", n_groups), division)
        else:
            evidence = DISTINCT if division.gap.is_distinct else NONE
            tree = Tree(self.root, [Split(0, range(1, n_groups + 1), self.root, division, evidence)])
        return Grouping(tree, tree.splits[:1])

    def best_among(self, counts: Sequence[int]) -> Grouping:
        """The recommended grouping if `counts` allow it; else the finest that has the evidence, or one group."""
        if self.recommended.n_groups in (1, *counts):
            return self.recommended
        groupings = (self.grouping(k) for k in sorted(counts, reverse=True))
        return next((g for g in groupings if g.evidence in (self.evidence, DISTINCT)), self.grouping(1))

    def n_distinct_beside(self, grouping: Grouping) -> int:
        """The number of separate populations. A grouping with a tree of its own may show more than the usual tree."""
        return max(distinct_populations(tree).n_groups for tree in (self.tree, grouping.tree))

    def _division_into(self, k: int) -> Division:
        check_distinct(squared_distances(self.root.scores), k)
        return division_into(k, self.root, self.rng("division", k))
