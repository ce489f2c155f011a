"""Turn a grouping into a model, and rate every sample of the input by it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..geometry.source import side_by_side_blocks
from ..runtime.arrays import Floats
from ..runtime.threads import thread_map
from .assignment import Placement
from .classifier import fit_rule, walk
from .envelope import Envelope
from .finder import Finder
from .grouping import Grouping, distinct_populations
from .layers import Joined
from .members import Input
from .model import Layer, Measured, SubtypeModel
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
    stability, others = (
        tree_stability(finder, grouping, n_resamples),
        np.setdiff1d(np.arange(len(inputs[0].patients)), members.rows),
    )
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
    placements = [model.placement(cohort.values, path, stability.agreement, np.zeros(tree.n_samples, bool))]
    scores, leaves = [tree.root.scores], [tree.leaves(tree.splits)]
    for span, blocks in side_by_side_blocks([data.source.subset(others) for data in inputs]):
        designs = (data.design and data.design.take(others[span]) for data in inputs)
        prepared = model.prepare(list(map(Measured, blocks, designs)))
        placements.append(model.predict(prepared))
        values = prepared.values
        leaves.append(walk(rules, values, np.zeros(len(values), np.int32)).nodes)
        scores.append(
            tree.root.project(np.where(np.isnan(values), model.typical, values)[:, tree.root.space.genes])
        )

    order = np.argsort(np.r_[members.rows, others])
    placement = Placement.joined(placements).take(order)
    labelled = placement.labels >= 0
    placement.outlier[members.set_aside] = True
    placement.confidence[members.set_aside] *= 0
    in_node = tree.memberships(np.where(labelled, np.concatenate(leaves)[order], -1))
    all_scores = np.where(labelled[:, None], np.concatenate(scores)[order], np.nan)
    return Fit(model, placement, all_scores, in_node, stability.jaccard)
