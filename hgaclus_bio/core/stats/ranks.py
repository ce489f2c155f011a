"""Wilcoxon's rank-sum test of each group against the rest, for every gene.

Sorting is nearly all of the work, and a report tests a dozen groupings of the same samples or of some of them. So each
gene is sorted once, and the ranks within any subset are counted off along that order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..geometry.source import row_spans
from ..runtime.arrays import Floats
from ..runtime.jit import kernel
from ..runtime.threads import thread_map

MOST_KEPT_VALUES = 2**27
"""The order takes five bytes a value. That of a larger matrix is not kept, and is found again for each grouping."""


class RankSums(NamedTuple):
    """Groups x genes."""

    z: Floats
    """The normal score, corrected for ties; 0 for a constant gene."""
    auc: Floats
    """The chance that a member of the group is higher than another sample."""


class _Sorted(NamedTuple):
    """Genes x samples: the samples in ascending `order`, and whether each `is_tied` with the one before."""

    order: NDArray[np.int32]
    is_tied: NDArray[np.bool_]


class RankSumTest:
    """`values` is samples x genes, dense or sparse, and has no NaN."""

    def __init__(self, values: Any, n_threads: int) -> None:
        self._by_gene = values.T.tocsr() if sparse.issparse(values) else values.T
        self._n_threads = n_threads
        self._kept: dict[int, _Sorted] = {}

    def of(self, groups: NDArray[np.integer], k: int) -> RankSums:
        """`groups` numbers the samples from 0 to `k` - 1, and has -1 for those that take no part."""
        codes = groups.astype(np.int32)
        sizes = np.bincount(codes[codes >= 0], minlength=k)[:, None].astype(float)
        n, n_genes = int(sizes.sum()), self._by_gene.shape[0]
        sums, squares = np.zeros((n_genes, k)), np.zeros(n_genes)

        def add_up(genes: slice) -> None:
            _add_centred_ranks(*self._sorted(genes), codes, n, sums[genes], squares[genes])

        thread_map(add_up, row_spans(*self._by_gene.shape), self._n_threads)
        n_pairs = np.maximum(sizes * (n - sizes), 1)
        # Ties lower the ranks' sum of squares, so this variance needs no further correction for them.
        variances = n_pairs * squares / (n * (n - 1))
        return RankSums(z=sums.T / np.sqrt(np.maximum(variances, 1e-300)), auc=0.5 + sums.T / n_pairs)

    def _sorted(self, genes: slice) -> _Sorted:
        if genes.start in self._kept:
            return self._kept[genes.start]
        block = self._by_gene[genes]
        block = block.toarray() if sparse.issparse(block) else np.ascontiguousarray(block)
        order = block.argsort(axis=1)
        ascending, is_tied = np.take_along_axis(block, order, axis=1), np.zeros(block.shape, bool)
        is_tied[:, 1:] = ascending[:, 1:] == ascending[:, :-1]
        found = _Sorted(order.astype(np.int32), is_tied)
        if np.prod(self._by_gene.shape) <= MOST_KEPT_VALUES:
            self._kept[genes.start] = found
        return found


@kernel
def _add_centred_ranks(
    order: NDArray[np.int32],
    is_tied: NDArray[np.bool_],
    groups: NDArray[np.int32],
    n_labelled: int,
    sums: Floats,
    squares: Floats,
) -> None:
    """For each gene, the `sums` of the groups' ranks and the sum of all `squares`, with the mean rank subtracted."""
    n_genes, n_samples = order.shape
    for gene in range(n_genes):
        start = n_below = 0
        while start < n_samples:
            end = start + 1
            while end < n_samples and is_tied[gene, end]:
                end += 1
            n_tied = 0
            for place in range(start, end):
                n_tied += groups[order[gene, place]] >= 0
            centred_rank = n_below + (n_tied - n_labelled) / 2
            for place in range(start, end):
                group = groups[order[gene, place]]
                if group >= 0:
                    sums[gene, group] += centred_rank
            squares[gene] += n_tied * centred_rank**2
            start, n_below = end, n_below + n_tied
