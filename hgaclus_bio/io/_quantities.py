"""Columns that hold several quantities of one sample, such as its counts and its TPM, are not several samples."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile

import numpy as np

from .._gene_ids.symbols import is_symbol
from ..core.runtime.naming import some
from ._annotations import words
from ._grid import Grid, Layout, trimmed
from ._notes import Notes
from ._numbers import is_number
from ._vocabulary import identifiers_name, is_counter, is_id_header, is_summary

ONE_SAMPLE = "one sample"
"""The format of a quantifier's output. The sample is named after the file."""
STRANDS = ("unstranded", "forward", "reverse")
STRANDED_SHARE = 0.8
"""A library is stranded if one strand has this share of the counts."""

# Best first. Counts keep their depth and precision, which normalised values have lost.
_PREFERRED = ("count", "counts", "numreads", "reads", "unstranded", "tpm", "cpm", "rpm", "fpkm", "rpkm")
_QUANTITIES = {
    *_PREFERRED,
    *(
        "length",
        "len",
        "coverage",
        "cov",
        "estimate",
        "abundance",
        "abundances",
        "quantity",
        "stranded",
        "raw",
        "norm",
        "normalized",
        "normalised",
    ),
    *("intensity", "lfq", "ibaq", "baq", "peptides", "signal", "stderr", "nbeads", "beads"),
}
_OTHER_MEANINGS = {"raw", "norm", "cov", "len"}
_QUALIFIERS = {
    *(
        "num",
        "read",
        "est",
        "estimated",
        "expected",
        "eff",
        "effective",
        "scaled",
        "median",
        "mean",
        "posterior",
    ),
    *(
        "first",
        "second",
        "uq",
        "per",
        "million",
        "i",
        "mi",
        "rna",
        "mapped",
        "unique",
        "iso",
        "pct",
        "pg",
        "log2",
        "corrected",
        "reporter",
        "pme",
        "avg",
    ),
}


def headerless_layout(grid: Grid, columns: str | None, notes: Notes) -> Layout | None:
    """STAR's and HTSeq's counts for one sample, which have no header. `columns` may choose among STAR's."""
    first, last = trimmed(grid.cells(0)), grid.cells(-1)
    body = range(len(grid) - is_summary(last[0]))
    if len(first) == 4 and is_counter(first[0]):
        values = [1, 2, 3] if columns else [1 + STRANDS.index(_strand(grid, body, notes))]
        return Layout(ONE_SAMPLE, ["gene", *STRANDS], body, values, 0)
    if len(first) == 2 and is_number(first[1]) and not is_id_header(first[0]):
        is_gene = identifiers_name(first[:1]) == "genes" or is_symbol(first[0])
        return Layout(ONE_SAMPLE, ["gene", "count"], body, [1], 0) if is_gene or is_counter(last[0]) else None
    return None


def _strand(grid: Grid, body: range, notes: Notes) -> str:
    rows = (cells for row in body if not is_counter((cells := grid.fitted(row, 4))[0]))
    counts = [[int(re.sub(r"\D", "", cell) or 0) for cell in cells[2:]] for cells in rows]
    forward, reverse = np.reshape(counts, (-1, 2)).sum(axis=0)
    share = (forward + 1) / (forward + reverse + 2)
    strand = STRANDS[1 if share > STRANDED_SHARE else 2 if share < 1 - STRANDED_SHARE else 0]
    notes.add(f"Took STAR's {strand} counts, as the strands' totals suggest.")
    return strand


def chosen_columns(layout: Layout, pattern: str | None, genes_in: str | None, notes: Notes) -> Layout:
    """The columns that the user's `pattern` finds, and of those one for each sample."""
    layout = layout if pattern is None else matching_columns(layout, pattern, notes)
    if layout.format == ONE_SAMPLE and len(layout.values) > 1:
        raise ValueError(f"columns={pattern!r} matches several quantities of one sample.")
    return one_quantity(layout, notes) if layout.format == "table" and genes_in != "columns" else layout


def matching_columns(layout: Layout, pattern: str, notes: Notes) -> Layout:
    """Keep the columns that `pattern` finds in any row of the header. Its group, if any, is the sample's name."""
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise ValueError(f"columns={pattern!r} is not a regular expression: {error}.") from None
    header, values = list(layout.header), []
    others = sorted([*layout.values, *layout.row_annotations])
    for at in others:
        if found := search(header[at]):
            header[at] = next(filter(None, found.groups()), header[at])
        if found or any(search(cells[at]) for _, cells in layout.column_annotations):
            values.append(at)
    if not values:
        raise ValueError(f"columns={pattern!r} matches none of {some((header[at] for at in others), 12)}.")
    notes.add(f"Read the {len(values):,} columns that match {pattern!r}.")
    annotations = [at for at in layout.row_annotations if at not in set(values)]
    return replace(layout, header=header, values=values, row_annotations=annotations, genes_in="rows")


