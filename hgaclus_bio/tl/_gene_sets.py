"""Gene sets, and the IDs of a cohort in their spelling."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import io
from .._gene_ids import comparable, id_columns

GeneSets = Mapping[str, Iterable[str]] | str | os.PathLike[str]

LEAST_OVERLAP = 0.1
"""Of the sets' genes or the measured ones, whichever are fewer. Below it, the IDs are of different kinds."""


class NoOverlapError(ValueError):
    """The gene sets hold too few of the measured genes."""


class GeneSetIds:
    """`members` has a row for each of the sets' `names`, and a column for each of their `genes`.

    Genes are in upper case, and symbols where those are known.
    """

    def __init__(self, gene_sets: GeneSets) -> None:
        given = gene_sets if isinstance(gene_sets, Mapping) else io.read_gmt(gene_sets)
        if text := [name for name, genes in given.items() if isinstance(genes, str)]:
            raise ValueError(
                f"gene_sets must map each name to a list of genes, but {text[0]!r} maps to one string."
            )
        sets = [
            genes if isinstance(genes, np.ndarray) else np.fromiter(genes, object) for genes in given.values()
        ]
        codes, distinct = pd.factorize(np.concatenate([np.empty(0, object), *sets]), use_na_sentinel=False)
        ids = list(map(_upper, distinct))
        columns, genes = pd.factorize(np.array(spelled := list(comparable(ids)), object))
        self._spelling = {text: gene for text, gene in zip(ids, spelled, strict=True) if text}
        self.names, self.genes = pd.Index(list(map(str, given)), object), pd.Index(genes, object)
        places = np.repeat(np.arange(len(sets)), list(map(len, sets))), columns[codes]
        self.members = sparse.csr_array((np.ones(len(codes), bool), places), (len(sets), len(genes)))

    def spelled(self, ids: Collection[object]) -> np.ndarray:
        """A cohort's IDs as `genes` spells them; a missing ID is empty."""

        def in_sets(text: str) -> str | None:
            parts = text, *re.split(r"\s*[/|]+\s*", text)
            return next((self._spelling[part] for part in parts if part in self._spelling), None)

        pairs = zip(ids, comparable(ids), strict=True)
        return np.array([in_sets(_upper(given)) or symbol for given, symbol in pairs], object)

    def match(self, axes: dict[str, pd.DataFrame], gene_symbols: str | None) -> tuple[str, np.ndarray]:
        """Which of the `axes` holds the sets' genes, and its IDs as `spelled`."""
        if gene_symbols is None:
            named = [(axis, ids) for axis, table in axes.items() for ids in id_columns(table)]
            given = named or [(axis, table.index) for axis, table in axes.items()]
        elif not (
            given := [(axis, table[gene_symbols]) for axis, table in axes.items() if gene_symbols in table]
        ):
            columns = [name for table in axes.values() for name in table.columns]
            raise ValueError(
                f"gene_symbols={gene_symbols!r} is not among the annotations, which are {columns[:30]}."
            )
        known = set(self._spelling.values())
        axis, ids = max(
            ((axis, self.spelled(ids)) for axis, ids in given),
            key=lambda found: len(known.intersection(found[1])),
        )
        measured = set(ids) - {""}
        if (shared := len(known & measured)) < max(1, LEAST_OVERLAP * min(len(known), len(measured))):
            examples = " or ".join(str([str(name) for name in ids.dropna().unique()[:3]]) for _, ids in given)
            raise NoOverlapError(
                f"The gene sets and the data share only {shared:,} IDs. The sets have {len(known):,}, such as "
                f"{sorted(known)[:: max(1, len(known) // 3)][:3]}, and the data have {examples}. Both need the same "
                "kind of ID; gene_symbols= (--gene-symbols) names a column of the gene annotations to match."
            )
        return axis, ids


def _upper(value: Any) -> str:
    return (
        "" if pd.isna(value) else f"{value:.15g}" if isinstance(value, float) else str(value).strip().upper()
    )
