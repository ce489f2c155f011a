"""Wilcoxon's rank-sum test of each group against the rest, for every gene, from one ranking."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import rankdata

from ..geometry.source import row_spans
from ..runtime.arrays import Floats
from ..runtime.threads import thread_map


class RankSums(NamedTuple):
    """Groups x genes."""

    z: Floats
    """The normal score, corrected for ties; 0 for a constant gene."""
    auc: Floats


def rank_sums(values: Any, groups: NDArray[np.integer], k: int, n_threads: int) -> RankSums:
    """`values` is samples x genes, dense or sparse."""
    n, members = len(groups), (groups == np.arange(k)[:, None]).astype(float)
    by_gene = values.T.tocsr() if sparse.issparse(values) else values.T
    pairs = np.maximum(members.sum(axis=1) * (n - members.sum(axis=1)), 1)[:, None]

    def test(genes: slice) -> tuple[Floats, Floats]:
        block = by_gene[genes].toarray() if sparse.issparse(by_gene) else np.ascontiguousarray(by_gene[genes])
        ranks = rankdata(block, axis=1) - (n + 1) / 2
        # Ties lower the variance of the ranks themselves, which is all that the correction is.
        sums, variances = members @ ranks.T, pairs * np.einsum("ij,ij->i", ranks, ranks) / (n * (n - 1))
        return sums / np.sqrt(np.maximum(variances, 1e-300)), 0.5 + sums / pairs

    return RankSums(
        *map(np.hstack, zip(*thread_map(test, row_spans(*by_gene.shape), n_threads), strict=True))
    )