def one_quantity(layout: Layout, notes: Notes) -> Layout:
    """A table of one sample's quantities gives its counts. One with several for each of many samples is refused."""
    names = {at: layout.header[at] for at in layout.values}
    parts = {at: _quantity_and_sample(name) for at, name in names.items()}
    if _describe_one_sample(list(parts.values())):
        best = min((at for at in names if not parts[at][1]), key=lambda at: _rank(names[at]))
        notes.add(f"This is one sample's file. Took its column {names[best]!r}.")
        return replace(layout, format=ONE_SAMPLE, values=[best], genes_in="rows")
    # A second row of the header may name the quantity, as in Firehose's files.
    for _, cells in layout.column_annotations:
        if len(set(names.values())) < len(names) and all(_quantity_and_sample(cells[at])[0] for at in names):
            parts = {at: (cells[at], name) for at, name in names.items()}
    by_sample = defaultdict(set)
    for quantity, sample in parts.values():
        by_sample[sample].add(quantity)
    repeated = [
        quantities for quantities in by_sample.values() if len(quantities) > 1 and _are_telling(quantities)
    ]
    if 2 * sum(map(len, repeated)) > len(names):
        quantities = sorted(filter(None, repeated[0]), key=_rank)
        chosen = [names[at] for at in names if parts[at][0] == quantities[0]]
        raise ValueError(
            f"the columns hold several quantities for each sample: {some(quantities)}. Pick one with columns= "
            f"(--columns), a pattern such as '{_pattern(chosen, quantities[0])}'."
        )
    return layout


def _describe_one_sample(parts: list[tuple[str, str]]) -> bool:
    """Whether a quantity stands alone, and any other columns only qualify one, as "FPKM_conf_lo" does."""
    bare = {word for quantity, sample in parts if not sample for word in quantity.split()}
    if all(not sample for _, sample in parts):
        return bool(bare & _QUANTITIES)
    return bool(bare.intersection(_PREFERRED)) and all(
        quantity and not re.search(r"\d", sample) for quantity, sample in parts
    )


def _are_telling(quantities: set[str]) -> bool:
    """Words such as "raw", "cov" and "len" name cell lines and treatments too."""
    return any(word in _QUANTITIES - _OTHER_MEANINGS for quantity in quantities for word in quantity.split())


def _pattern(names: list[str], quantity: str) -> str:
    """One that finds these columns, with the sample's name as its group.

    >>> _pattern(["LFQ intensity S1", "LFQ intensity S2"], "lfq intensity")
    '^LFQ intensity (\\\\S+)$'
    """
    start = re.sub(r"[^\W_]*$", "", _common_start(names))
    end = re.sub(r"^[^\W_]*", "", _common_start([name[::-1] for name in names])[::-1])
    if len(names) < 2 or not set(words(quantity)) & set(words(f"{start} {end}")):
        return "(?i)" + ".?".join(words(quantity))
    middle = ".+" if any(" " in name[len(start) : len(name) - len(end)] for name in names) else r"\S+"
    return f"^{re.escape(start)}({middle}){re.escape(end)}$".replace("\\ ", " ")


def _common_start(names: list[str]) -> str:
    return "".join(
        letters[0] for letters in takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False))
    )


def _quantity_and_sample(name: str) -> tuple[str, str]:
    """
    >>> _quantity_and_sample("LFQ intensity S1"), _quantity_and_sample("NumReads"), _quantity_and_sample("first_born")
    (('lfq intensity', 's1'), ('num reads', ''), ('', 'first born'))
    """
    found = words(re.sub(r"(?i)log2(?=[a-z])", "log2 ", name))
    if not _QUANTITIES.intersection(found) and not _QUALIFIERS.issuperset(found):
        return "", " ".join(found)
    known = _QUANTITIES | _QUALIFIERS
    return " ".join(word for word in found if word in known), " ".join(
        word for word in found if word not in known
    )


def _rank(name: str) -> tuple[int, int]:
    found = words(name)
    if "lfq" in found:
        return -1, 0
    if "intensity" in found:  # MaxQuant's "Reporter intensity count" is no count of reads.
        return len(_PREFERRED), len(found)
    ranks = [_PREFERRED.index(word) for word in found if word in _PREFERRED]
    return max(ranks, default=len(_PREFERRED) + ("length" in found)), len(found)
