"""Gene sets, and the IDs of a cohort in their spelling."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import io
from .._gene_ids import as_text, comparable, id_columns
from ._columns import MAX_COLUMNS_SHOWN

GeneSets = Mapping[str, Iterable[str]] | str | os.PathLike[str]

MIN_OVERLAP = 0.1
"""The share of the sets' genes or of the measured ones, whichever are fewer, that both must have. Below it, the IDs
are of different kinds."""
_NAME_SEPARATOR = re.compile(r"\s*[/|]+\s*")


class NoOverlapError(ValueError):
    """The gene sets hold too few of the measured genes."""


class GeneSetIds:
    """`members` has a row for each of the sets' `names`, and a column for each of their `genes`.

    Genes are in upper case, and symbols where those are known.
    """

    def __init__(self, gene_sets: GeneSets) -> None:
        given = gene_sets if isinstance(gene_sets, Mapping) else io.read_gmt(gene_sets)
        if strings := [name for name, genes in given.items() if isinstance(genes, str)]:
            raise ValueError(
                f"gene_sets must map each name to a list of genes, but {strings[0]!r} maps to one string."
            )
        sets = [
            genes if isinstance(genes, np.ndarray) else np.fromiter(genes, object) for genes in given.values()
        ]
        # Each distinct ID is translated once. Several IDs may turn out to be one gene.
        all_entries = np.concatenate([np.empty(0, object), *sets])
        id_of_entry, distinct_ids = pd.factorize(all_entries, use_na_sentinel=False)
        ids = [_upper(value) for value in distinct_ids]
        symbols = comparable(ids)
        gene_of_id, genes = pd.factorize(symbols)
        set_of_entry = np.repeat(np.arange(len(sets)), [len(entries) for entries in sets])

        self.names = pd.Index([str(name) for name in given], object)
        self.genes = pd.Index(genes, object)
        self.members = sparse.csr_array(
            (np.ones(len(all_entries), bool), (set_of_entry, gene_of_id[id_of_entry])),
            (len(sets), len(genes)),
        )
        self._gene_by_id = {text: symbol for text, symbol in zip(ids, symbols, strict=True) if text}

    def spelled(self, ids: Collection[object]) -> np.ndarray:
        """A cohort's IDs as `genes` spells them; a missing ID is empty."""

        def gene_in_sets(text: str) -> str | None:
            """By the whole ID, or else by the first of its joined names that a set has."""
            parts = text, *_NAME_SEPARATOR.split(text)
            return next((self._gene_by_id[part] for part in parts if part in self._gene_by_id), None)

        pairs = zip(ids, comparable(ids), strict=True)
        return np.array([gene_in_sets(_upper(given)) or symbol for given, symbol in pairs], object)

    def match(self, axes: dict[str, pd.DataFrame], gene_symbols: str | None) -> tuple[str, np.ndarray]:
        """Which of the `axes`, ``var`` or ``obs``, holds the sets' genes, and its best column of IDs as `spelled`."""
        columns = _candidate_ids(axes, gene_symbols)
        in_sets = set(self._gene_by_id.values())
        axis, ids = max(
            ((axis, self.spelled(ids)) for axis, ids in columns),
            key=lambda candidate: len(in_sets.intersection(candidate[1])),
        )
        measured = set(ids) - {""}
        n_shared = len(in_sets & measured)
        if n_shared < max(1, MIN_OVERLAP * min(len(in_sets), len(measured))):
            from_sets = sorted(in_sets)[:: max(1, len(in_sets) // 3)][:3]
            from_data = " or ".join(
                str([str(name) for name in ids.dropna().unique()[:3]]) for _, ids in columns
            )
            raise NoOverlapError(
                f"The gene sets and the data share only {n_shared:,} IDs. The sets have {len(in_sets):,}, such as "
                f"{from_sets}, and the data have {from_data}. Both need the same kind of ID; "
                "gene_symbols= (--gene-symbols) names a column of the gene annotations to match."
            )
        return axis, ids

    def overlaps(self, ids: Iterable[str], is_wanted: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the number of each wanted set that has any of these `ids`, and those that it has, sorted."""
        genes = np.array(sorted(set(ids).intersection(self.genes)), object)
        shared = self.members[:, self.genes.get_indexer(genes)].sorted_indices()
        starts, ends = shared.indptr[:-1], shared.indptr[1:]
        for number in np.flatnonzero(is_wanted & (ends > starts)):
            yield int(number), genes[shared.indices[starts[number] : ends[number]]]


def _candidate_ids(axes: dict[str, pd.DataFrame], gene_symbols: str | None) -> list[tuple[str, Any]]:
    """Each column that may hold gene IDs, with the name of its axis."""
    if gene_symbols is None:
        columns = [(axis, ids) for axis, table in axes.items() for ids in id_columns(table)]
        return columns or [(axis, table.index) for axis, table in axes.items()]
    columns = [(axis, table[gene_symbols]) for axis, table in axes.items() if gene_symbols in table]
    if not columns:
        names = [name for table in axes.values() for name in table.columns]
        raise ValueError(
            f"gene_symbols={gene_symbols!r} is not among the annotations, which are {names[:MAX_COLUMNS_SHOWN]}."
        )
    return columns


def _upper(value: Any) -> str:
    return "" if pd.isna(value) else as_text(value).strip().upper()
