"""Cut the tree into groups: the recommended ones, the distinct ones, or a given number."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ..geometry.scores import Labels, centres_of
from .split import by_size, silhouette
from .tree import DISTINCT, GRADES, NONE, Split, Tree

MINOR_SPLIT = 0.5
"""A split is minor if its parts are less than this share as far apart as those of the first split."""
SHARED_SPREAD = 0.5
"""Other populations share a programme if they spread along it this much, relative to the one that it would cut."""


@dataclass(frozen=True)
class Grouping:
    """A cut of a tree: the `splits` that are made. With none, the cohort is one group."""

    tree: Tree
    splits: list[Split]

    @cached_property
    def labels(self) -> Labels:
        """Each sample's group, largest first."""
        return by_size(self.tree.leaves(self.splits))

    @cached_property
    def nodes(self) -> Labels:
        """The node of each group."""
        return self.tree.leaves(self.splits)[np.unique(self.labels, return_index=True)[1]]

    @property
    def n_groups(self) -> int:
        return 1 + sum(len(split.children) - 1 for split in self.splits)

    @property
    def evidence(self) -> str:
        """That of the weakest split."""
        return min((split.evidence for split in self.splits), key=GRADES.index, default=NONE)


def distinct_populations(tree: Tree) -> Grouping:
    """Every split that is distinct, as are all above it."""
    return Grouping(
        tree, _from_root(tree.splits, {split.node for split in tree.splits if split.evidence == DISTINCT})
    )


def main_groups(tree: Tree) -> Grouping:
    """Every split that is significant and not minor, as are all above it."""
    return Grouping(tree, _from_root(tree.splits, _major(tree) if tree.splits else set()))


def recommended(tree: Tree) -> Grouping:
    """The main structure, and then as many further splits, coarse to fine, as give the best silhouette.

    The main structure is the first split, and below it every significant one that is not minor.
    """
    if not tree.splits or tree.splits[0].evidence == NONE:
        return Grouping(tree, [])
    distinct, major = _nodes(distinct_populations(tree).splits), _major(tree)
    populations = Grouping(tree, _from_root(tree.splits, distinct & major)).labels

    graded = [split for split in tree.splits if split.evidence != NONE and split.node not in distinct]
    specific = _nodes([split for split in graded if not _cuts_shared_programme(tree, split, populations)])
    allowed = _from_root(tree.splits, distinct | specific)
    main = _from_root(allowed, {0} | major)

    further = [split for split in allowed if split.node not in _nodes(main)]
    cuts = [Grouping(tree, main + further[:count]) for count in range(len(further) + 1)]
    return max(cuts, key=lambda cut: silhouette(tree.root.smoothed_squared, cut.labels))


def refined(grouping: Grouping, splits: list[Split], n_groups: int) -> Grouping | None:
    """Add `splits`, coarse to fine, until there are `n_groups`. None if they make no such cut."""
    for split in splits:
        fits = grouping.n_groups + len(split.children) - 1 <= n_groups
        if fits and split.node in grouping.nodes:
            grouping = Grouping(grouping.tree, [*grouping.splits, split])
    return grouping if grouping.n_groups == n_groups else None


def _nodes(splits: list[Split]) -> set[int]:
    return {split.node for split in splits}


def _from_root(splits: list[Split], nodes: set[int]) -> list[Split]:
    """The splits of `nodes` that can be reached from the root through others of them."""
    reached, chosen = {0}, []
    for split in splits:
        if split.node in reached & nodes:
            reached.update(split.children)
            chosen.append(split)
    return chosen


def _major(tree: Tree) -> set[int]:
    """The nodes whose splits are significant and not minor.

    The centres of two sets of groups can lie close, so a distinct split also counts if it leads to such a one.
    """
    least_distance = MINOR_SPLIT * _distance_between_parts(tree, tree.splits[0])
    major: dict[int, str] = {}
    for split in reversed(tree.splits):
        leads_to_major = split.evidence == DISTINCT and DISTINCT in map(major.get, split.children)
        is_wide = split.division.gap.is_significant and _distance_between_parts(tree, split) >= least_distance
        if split.evidence != NONE and (is_wide or leads_to_major):
            major[split.node] = split.evidence
    return set(major)


def _distance_between_parts(tree: Tree, split: Split) -> float:
    """The root mean square distance between the parts' centres, less what their sampling error adds to it."""
    parts = [tree.root.scores[rows] for rows in split.parts]
    errors = [part.var(axis=0).sum() / max(len(part) - 1, 1) for part in parts]
    squares = [((a.mean(axis=0) - b.mean(axis=0)) ** 2).sum() for a, b in combinations(parts, 2)]
    return float(np.sqrt(max(np.mean(squares) - 2 * np.mean(errors), 0)))


def _cuts_shared_programme(tree: Tree, split: Split, populations: Labels) -> bool:
    """Whether the other distinct populations vary along the split's axis too.

    Then it follows something that runs through the whole cohort, such as purity or proliferation, and says nothing
    about the subtypes of this population.
    """
    scores, own = tree.root.scores, populations == populations[split.rows[0]]
    if own.all():
        return False
    residuals = scores - centres_of(scores, populations)[populations]
    members, labels = residuals[split.rows], split.division.labels
    centres = centres_of(members - members.mean(axis=0), labels)
    positions = np.linalg.svd(centres, full_matrices=False).U[labels, 0] / np.bincount(labels)[labels]
    axis = positions @ members
    along = residuals @ axis
    # Each member pulled the axis toward itself, which would overstate the spread of a small population.
    along[split.rows] -= positions * (members**2).sum(axis=1)
    squares = along**2
    own_variance = squares[own].sum() / (own.sum() - 1)
    other_variance = squares[~own].sum() / ((~own).sum() - populations.max())
    return bool(other_variance >= SHARED_SPREAD**2 * own_variance)
