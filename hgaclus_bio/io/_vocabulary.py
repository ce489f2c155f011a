"""Tell from a header, or from the IDs under it, whether a column lists genes or samples."""

import re
from collections.abc import Sequence

from ._cells import words

_GENE_WORDS = {
    *("gene", "genes", "geneid", "genename", "genesymbol", "symbol", "hugo", "hgnc", "ensembl", "refseq"),
    *("orf", "yorf", "entrez", "entrezid", "entrezgene", "probe", "probes", "probeid", "probeset"),
    *("probesetid", "affyid", "feature", "features", "transcript", "transcripts", "protein", "proteins"),
    "mirna",
}
_SAMPLE_WORDS = {
    *("sample", "samples", "sampleid", "samplename", "cell", "cells", "cellid", "barcode", "barcodes"),
    *("array", "patient", "patients", "patientid", "subject", "subjects", "donor", "specimen", "case"),
}
_ID_WORDS = {
    *("id", "ids", "name", "names", "index", "identifier", "accession", "uid", "rownames", "ref", "no"),
    "number",
}
# Ensembl, RefSeq, Illumina and Agilent probes, CpG sites, yeast ORFs and Affymetrix probe sets.
_GENE_ID = re.compile(
    r"ENS[A-Z]*[GT]\d{6}|[NX][MR]_\d{5}|ILMN_\d|A_\d\d_P\d|cg\d{8}|Y[A-P][LR]\d{3}[WCwc]|.+_[as]t$"
)
# GEO, TCGA, GTEx and SRA accessions, and cell barcodes.
_SAMPLE_ID = re.compile(r"GSM\d{3}|TCGA[-.]|GTEX[-.]|[SED]R[RSX]\d{5}|.*[ACGT]{14}")
_COMMON_GENES = {
    *("A1BG", "A2M", "ACTB", "B2M", "BRCA1", "EGFR", "ERBB2", "ESR1", "GAPDH", "KRAS", "MYC", "PTEN", "TP53")
}
_MIN_COMMON_GENES = 3
"""Names that include this many of the common genes are gene symbols."""
_NAMES_CHECKED = 100
_MAX_ID_LENGTH = 100
"""Only this much of a name is matched against the patterns."""


def header_names(header: str) -> str | None:
    """What a column under this header lists: "genes", "samples", or None if it does not say.

    >>> header_names("Gene Symbol"), header_names("patient_id"), header_names("gene/sample")
    ('genes', 'samples', None)
    """
    found = set(words(header))
    says_genes = bool(found & _GENE_WORDS) or header.upper() == "ID_REF"
    says_samples = bool(found & _SAMPLE_WORDS)
    if says_genes == says_samples:
        return None
    return "genes" if says_genes else "samples"


def is_id_header(header: str) -> bool:
    """Whether this heads a column of identifiers, as "Gene ID" does and "sample 3" or "gene_A" does not."""
    found = words(header)
    if not found:
        return False
    has_only_id_words = all(
        word in _GENE_WORDS or word in _SAMPLE_WORDS or word in _ID_WORDS for word in found
    )
    is_pandas_index = found == ["unnamed", "0"]
    return has_only_id_words or found[-1] in ("id", "ids", "name", "symbol") or is_pandas_index


def is_gene_id(name: str) -> bool:
    """Whether this is a gene or probe ID of a well-known kind, such as Ensembl's."""
    return bool(_GENE_ID.match(name[:_MAX_ID_LENGTH]))


def identifiers_name(names: Sequence[str]) -> str | None:
    """What these are the names of: "genes", "samples", or None if they are not of a well-known kind."""
    sampled = names[:: max(1, len(names) // _NAMES_CHECKED)]
    for kind, pattern in (("genes", _GENE_ID), ("samples", _SAMPLE_ID)):
        if 2 * sum(bool(pattern.match(name[:_MAX_ID_LENGTH])) for name in sampled) > len(sampled):
            return kind
    return "genes" if len(_COMMON_GENES.intersection(map(str.upper, names))) >= _MIN_COMMON_GENES else None


def starts_like_header(cells: Sequence[str]) -> bool:
    """Whether a row's first cell heads gene or sample IDs. "gene" and "sample_ID" do; "ID" and "BID" do not."""
    return header_names(cells[0]) is not None and is_id_header(cells[0])
