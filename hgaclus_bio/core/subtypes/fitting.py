"""Fit the subtype model to a matrix: prepare, set outliers aside, find the groups, and rate every sample."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.source import Source
from ..prepare.genes import MOST_GENES
from ..prepare.preparation import Choices, PreparedCohort, prepare
from ..runtime.arrays import Floats
from ..runtime.memory import require_memory
from ..runtime.naming import some
from .assignment import Placement, require_most_genes, require_variation
from .classifier import Envelope, fit_rule, walk
from .embedding import Cohort, Embedding, Rows
from .finder import Finder
from .grouping import Grouping
from .model import SubtypeModel
from .outliers import isolated_samples
from .resampling import pool_rows
from .stability import tree_stability


class Members(NamedTuple):
    """The samples that shape the subtypes. `rows` and `outliers` index the input; any others were not drawn."""

    rows: Rows
    outliers: Rows
    prepared: PreparedCohort
    cohort: Cohort
    root: Embedding


def prepare_members(
    source: Source,
    names: NDArray[Any],
    allowed: NDArray[np.bool_],
    choices: Choices,
    *,
    are_genes: bool,
    outliers: bool,
    rng: np.random.Generator,
    n_threads: int,
) -> Members:
    """Prepare the samples, or a random draw of many. If some are outliers, prepare again without them."""
    drawn = pool_rows(source.shape[0], rng)
    values = _load(source.subset(drawn))
    if (blank := np.isnan(values).all(axis=1)).any():
        raise ValueError(f"Samples {some(names[drawn[blank]])} have no values. Drop them.")

    def members(kept: NDArray[np.bool_]) -> Members:
        stored, rows = values if kept.all() else values[kept], drawn[kept]
        prepared = prepare(stored, allowed, choices, n_threads)
        n_genes = choices.n_genes or MOST_GENES
        cohort = Cohort(
            prepared.values, prepared.usable, prepared.metric, n_genes, choices.weighted, are_genes, n_threads
        )
        root = cohort.embed(np.arange(len(rows)))
        require_most_genes(stored[:, root.space.genes], root.space.weights, names[rows])
        require_variation(cohort.coordinates(root.rows, root.space)[1] == 0, cohort.metric, names[rows])
        return Members(rows, drawn[~kept], prepared, cohort, root)

    everyone = members(np.ones(len(drawn), bool))
    if not outliers or not (alone := isolated_samples(everyone.cohort, everyone.root)).any():
        return everyone
    del everyone
    return members(~alone)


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
    source: Source,
    names: NDArray[Any],
    members: Members,
    finder: Finder,
    grouping: Grouping,
    n_resamples: int,
) -> Fit:
    """Learn a rule for each split, rate the members as if each were new, and predict the other samples."""
    cohort, tree = members.cohort, grouping.tree
    made = {split.node for split in grouping.splits}
    stability, rules, known = tree_stability(finder, grouping, n_resamples), [], {}
    for split in tree.splits:
        rule, costs = fit_rule(cohort, split)
        rules.append(rule)
        known[split.node] = split.division.labels, costs
    model = SubtypeModel(
        members.prepared.preparation,
        [rule for rule in rules if rule.node in made],
        grouping.nodes,
        np.bincount(grouping.labels, stability.agreement) / np.bincount(grouping.labels),
        Envelope.fit(cohort, tree.root, grouping.labels),
    )

    path = walk(model.rules, cohort.values, np.zeros(tree.n_samples, np.int32), known)
    placements = [model.placement(cohort.values, path, stability.agreement, np.zeros(tree.n_samples, bool))]
    scores, leaves = [tree.root.scores], [tree.leaves(tree.splits)]
    others = np.setdiff1d(np.arange(source.shape[0]), members.rows)
    for span, stored in source.subset(others).dense_blocks():
        placements.append(model.predict(stored, names[others[span]]))
        values = model.preparation.transform(stored)
        leaves.append(walk(rules, values, np.zeros(len(values), np.int32)).nodes)
        scores.append(
            tree.root.project(np.where(np.isnan(values), model.typical, values)[:, tree.root.space.genes])
        )

    order = np.argsort(np.r_[members.rows, others])
    placement = Placement.joined(placements).take(order)
    placement.outlier[members.outliers] = True
    placement.confidence[members.outliers] = 0 if model.n_groups > 1 else np.nan
    in_node = tree.memberships(np.concatenate(leaves)[order])
    return Fit(model, placement, np.concatenate(scores)[order], in_node, stability.jaccard)


def _load(source: Source) -> Floats:
    n, d = source.shape
    require_memory(12 * n * d, f"Preparing {n:,} x {d:,} values", "Drop genes that are never expressed.")
    values = np.empty((n, d), np.float32)
    for span, block in source.dense_blocks():
        values[span] = block
    return values
