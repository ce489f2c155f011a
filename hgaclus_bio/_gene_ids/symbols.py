"""Turn Ensembl and Entrez IDs into symbols. manifest.toml says where the table comes from."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Names = NDArray[Any]

ENTREZ_SHARE = 0.8
LARGEST_ROW_NUMBER = 20_000
"""Numbers are Entrez IDs if that share of them belong to one species and some exceed this. Row numbers and probe
numbers do not pass: below this, most numbers happen to be some gene's ID."""
HUMAN_SHARE = 0.5
"""Aliases are resolved only in a list with this share of human symbols. Yeast has a CDC2 of its own."""
MOST_PROBES = 20
"""A column whose values each stand for more rows than this, such as a version or a biotype, holds no IDs."""

_ID_WORDS = re.compile(
    r"symbol|ensembl|entrez|hugo|refseq|(gene|feature|hgnc|display).?name|(gene|feature).?id|^(gene|name)s?$",
    re.IGNORECASE,
)
_SYMBOL_WORDS = re.compile(r"symbol|^(external.)?(gene|feature).?name$|^hugo$", re.IGNORECASE)
_VERSIONED = re.compile(r"(ENS[A-Z]*\d{6,}|[NX][MR]_\d+)(?:\.\d+)?(?:_PAR_Y)?", re.IGNORECASE)
_JOINED = re.compile(r"\s*(?:\||//+|;)\s*|(?<=\d{6})[_:](?!PAR_Y)|[_:](?=ENS[A-Z]*\d)")
_SIMPLE = re.compile(r"(?!ens)[A-Za-z0-9][A-Za-z0-9-]*").fullmatch
_NO_NAME = frozenset({"", "NA", "NAN", "N/A", "NONE", "NULL", "-", "---", "?", "."})


@cache
def _table(kind: str) -> dict[str, str]:
    import pyarrow.parquet as pq

    rows = pq.read_table(Path(__file__).with_name("genes.parquet"), filters=[("kind", "==", kind)])
    return dict(zip(rows["id"].to_numpy(), rows["symbol"].to_numpy(), strict=True))


def is_symbol(name: str) -> bool:
    """Whether this is a human gene's symbol, in any letter case."""
    return name.upper() in _table("human symbol")


def is_numbered(var: pd.DataFrame) -> bool:
    """Whether the genes have only the numbers that AnnData or R gives to unnamed ones."""
    return any(all(name == str(row) for row, name in enumerate(var.index, first)) for first in (0, 1))


def id_columns(var: pd.DataFrame) -> list[Any]:
    """The gene names, unless they only number the rows, and each annotation that is named like an ID or symbol."""
    named = [var.iloc[:, i] for i, name in enumerate(var.columns) if _ID_WORDS.search(str(name))]
    return [var.index] * (not is_numbered(var)) + [
        ids for ids in named if ids.nunique() * MOST_PROBES >= ids.count()
    ]


def plain(ids: Iterable[object]) -> Names:
    """IDs as text without a version; empty where missing. Of joined names, the first stands for all.

    >>> plain(["ENSG00000141510.16", 7157.0, "HBA1 /// HBA2", "?|8225", None, "NKX2.5"]).tolist()
    ['ENSG00000141510', '7157', 'HBA1', '8225', '', 'NKX2.5']
    """

    def one(value: Any) -> str:
        if isinstance(value, str) and _SIMPLE(value) and value.upper() not in _NO_NAME:
            return value
        text = "" if pd.isna(value) else f"{value:.15g}" if isinstance(value, float) else str(value).strip()
        name = next((part for part in _JOINED.split(text) if part.upper() not in _NO_NAME), "")
        return versioned[1].upper() if (versioned := _VERSIONED.fullmatch(name)) else name

    return np.array([one(value) for value in ids], object)


def translated(names: Names) -> Names:
    """The symbol for each of some `plain` IDs that is an Ensembl or Entrez ID in the table, and else empty."""
    tables = [_table("Ensembl")] if any(name.startswith(("ENSG", "ENSMUSG")) for name in names) else []
    numbers = [name for name in names if name.isdecimal()]
    if numbers and max(map(float, numbers)) > LARGEST_ROW_NUMBER:
        species = (_table("human Entrez"), _table("mouse Entrez"))
        tables += [table for table in species if _share_in(table, numbers) >= ENTREZ_SHARE]
    symbols = np.full(len(names), "", object)
    for table in tables:
        symbols = np.array(
            [table.get(name, symbol) for name, symbol in zip(names, symbols, strict=True)], object
        )
    return symbols


def comparable(ids: Iterable[object]) -> Names:
    """One spelling for each gene, in upper case: its current symbol if that is known, and else its own plain ID.

    >>> comparable(["ENSG00000141510.16", "Esr1", "KIAA0101", "BRCA1", "1007_s_at"]).tolist()
    ['TP53', 'ESR1', 'PCLAF', 'BRCA1', '1007_S_AT']
    """
    names = plain(ids)
    upper = [(symbol or name).upper() for symbol, name in zip(translated(names), names, strict=True)]
    if _share_in(_table("human symbol"), [name for name in upper if name]) >= HUMAN_SHARE:
        aliases = _table("human alias")
        upper = [aliases.get(name, name).upper() for name in upper]
    return np.array(upper, object)


def gene_symbols(var: pd.DataFrame) -> Names:
    """Each gene's symbol: from an annotation that is named so, or else translated from an ID. Empty if unknown."""
    symbols = np.full(len(var), "", object)
    for position, name in enumerate(var.columns):
        if _SYMBOL_WORDS.search(str(name)):
            symbols = np.where(symbols == "", plain(var.iloc[:, position]), symbols)
    for column in id_columns(var) if (symbols == "").any() else ():
        symbols = np.where(symbols == "", translated(plain(column)), symbols)
    return symbols


def shown_names(var: pd.DataFrame, column: str | None = None) -> Names:
    """What to call each gene in a table or plot: its entry in `column`, or by default its symbol, or else its name.

    >>> shown_names(pd.DataFrame(index=["ENSMUSG00000059552.14", "ENSG00000091831", "spike"])).tolist()
    ['Trp53', 'ESR1', 'spike']
    """
    given = gene_symbols(var) if column is None else var[column].astype(object).fillna("").to_numpy()
    return np.where(given == "", np.asarray(var.index, object), given)


def _share_in(table: dict[str, str], names: list[str]) -> float:
    return sum(name in table for name in names) / max(len(names), 1)
