"""Gene sets, and the IDs of a cohort in their spelling."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .. import io
from .._gene_ids import comparable, id_columns

GeneSets = Mapping[str, Iterable[str]] | str | os.PathLike[str]

LEAST_OVERLAP = 0.1
"""Of the sets' genes or the measured ones, whichever are fewer. Below it, the IDs are of different kinds."""


class GeneSetIds:
    """`members` has each set's genes in upper case, as symbols where those are known."""

    def __init__(self, gene_sets: GeneSets) -> None:
        given = gene_sets if isinstance(gene_sets, Mapping) else io.read_gmt(gene_sets)
        if text := [name for name, genes in given.items() if isinstance(genes, str)]:
            raise ValueError(
                f"gene_sets must map each name to a list of genes, but {text[0]!r} maps to one string."
            )
        sets = {str(name): set(map(_upper, genes)) - {""} for name, genes in given.items()}
        ids = sorted(set().union(*sets.values()))
        self._spelling = dict(zip(ids, comparable(ids), strict=True))
        self.members = {name: {self._spelling[gene] for gene in genes} for name, genes in sets.items()}

    def spelled(self, ids: Collection[object]) -> np.ndarray:
        """A cohort's IDs as `members` spells them; a missing ID is empty."""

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
            raise ValueError(
                f"The gene sets and the data share only {shared:,} IDs. The sets have {len(known):,}, such as "
                f"{sorted(known)[:: max(1, len(known) // 3)][:3]}, and the data has {examples}. Use sets with the same "
                "kind of ID, or name a column of gene annotations with gene_symbols (--gene-symbols)."
            )
        return axis, ids


def _upper(value: Any) -> str:
    return (
        "" if pd.isna(value) else f"{value:.15g}" if isinstance(value, float) else str(value).strip().upper()
    )
