"""Choose one column for each sample, where a table has several quantities, such as counts and TPM."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from .._gene_ids.symbols import is_symbol
from ..core.runtime.naming import some
from ._annotations.names import is_summary, is_unassigned_reads
from ._cells import words
from ._grid import PLAIN_TABLE, Grid, Layout, trimmed
from ._notes import Notes
from ._numbers import is_number
from ._vocabulary import identifiers_name, is_id_header

ONE_SAMPLE = "one sample"
"""The format of a quantifier's output. The sample is named after the file."""
STRANDS = ("unstranded", "forward", "reverse")
_STAR_HEADER = ("gene", *STRANDS)
_STRANDED_SHARE = 0.8
"""A library is stranded if one strand has this share of the counts."""

# Best first. Counts keep their depth and precision, which normalised values have lost.
_PREFERRED = ("count", "counts", "numreads", "reads", "unstranded", "tpm", "cpm", "rpm", "fpkm", "rpkm")
_QUANTITIES = {
    *_PREFERRED,
    *("length", "len", "coverage", "cov", "estimate", "abundance", "abundances", "quantity", "stranded"),
    *("raw", "norm", "normalized", "normalised"),
    *("intensity", "lfq", "ibaq", "baq", "peptides", "signal", "stderr", "nbeads", "beads"),
}
# The candidates also name cell lines and treatments.
_UNAMBIGUOUS_QUANTITIES = _QUANTITIES - {"raw", "norm", "cov", "len"}
# Words that go with a quantity, as in "est_counts". `words` splits "iBAQ" and "miRNA", which leaves "i" and "mi".
_QUALIFIERS = {
    *("num", "read", "est", "estimated", "expected", "eff", "effective", "scaled", "median", "mean"),
    *("posterior", "first", "second", "uq", "per", "million", "i", "mi", "rna", "mapped", "unique", "iso"),
    *("pct", "pg", "log2", "corrected", "reporter", "pme", "avg"),
}


class _ColumnName(NamedTuple):
    """The two parts of a name such as "LFQ intensity S1". Either may be empty."""

    quantity: str
    sample: str


def headerless_layout(grid: Grid, pattern: str | None, notes: Notes) -> Layout | None:
    """STAR's and HTSeq's counts for one sample, which have no header; else None.

    If the user has a `pattern` for the columns, all three of STAR's are left for `choose_columns`.
    """
    first, last = trimmed(grid.cells(0)), grid.cells(-1)
    body = range(len(grid) - 1 if is_summary(last[0]) else len(grid))
    if len(first) == len(_STAR_HEADER) and is_unassigned_reads(first[0]):
        strands = STRANDS if pattern else [_strand(grid, body, notes)]
        values = [_STAR_HEADER.index(strand) for strand in strands]
        return Layout(ONE_SAMPLE, list(_STAR_HEADER), body, values, id_column=0)
    if len(first) == 2 and is_number(first[1]) and not is_id_header(first[0]):
        starts_with_gene = identifiers_name(first[:1]) == "genes" or is_symbol(first[0])
        if starts_with_gene or is_unassigned_reads(last[0]):
            return Layout(ONE_SAMPLE, ["gene", "count"], body, values=[1], id_column=0)
    return None


def _strand(grid: Grid, body: range, notes: Notes) -> str:
    """Which of STAR's three columns suits the library."""
    rows = (grid.exact_cells(row, len(_STAR_HEADER)) for row in body)
    genes = (cells for cells in rows if not is_unassigned_reads(cells[0]))
    counts = [[int(re.sub(r"\D", "", cell) or 0) for cell in cells[2:]] for cells in genes]
    forward, reverse = np.reshape(counts, (-1, 2)).sum(axis=0)
    forward_share = (forward + 1) / (forward + reverse + 2)
    if forward_share > _STRANDED_SHARE:
        strand = "forward"
    elif forward_share < 1 - _STRANDED_SHARE:
        strand = "reverse"
    else:
        strand = "unstranded"
    notes.add(f"Took STAR's {strand} counts, as the strands' totals suggest.")
    return strand


def choose_columns(layout: Layout, pattern: str | None, genes_in: str | None, notes: Notes) -> Layout:
    """Narrow the values to the columns that the user's `pattern` finds, and make sure each sample has only one."""
    if pattern is not None:
        layout = _matching_columns(layout, pattern, notes)
    if layout.format == ONE_SAMPLE and len(layout.values) > 1:
        raise ValueError(f"columns={pattern!r} matches several quantities of one sample.")
    if layout.format != PLAIN_TABLE or genes_in == "columns":
        return layout
    names = {at: layout.header[at] for at in layout.values}
    parts = {at: _split_name(name) for at, name in names.items()}
    if _describe_one_sample(list(parts.values())):
        best = min((at for at in names if not parts[at].sample), key=lambda at: _rank(names[at]))
        notes.add(f"This is one sample's file. Took its column {names[best]!r}.")
        return replace(layout, format=ONE_SAMPLE, values=[best], genes_in="rows")
    # Under repeated sample names, a second row of the header may name the quantity, as in Firehose's files.
    for _, cells in layout.column_annotations:
        if len(set(names.values())) < len(names) and all(_split_name(cells[at]).quantity for at in names):
            parts = {at: _ColumnName(cells[at], name) for at, name in names.items()}
    _refuse_several_quantities(names, parts)
    return layout


