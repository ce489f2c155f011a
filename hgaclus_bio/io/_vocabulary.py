"""What column names and identifiers say about the things that they name."""

import re
from collections.abc import Sequence

from ._annotations import words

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
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "median"}
# Columns that often hold numbers other than expression.
_NUMERIC_ANNOTATIONS = _SUMMARIES | {
    *("chr", "chrom", "chromosome", "start", "end", "stop", "strand", "length", "width", "gc", "description"),
    *("age", "sex", "gender", "batch", "class", "label", "group", "grade", "stage", "phase", "time", "event"),
    *("status", "os", "cluster", "hgaclus", "subtype", "subtype confidence"),
}
_HINTS = {
    *(
        "position",
        "len",
        "size",
        "exon",
        "exons",
        "bp",
        "purity",
        "rin",
        "bmi",
        "weight",
        "height",
        "dose",
        "smoker",
        "smoking",
        "replicate",
    ),
    *("months", "days", "years", "survival", "score", "plate", "lane", "depth", "percent", "pct", "content"),
}
_COUNTERS = {
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    *("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"),
}
# What DESeq2, edgeR, limma and Illumina's software put beside the values, as its words run together.
_STATISTIC = re.compile(
    r"basemean|aveexpr|logcpm|lfcse|log2?(fc|foldchange)|foldchange|fdr|padj|(adj)?[pq]val(ue)?|.*detectionp(val(ue)?)?\d*"
)
_GENE_ID = re.compile(
    r"ENS[A-Z]*[GT]\d{6}|[NX][MR]_\d{5}|ILMN_\d|A_\d\d_P\d|cg\d{8}|Y[A-P][LR]\d{3}[WCwc]|.+_[as]t$"
)
_SAMPLE_ID = re.compile(r"GSM\d{3}|TCGA[-.]|GTEX[-.]|[SED]R[RSX]\d{5}|.*[ACGT]{14}")
_COMMON_GENES = {
    *("A1BG", "A2M", "ACTB", "B2M", "BRCA1", "EGFR", "ERBB2", "ESR1", "GAPDH", "KRAS", "MYC", "PTEN", "TP53")
}


def header_names(header: str) -> str | None:
    """What a column under this header lists: "genes", "samples", or None if it does not say.

    >>> header_names("Gene Symbol"), header_names("patient_id"), header_names("gene/sample")
    ('genes', 'samples', None)
    """
    found = set(words(header))
    genes, samples = bool(found & _GENE_WORDS) or header.upper() == "ID_REF", bool(found & _SAMPLE_WORDS)
    return None if genes == samples else "genes" if genes else "samples"


def is_id_header(header: str) -> bool:
    """Whether this heads a column of identifiers, as "Gene ID" does and "sample 3" or "gene_A" does not."""
    found = words(header)
    known = [word in _GENE_WORDS or word in _SAMPLE_WORDS or word in _ID_WORDS for word in found]
    return bool(found) and (
        all(known) or found[-1] in ("id", "ids", "name", "symbol") or found == ["unnamed", "0"]
    )


def is_annotation_header(header: str) -> bool:
    """Whether a column under this header is no expression, even if it holds numbers."""
    found = words(header)
    if (
        is_id_header(header)
        or " ".join(found) in _NUMERIC_ANNOTATIONS
        or _STATISTIC.fullmatch("".join(found))
    ):
        return True
    return (
        len(found) == 2
        and found[0] in ("gene", "transcript", "os", "survival")
        and found[1] in _NUMERIC_ANNOTATIONS
    )


def hints_at_annotation(name: str, summaries: bool = True) -> bool:
    """Whether any word of a name is one that annotations have. That takes its values to confirm."""
    found = set(words(name))
    return bool(found & (_NUMERIC_ANNOTATIONS | _HINTS)) and (summaries or not found & _SUMMARIES)


def is_gene_id(name: str) -> bool:
    """Whether this is of a well-known kind, such as Ensembl's."""
    return bool(_GENE_ID.match(name[:100]))


def is_counter(name: str) -> bool:
    """Whether this row tallies the reads that STAR or HTSeq gave to no gene."""
    return name.startswith("__") or name in _COUNTERS


def is_summary(name: str) -> bool:
    """Whether a row of this name sums up the others, as a spreadsheet's total does."""
    return name.lower().rstrip(":") in _SUMMARIES


def identifiers_name(names: Sequence[str]) -> str | None:
    """What these are the names of: "genes", "samples", or None if they are not of a well-known kind."""
    sampled = names[:: max(1, len(names) // 100)]
    for kind, pattern in (("genes", _GENE_ID), ("samples", _SAMPLE_ID)):
        if 2 * sum(bool(pattern.match(name[:100])) for name in sampled) > len(sampled):
            return kind
    return "genes" if len(_COMMON_GENES.intersection(map(str.upper, names))) >= 3 else None
