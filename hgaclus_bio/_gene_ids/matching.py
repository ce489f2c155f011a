"""Find the genes that two cohorts share, whatever IDs each uses."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .symbols import Names, comparable, gene_symbols, id_columns, is_numbered, plain, translated


class GeneMatch(NamedTuple):
    """The number of the shared gene that each column measures, or -1. Several columns may measure one gene."""

    reference: NDArray[np.intp]
    new: NDArray[np.intp]

    @staticmethod
    def first_columns(numbers: NDArray[np.intp]) -> NDArray[np.intp]:
        """For each shared gene, the first column of one side that measures it."""
        genes, columns = np.unique(numbers, return_index=True)
        return columns[genes >= 0]

    @property
    def n_shared(self) -> int:
        return int(self.reference.max(initial=-1)) + 1


def match_genes(reference: pd.DataFrame, new: pd.DataFrame) -> GeneMatch:
    """Match two ``var`` tables: by name, then by any of their IDs without versions, then by current symbols.

    Each step takes only the genes that are left. Names that are repeated equally often on both sides match in order.

    >>> ours = pd.DataFrame({"symbol": ["TP53", "ESR1", "MYC"]}, ["a", "b", "c"])
    >>> match = match_genes(ours, pd.DataFrame(index=["ENSG00000091831.2", "b2", "ENSG00000141510", "ENSG00000141510"]))
    >>> match.reference.tolist(), match.new.tolist()
    ([0, 1, -1], [1, -1, 0, 0])
    """
    match = GeneMatch(np.full(len(reference), -1), np.full(len(new), -1))
    for ours, theirs in _spellings(reference, new):
        left = (match.reference < 0) & (ours != ""), (match.new < 0) & (theirs != "")
        shared = pd.Index(ours[left[0]], object).unique().intersection(theirs[left[1]], sort=False)
        first = match.n_shared
        for numbers, names, is_left in zip(match, (ours, theirs), left, strict=True):
            found = shared.get_indexer(names[is_left])
            numbers[is_left] = np.where(found >= 0, first + found, -1)
        if (match.reference >= 0).all() or (match.new >= 0).all():
            break
    return match


def _spellings(reference: pd.DataFrame, new: pd.DataFrame) -> Iterator[tuple[Names, Names]]:
    """Pairs of lists of IDs to compare, the most exact first."""
    names = [np.asarray(var.index.astype(str), object) for var in (reference, new)]
    columns: tuple[list[Any], ...] = id_columns(reference), id_columns(new)
    if _are_row_numbers(reference, new, names):
        columns = tuple(
            [ids for ids in own if ids is not var.index or translated(side).any()]
            for own, var, side in zip(columns, (reference, new), names, strict=True)
        )
    else:
        if not (reference.index.is_unique and new.index.is_unique):
            yield _with_occurrence(names[0]), _with_occurrence(names[1])
        yield names[0], names[1]
    for spelling in (plain, comparable):
        ours, theirs = ([spelling(column) for column in ids] for ids in columns)
        pairs = product(ours, theirs)
        yield from sorted(pairs, key=lambda pair: -len(set(pair[0]) & set(pair[1])))


def _are_row_numbers(reference: pd.DataFrame, new: pd.DataFrame, names: list[Names]) -> bool:
    """Whether equal names mean nothing: they number rows against Entrez IDs, or their genes' symbols mostly differ."""
    if (is_numbered(reference) or is_numbered(new)) and any(translated(side).any() for side in names):
        return True
    if not all(name.isdecimal() for side in names for name in side):
        return False
    ours, theirs = (
        pd.Series(comparable(gene_symbols(var)), side).groupby(level=0).first()
        for var, side in zip((reference, new), names, strict=True)
    )
    both = pd.concat([ours[ours != ""], theirs[theirs != ""]], axis=1, join="inner").to_numpy()
    return bool(len(both) and (both[:, 0] == both[:, 1]).mean() < 0.5)


def _with_occurrence(names: Any) -> Names:
    groups = pd.Series(names).groupby(names, sort=False)
    counts = zip(names, groups.cumcount(), groups.transform("size"), strict=True)
    return np.array([f"{name}\t{number} of {size}" for name, number, size in counts], object)
