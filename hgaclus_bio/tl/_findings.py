"""What `tl.subtypes` and `tl.choose_k` both record: the tree, and the table over k."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._anndata import layout
from ..core.prepare.quality import MEASURES, explained_shares
from ..core.runtime.arrays import Floats
from ..core.subtypes.criteria import Criteria
from ..core.subtypes.grouping import Grouping
from ..core.subtypes.tree import DISTINCT, GRADED, NONE, Split, Tree


def check_evidence(evidence: str) -> None:
    if evidence not in (GRADED, DISTINCT):
        raise ValueError(f"evidence must be 'graded' or 'distinct', not {evidence!r}.")


def tree_table(
    grouping: Grouping,
    names: NDArray[Any],
    group_names: Sequence[str],
    sizes: NDArray[np.integer],
    stability: Floats,
) -> pd.DataFrame:
    """A row for each node, with the evidence of the split that made it. `names` are those of the tree's samples."""
    tree = grouping.tree
    shown = _split_of_each_node(tree)
    groups = dict(zip(grouping.nodes, group_names, strict=True))
    return pd.DataFrame(
        {
            "parent": [-1, *(split.node for split in shown[1:])],
            "size": sizes,
            "evidence": [split.evidence for split in shown] or NONE,
            "stability": stability,
            "medoid": names[tree.medoids],
            "group": [groups.get(node, "") for node in range(len(sizes))],
            "separation": [split.division.gap.separation for split in shown] or np.nan,
            "p_value": [split.division.gap.p_value for split in shown] or np.nan,
            "recurrence": [split.recurrence for split in shown] or np.nan,
        }
    )


def quality_table(grouping: Grouping, qualities: list[Floats]) -> pd.DataFrame:
    """Further columns of the tree's table: how each split follows the measures of quality, in any layer."""
    shown = _split_of_each_node(grouping.tree)
    shares = [
        np.fmax.reduce(
            [explained_shares(quality[split.rows], split.division.labels) for quality in qualities]
        )
        for split in shown
    ]
    table = pd.DataFrame(shares or [np.full(len(MEASURES), np.nan)], columns=list(MEASURES))
    return table.assign(technical=[split.is_technical for split in shown] or False)


def _split_of_each_node(tree: Tree) -> list[Split]:
    """No split made the root, so its row shows the first one."""
    made_by = [split for split in tree.splits for _ in split.children]
    return made_by[:1] + made_by


def tables_over_k(criteria: Criteria) -> dict[str, pd.DataFrame]:
    return {
        "table": pd.DataFrame(criteria.table),
        "clusters": layout.cluster_table(criteria.partitions, criteria.resampled),
    }
