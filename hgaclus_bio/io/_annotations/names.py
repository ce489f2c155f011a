"""The names that mark a row or column as an annotation, or hint that it may be one."""

import re

from .._cells import words
from .._vocabulary import is_id_header

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "median"}
# A column with exactly one of these names is an annotation, even if it holds numbers.
_ANNOTATION_NAMES = _SUMMARIES | {
    *("chr", "chrom", "chromosome", "start", "end", "stop", "strand", "length", "width", "gc", "description"),
    *("age", "sex", "gender", "batch", "class", "label", "group", "grade", "stage", "phase", "time", "event"),
    *("status", "os", "cluster", "hgaclus", "subtype", "subtype confidence"),
}
# So is one such as "gene_length" or "os_time": one of these words, then one of the names above.
_PREFIXES = ("gene", "transcript", "os", "survival")
# These words, anywhere in a name, are only a hint.
_HINTS = _ANNOTATION_NAMES | {
    *("position", "len", "size", "exon", "exons", "bp", "purity", "rin", "bmi", "weight", "height", "dose"),
    *("smoker", "smoking", "replicate", "months", "days", "years", "survival", "score", "plate", "lane"),
    *("depth", "percent", "pct", "content"),
}
_UNASSIGNED_READS = {
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    *("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"),
}
# The statistics that DESeq2, edgeR, limma and Illumina's software put beside the values, in lower case and
# without punctuation.
_STATISTIC = re.compile(
    r"basemean|aveexpr|logcpm|lfcse|log2?(fc|foldchange)|foldchange|fdr|padj|(adj)?[pq]val(ue)?"
    r"|.*detectionp(val(ue)?)?\d*"
)


def is_annotation_header(header: str) -> bool:
    """Whether the name alone says that a column is not expression, even if it holds numbers.

    >>> [is_annotation_header(name) for name in ("Entrez ID", "gene_length", "adj.P.Val", "time_0")]
    [True, True, True, False]
    """
    found = words(header)
    return (
        is_id_header(header)
        or " ".join(found) in _ANNOTATION_NAMES
        or bool(_STATISTIC.fullmatch("".join(found)))
        or (len(found) == 2 and found[0] in _PREFIXES and found[1] in _ANNOTATION_NAMES)
    )


def hints_at_annotation(name: str) -> bool:
    """Whether any word of a name is usual in annotations. A sample may have one too, as "time_0" does."""
    return not _HINTS.isdisjoint(words(name))


def has_summary_word(name: str) -> bool:
    """Whether a name has a word such as "mean" or "total" in it."""
    return not _SUMMARIES.isdisjoint(words(name))


def is_summary(name: str) -> bool:
    """Whether a row of this name sums up the others, as a spreadsheet's total does."""
    return name.lower().rstrip(":") in _SUMMARIES


def is_unassigned_reads(name: str) -> bool:
    """Whether a row of this name counts the reads that STAR or HTSeq assigned to no gene."""
    return name.startswith("__") or name in _UNASSIGNED_READS
