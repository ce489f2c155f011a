"""Recognise the sex-specific and the mitochondrial genes of human and mouse, by symbol, Ensembl or Entrez ID."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._gene_ids import gene_symbols, id_columns

# XIST and TSIX, and the Y genes that are expressed outside the testis. Those of the pseudoautosomal regions are in both
# sexes, and are not here. Human IDs agree with Bioconductor's org.Hs.eg.db 3.16.
_SEX_GENES = {
    "XIST": ("ENSG00000229807", "ENSMUSG00000086503"),
    "TSIX": ("ENSG00000270641", "ENSMUSG00000085715"),
    "DDX3Y": ("ENSG00000067048", "ENSMUSG00000069045"),
    "KDM5D": ("ENSG00000012817", "ENSMUSG00000056673"),
    "UTY": ("ENSG00000183878", "ENSMUSG00000068457"),
    "EIF2S3Y": ("ENSMUSG00000069049",),
    "RPS4Y1": ("ENSG00000129824",),
    "RPS4Y2": ("ENSG00000280969",),
    "EIF1AY": ("ENSG00000198692",),
    "USP9Y": ("ENSG00000114374",),
    "ZFY": ("ENSG00000067646",),
    "ZFY-AS1": ("ENSG00000233070",),
    "TMSB4Y": ("ENSG00000154620",),
    "NLGN4Y": ("ENSG00000165246",),
    "PCDH11Y": ("ENSG00000099715",),
    "TBL1Y": ("ENSG00000092377",),
    "AMELY": ("ENSG00000099721",),
    "SRY": ("ENSG00000184895",),
    "PRKY": ("ENSG00000099725",),
    "TXLNGY": ("ENSG00000131002",),
    "TTTY10": ("ENSG00000229236",),
    "TTTY14": ("ENSG00000176728",),
    "TTTY15": ("ENSG00000233864",),
    "BCORP1": ("ENSG00000215580",),
    "GYG2P1": ("ENSG00000206159",),
    "LINC00278": ("ENSG00000231535",),
}
_FORMER_SYMBOLS = ("RPS4Y", "JARID1D", "SMCY", "DBY", "CYORF15A", "CYORF15B", "TXLNG2P")
_SEX_ENSEMBL_IDS = [ensembl_id for ids in _SEX_GENES.values() for ensembl_id in ids]
_SEX = "|".join([*_SEX_GENES, *_FORMER_SYMBOLS, *_SEX_ENSEMBL_IDS])

# The last six digits of the human Ensembl IDs.
_HUMAN_MITOCHONDRIAL = (
    "198888|198763|198804|198712|228253|198899|198938|198840|212907|198886|198786|198695|198727|211459|210082"
)
# The last five digits of the mouse ones: 64336 to 64372, and 65947.
_MOUSE_MITOCHONDRIAL = r"643(3[6-9]|[4-6]\d|7[0-2])|65947"
_MITOCHONDRIAL = rf"MT-\w+|ENSG00000({_HUMAN_MITOCHONDRIAL})|ENSMUSG000000({_MOUSE_MITOCHONDRIAL})"

_SEPARATOR = r"[|/,;_]"
_VERSION = r"(?:\.\d+)?"


def sex_specific(var: pd.DataFrame) -> NDArray[np.bool_]:
    """
    >>> sex_specific(pd.DataFrame(index=["Xist", "ENSG00000129824.16", "UTY|7404", "SRY1", "TP53"])).tolist()
    [True, True, True, False, False]
    """
    return _matching(var, _SEX)


def mitochondrial(var: pd.DataFrame) -> NDArray[np.bool_]:
    """
    >>> mitochondrial(pd.DataFrame({"symbol": ["mt-Co1", "MT1A", ""]}, ["a", "b", "ENSG00000198888"])).tolist()
    [True, False, True]
    """
    return _matching(var, _MITOCHONDRIAL)


def _matching(var: pd.DataFrame, pattern: str) -> NDArray[np.bool_]:
    """The genes that have a name, ID or symbol which matches `pattern`, whole or in one of its joined parts."""
    whole_part = re.compile(
        rf"(?:^|{_SEPARATOR})\s*(?:{pattern}){_VERSION}\s*(?:$|{_SEPARATOR})", re.IGNORECASE
    )
    is_match = np.zeros(len(var), bool)
    for ids in (*id_columns(var), gene_symbols(var)):
        names = map(str, ids.tolist())
        is_match |= np.array([name != "" and bool(whole_part.search(name)) for name in names], bool)
    return is_match