def _matching_columns(layout: Layout, pattern: str, notes: Notes) -> Layout:
    """Keep the columns that `pattern` finds in any row of the header. Its group, if any, is the sample's name."""
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise ValueError(f"columns={pattern!r} is not a regular expression: {error}.") from None
    header, values = list(layout.header), []
    candidates = sorted([*layout.values, *layout.row_annotations])
    for at in candidates:
        if found := search(header[at]):
            header[at] = next(filter(None, found.groups()), header[at])
        if found or any(search(cells[at]) for _, cells in layout.column_annotations):
            values.append(at)
    if not values:
        raise ValueError(
            f"columns={pattern!r} matches none of {some((header[at] for at in candidates), 12)}."
        )
    notes.add(f"Read the {len(values):,} columns that match {pattern!r}.")
    annotations = [at for at in layout.row_annotations if at not in set(values)]
    return replace(layout, header=header, values=values, row_annotations=annotations, genes_in="rows")


def _refuse_several_quantities(names: dict[int, str], parts: dict[int, _ColumnName]) -> None:
    """Refuse a table if most of its columns belong to samples with several quantities, and suggest a pattern."""
    by_sample = defaultdict(set)
    for quantity, sample in parts.values():
        by_sample[sample].add(quantity)
    several = [found for found in by_sample.values() if len(found) > 1 and _any_is_unambiguous(found)]
    if sum(map(len, several)) > len(names) / 2:
        quantities = sorted(filter(None, several[0]), key=_rank)
        best_columns = [names[at] for at in names if parts[at].quantity == quantities[0]]
        raise ValueError(
            f"the columns hold several quantities for each sample: {some(quantities)}. Pick one with columns= "
            f"(--columns), a pattern such as '{_suggested_pattern(best_columns, quantities[0])}'."
        )


def _describe_one_sample(parts: list[_ColumnName]) -> bool:
    """Whether a quantity stands alone, and any other columns only qualify one, as "FPKM_conf_lo" does."""
    without_sample = {word for quantity, sample in parts if not sample for word in quantity.split()}
    if all(not sample for _, sample in parts):
        return bool(without_sample & _QUANTITIES)
    return bool(without_sample.intersection(_PREFERRED)) and all(
        quantity and not re.search(r"\d", sample) for quantity, sample in parts
    )


def _any_is_unambiguous(quantities: set[str]) -> bool:
    return any(word in _UNAMBIGUOUS_QUANTITIES for quantity in quantities for word in quantity.split())


def _suggested_pattern(names: list[str], quantity: str) -> str:
    """A regular expression that finds these columns, with the sample's name as its group.

    >>> _suggested_pattern(["LFQ intensity S1", "LFQ intensity S2"], "lfq intensity")
    '^LFQ intensity (\\\\S+)$'
    """
    # What all the names start and end with, in whole words.
    start = re.sub(r"[^\W_]*$", "", _common_start(names))
    end = re.sub(r"^[^\W_]*", "", _common_start([name[::-1] for name in names])[::-1])
    if len(names) < 2 or not set(words(quantity)) & set(words(f"{start} {end}")):
        return "(?i)" + ".?".join(words(quantity))
    middle = ".+" if any(" " in name[len(start) : len(name) - len(end)] for name in names) else r"\S+"
    return f"^{re.escape(start)}({middle}){re.escape(end)}$".replace("\\ ", " ")


def _common_start(names: list[str]) -> str:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in shared)


def _split_name(name: str) -> _ColumnName:
    """Sort the words of a column's name into those of a quantity and those of a sample.

    >>> [tuple(_split_name(name)) for name in ("LFQ intensity S1", "NumReads", "first_born")]
    [('lfq intensity', 's1'), ('num reads', ''), ('', 'first born')]
    """
    found = words(re.sub(r"(?i)log2(?=[a-z])", "log2 ", name))
    if _QUANTITIES.isdisjoint(found) and not _QUALIFIERS.issuperset(found):
        return _ColumnName("", " ".join(found))
    known = _QUANTITIES | _QUALIFIERS
    quantity = [word for word in found if word in known]
    sample = [word for word in found if word not in known]
    return _ColumnName(" ".join(quantity), " ".join(sample))


def _rank(name: str) -> tuple[int, int]:
    """A sort key that puts the best quantity first: LFQ, then by `_PREFERRED`, lengths last; shorter names first."""
    found = words(name)
    if "lfq" in found:
        return -1, 0
    if "intensity" in found:  # MaxQuant's "Reporter intensity count" is no count of reads.
        return len(_PREFERRED), len(found)
    ranks = [_PREFERRED.index(word) for word in found if word in _PREFERRED]
    unranked = len(_PREFERRED) + 1 if "length" in found else len(_PREFERRED)
    return max(ranks, default=unranked), len(found)
