"""Turn a grouping into a model, and rate every sample of the input by it."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.scores import Labels
from ..geometry.source import Pass, Source, side_by_side_blocks
from ..prepare.adjustment import Design
from ..runtime.arrays import Floats
from ..runtime.threads import thread_map
from .assignment import Placement
from .classifier import Rule, fit_rule, walk
from .embedding import Embedding
from .envelope import Envelope
from .finder import Finder
from .grouping import Grouping, distinct_populations
from .layers import Joined
from .members import Input
from .model import Layer, Measured, Prepared, SubtypeModel
from .spaces import Rows
from .stability import tree_stability


@dataclass(frozen=True)
class Fit:
    """The model, and what it says of every sample of the input."""

    model: SubtypeModel
    placement: Placement
    scores: Floats
    """Samples x the cohort's principal components."""
    in_node: NDArray[np.bool_]
    """Samples x the tree's nodes."""
    stability: Floats
    """Of each node."""


def fit_model(
    inputs: list[Input],
    members: Joined,
    finder: Finder,
    grouping: Grouping,
    n_resamples: int,
) -> Fit:
    """Learn a rule for each split, rate the members as if each were new, and predict the other samples."""
    cohort, tree = members.cohort, grouping.tree
    made = {split.node for split in grouping.splits}
    stability = tree_stability(finder, grouping, n_resamples)
    others = np.setdiff1d(np.arange(len(inputs[0].patients)), members.rows)
    # The splits that the grouping does not make need rules only to put other samples in their nodes.
    splits = [split for split in tree.splits if split.node in made or len(others)]
    populations = distinct_populations(tree).labels
    fitted = thread_map(lambda split: fit_rule(cohort, split, populations), splits, cohort.n_threads)
    rules = [rule for rule, _ in fitted]
    known = {
        split.node: (split.division.labels, costs) for split, (_, costs) in zip(splits, fitted, strict=True)
    }
    layers = [
        Layer(own.prepared.preparation, Envelope.fit(own.space, part.values, grouping.labels))
        for own, part in zip(members.layers, cohort.parts, strict=True)
    ]
    model = SubtypeModel(
        layers,
        [rule for rule in rules if rule.node in made],
        grouping.nodes,
        np.bincount(grouping.labels, stability.agreement) / np.bincount(grouping.labels),
    )

    path = walk(model.rules, cohort.values, np.zeros(tree.n_samples, np.int32), known)
    own = model.placement(cohort.values, path, stability.agreement, np.zeros(tree.n_samples, bool))
    finer = [rule for rule in rules if rule.node not in made]
    parts = [_Placed(own, tree.leaves(tree.splits), tree.root.scores)]
    parts += _place_others(inputs, others, _Placer(model, finer, tree.root), cohort.n_threads)
    placements, leaves, scores = zip(*parts, strict=True)

    order = np.argsort(np.r_[members.rows, others])
    placement = Placement.joined(placements).take(order)
    labelled = placement.labels >= 0
    placement.outlier[members.set_aside] = True
    placement.confidence[members.set_aside] *= 0
    in_node = tree.memberships(np.where(labelled, np.concatenate(leaves)[order], -1))
    all_scores = np.where(labelled[:, None], np.concatenate(scores)[order], np.nan)
    return Fit(model, placement, all_scores, in_node, stability.jaccard)


class _Placed(NamedTuple):
    placement: Placement
    leaves: Labels
    scores: Floats


class _Placer(NamedTuple):
    """Places samples that did not shape the tree: in the groups, in the `finer` nodes, and on the components."""

    model: SubtypeModel
    finer: list[Rule]
    root: Embedding

    def place(self, prepared: Prepared) -> _Placed:
        placement, values = self.model.predict(prepared), prepared.values
        leaves = walk(self.finer, values, self.model.groups[placement.labels].astype(np.int32)).nodes
        return _Placed(placement, leaves, self.root.project(values, self.model.typical))

    def place_part(self, design: Design | None, part: Source, rows: Rows) -> list[_Placed]:
        blocks = self.model.prepare_stored(part.fetch(), design and design.take(rows))
        return list(map(self.place, blocks))


def _place_others(inputs: list[Input], rows: Rows, placer: _Placer, n_threads: int) -> list[_Placed]:
    """One matrix is read where it lies, which may be on Dask's workers."""
    if len(rows) and len(inputs) == 1 and isinstance(source := inputs[0].source, Source):
        place = partial(placer.place_part, inputs[0].design)
        parts = source.subset(rows).map_parts(place, n_threads, Pass(per_row=rows))
        return [placed for part in parts for placed in part]
    found = []
    for span, blocks in side_by_side_blocks([data.source.subset(rows) for data in inputs]):
        designs = (data.design and data.design.take(rows[span]) for data in inputs)
        found.append(placer.place(placer.model.prepare(list(map(Measured, blocks, designs, strict=True)))))
    return found
