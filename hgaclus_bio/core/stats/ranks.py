"""Wilcoxon's rank-sum test of each group against the rest, for every gene, from one ranking."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..geometry.source import row_spans
from ..runtime.arrays import Floats
from ..runtime.threads import thread_map


class RankSums(NamedTuple):
    """Groups x genes."""

    z: Floats
    """The normal score, corrected for ties; 0 for a constant gene."""
    auc: Floats
    """The chance that a member of the group is higher than another sample."""


def rank_sums(values: Any, groups: NDArray[np.integer], k: int, n_threads: int) -> RankSums:
    """`values` is samples x genes, dense or sparse, and `groups` numbers the samples from 0 to `k` - 1."""
    from scipy.stats import rankdata

    n = len(groups)
    membership = (groups == np.arange(k)[:, None]).astype(float)
    sizes = membership.sum(axis=1, keepdims=True)
    n_pairs = np.maximum(sizes * (n - sizes), 1)
    by_gene = values.T.tocsr() if sparse.issparse(values) else values.T

    def test(genes: slice) -> RankSums:
        block = by_gene[genes].toarray() if sparse.issparse(by_gene) else np.ascontiguousarray(by_gene[genes])
        centred_ranks = rankdata(block, axis=1) - (n + 1) / 2
        sums = membership @ centred_ranks.T
        # Ties lower the ranks' sum of squares, so this variance needs no further correction for them.
        variances = n_pairs * np.einsum("ij,ij->i", centred_ranks, centred_ranks) / (n * (n - 1))
        return RankSums(z=sums / np.sqrt(np.maximum(variances, 1e-300)), auc=0.5 + sums / n_pairs)

    z_blocks, auc_blocks = zip(*thread_map(test, row_spans(*by_gene.shape), n_threads), strict=True)
    return RankSums(np.hstack(z_blocks), np.hstack(auc_blocks))
