"""Find the genes that two cohorts share, whatever IDs each uses."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .symbols import Names, comparable, gene_symbols, id_columns, is_numbered, plain, translated

MIN_SYMBOL_AGREEMENT = 0.5
"""Genes that are named by numbers match by those only if this share of equal numbers have equal symbols."""


class GeneMatch(NamedTuple):
    """The number of the shared gene that each column measures, or -1. Several columns may measure one gene."""

    reference: NDArray[np.intp]
    new: NDArray[np.intp]

    @classmethod
    def identity(cls, n_columns: int) -> GeneMatch:
        """For two sides that have the same columns in the same order."""
        return cls(np.arange(n_columns), np.arange(n_columns))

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
    for reference_ids, new_ids in _ids_to_compare(reference, new):
        reference_left = (match.reference < 0) & (reference_ids != "")
        new_left = (match.new < 0) & (new_ids != "")
        shared = pd.Index(reference_ids[reference_left], object).unique()
        shared = shared.intersection(new_ids[new_left], sort=False)
        first_number = match.n_shared
        match.reference[reference_left] = _numbered(reference_ids[reference_left], shared, first_number)
        match.new[new_left] = _numbered(new_ids[new_left], shared, first_number)
        if (match.reference >= 0).all() or (match.new >= 0).all():
            break
    return match


def _numbered(ids: Names, shared: pd.Index, first_number: int) -> NDArray[np.intp]:
    """Each ID's position in `shared`, counted from `first_number`; or -1."""
    positions = shared.get_indexer(ids)
    return np.where(positions >= 0, first_number + positions, -1)


def _ids_to_compare(reference: pd.DataFrame, new: pd.DataFrame) -> Iterator[tuple[Names, Names]]:
    """Pairs of a list of the reference's IDs and a list of the new cohort's, the most exact first."""
    if _names_are_row_numbers(reference, new):
        reference_columns, new_columns = _ids_but_row_numbers(reference), _ids_but_row_numbers(new)
    else:
        if not (reference.index.is_unique and new.index.is_unique):
            yield _with_occurrence(_names(reference)), _with_occurrence(_names(new))
        yield _names(reference), _names(new)
        reference_columns, new_columns = id_columns(reference), id_columns(new)
    for spelling in (plain, comparable):
        pairs = product(map(spelling, reference_columns), map(spelling, new_columns))
        # The columns that share the most IDs come first.
        yield from sorted(pairs, key=lambda pair: -len(set(pair[0]) & set(pair[1])))


def _names(var: pd.DataFrame) -> Names:
    return np.asarray(var.index.astype(str), object)


def _has_translatable_names(var: pd.DataFrame) -> bool:
    """Whether any gene is named by an Entrez or Ensembl ID."""
    return bool(translated(_names(var)).any())


def _ids_but_row_numbers(var: pd.DataFrame) -> list[Any]:
    return [ids for ids in id_columns(var) if ids is not var.index or _has_translatable_names(var)]


def _names_are_row_numbers(reference: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Whether equal names mean nothing.

    That is so if one side numbers its rows and the other has real IDs, as Entrez IDs are numbers too; or if both have
    numbers for names, and the symbols that go with equal numbers mostly differ.
    """
    sides = reference, new
    if any(map(is_numbered, sides)) and any(map(_has_translatable_names, sides)):
        return True
    if not all(name.isdecimal() for var in sides for name in _names(var)):
        return False
    symbols = pd.concat([_symbol_by_name(var) for var in sides], axis=1, join="inner").to_numpy()
    return bool(len(symbols) and (symbols[:, 0] == symbols[:, 1]).mean() < MIN_SYMBOL_AGREEMENT)


def _symbol_by_name(var: pd.DataFrame) -> pd.Series:
    """For the names that have a symbol."""
    symbols = pd.Series(comparable(gene_symbols(var)), _names(var)).groupby(level=0).first()
    return symbols[symbols != ""]


def _with_occurrence(names: Names) -> Names:
    """Names that are made unique by saying which of how many repeats each is."""
    repeats = pd.Series(names).groupby(names, sort=False)
    occurrences = zip(names, repeats.cumcount(), repeats.transform("size"), strict=True)
    return np.array([f"{name}\t{number} of {total}" for name, number, total in occurrences], object)
