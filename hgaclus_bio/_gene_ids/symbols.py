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
MAX_PROBES_PER_GENE = 20
"""A column whose values each stand for more rows than this, such as a version or a biotype, holds no IDs."""

# The names of columns that hold any kind of gene ID, and of those that hold symbols.
_ID_HEADER = re.compile(
    r"symbol|ensembl|entrez|hugo|refseq|(gene|feature|hgnc|display).?name|(gene|feature).?id|^(gene|name)s?$",
    re.IGNORECASE,
)
_SYMBOL_HEADER = re.compile(r"symbol|^(external.)?(gene|feature).?name$|^hugo$", re.IGNORECASE)
_VERSIONED_ID = re.compile(r"(ENS[A-Z]*\d{6,}|[NX][MR]_\d+)(?:\.\d+)?(?:_PAR_Y)?", re.IGNORECASE)
"""An Ensembl or RefSeq ID. The group leaves out its version."""
_NAME_SEPARATOR = re.compile(
    r"""
      \s*(?:\||//+|;)\s*        # TP53|7157, HBA1 /// HBA2, HBA1;HBA2
    | (?<=\d{6})[_:](?!PAR_Y)   # ENSG00000141510_TP53
    | [_:](?=ENS[A-Z]*\d)       # TP53_ENSG00000141510
    """,
    re.VERBOSE,
)
_SIMPLE_NAME = re.compile(r"(?!ens)[A-Za-z0-9][A-Za-z0-9-]*")
"""One that needs no cleaning, as most do not."""
_NO_NAME = frozenset({"", "NA", "NAN", "N/A", "NONE", "NULL", "-", "---", "?", "."})


@cache
def _table(kind: str) -> dict[str, str]:
    """The symbol for each ID of one kind, such as "Ensembl" or "human alias"."""
    import pyarrow.parquet as pq

    rows = pq.read_table(Path(__file__).with_name("genes.parquet"), filters=[("kind", "==", kind)])
    return dict(zip(rows["id"].to_numpy(), rows["symbol"].to_numpy(), strict=True))


def is_symbol(name: str) -> bool:
    """Whether this is a human gene's symbol, in any letter case."""
    return name.upper() in _table("human symbol")


def is_numbered(var: pd.DataFrame) -> bool:
    """Whether the genes have only the numbers that AnnData or R gives to unnamed ones."""
    names = var.index.tolist()
    return any(all(name == str(number) for number, name in enumerate(names, start)) for start in (0, 1))


def id_columns(var: pd.DataFrame) -> list[Any]:
    """The gene names, unless they only number the rows, and each annotation that is named like an ID or symbol."""
    named = [
        var.iloc[:, position] for position, name in enumerate(var.columns) if _ID_HEADER.search(str(name))
    ]
    annotations = [ids for ids in named if ids.nunique() * MAX_PROBES_PER_GENE >= ids.count()]
    return annotations if is_numbered(var) else [var.index, *annotations]


def as_text(value: object) -> str:
    """A name or code as text. Whole numbers lose the ".0" that they gain in a column with missing values.

    >>> as_text(7157.0), as_text("TP53")
    ('7157', 'TP53')
    """
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def plain(ids: Iterable[object]) -> Names:
    """IDs as text without a version; empty where missing. Of joined names, the first stands for all.

    >>> plain(["ENSG00000141510.16", 7157.0, "HBA1 /// HBA2", "?|8225", None, "NKX2.5"]).tolist()
    ['ENSG00000141510', '7157', 'HBA1', '8225', '', 'NKX2.5']
    """
    # pandas hands out its strings slowly one by one.
    values = ids.tolist() if isinstance(ids, pd.Index | pd.Series) else ids
    return np.array([_plain_id(value) for value in values], object)


def _plain_id(value: Any) -> str:
    if isinstance(value, str) and _SIMPLE_NAME.fullmatch(value) and value.upper() not in _NO_NAME:
        return value
    if pd.isna(value):
        return ""
    parts = _NAME_SEPARATOR.split(as_text(value).strip())
    name = next((part for part in parts if part.upper() not in _NO_NAME), "")
    versioned = _VERSIONED_ID.fullmatch(name)
    return versioned[1].upper() if versioned else name


def translated(names: Names) -> Names:
    """The symbol for each of some `plain` IDs that is an Ensembl or Entrez ID in the table, and else empty."""
    symbols = [""] * len(names)
    for table in _tables_for(names):
        symbols = [table.get(name, symbol) for name, symbol in zip(names, symbols, strict=True)]
    return np.array(symbols, object)


def _tables_for(names: Names) -> list[dict[str, str]]:
    """The tables for the kinds of ID that these `names` hold. No other is read."""
    tables = []
    if any(name.startswith(("ENSG", "ENSMUSG")) for name in names):
        tables.append(_table("Ensembl"))
    numbers = [name for name in names if name.isdecimal()]
    if numbers and max(map(float, numbers)) > LARGEST_ROW_NUMBER:
        by_species = _table("human Entrez"), _table("mouse Entrez")
        tables += [table for table in by_species if _share_in(table, numbers) >= ENTREZ_SHARE]
    return tables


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
        if _SYMBOL_HEADER.search(str(name)):
            symbols = np.where(symbols == "", plain(var.iloc[:, position]), symbols)
    if (symbols == "").any():
        for column in id_columns(var):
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
