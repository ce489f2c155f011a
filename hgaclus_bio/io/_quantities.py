"""Columns that hold several quantities of one sample, such as its counts and its TPM, are not several samples."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..core.runtime.naming import some
from ._annotations import words
from ._grid import Grid, Layout
from ._notes import Notes
from ._vocabulary import is_counter

ONE_SAMPLE = "one sample"
"""The format of a quantifier's output. The sample is named after the file."""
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
        "stranded",
        "raw",
        "norm",
        "normalized",
        "normalised",
    ),
    *("intensity", "lfq", "ibaq", "baq", "peptides", "signal", "stderr", "nbeads", "beads"),
}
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
        "pme",
        "avg",
    ),
}


def headerless_layout(grid: Grid, notes: Notes) -> Layout | None:
    """STAR's and HTSeq's counts for one sample, which have no header but their tallies of unassigned reads."""
    first, last = grid.cells(0), grid.cells(-1)
    if is_counter(first[0]) and len(first) == 4:
        rows = (grid.fitted(row, 4) for row in range(len(grid)))
        forward, reverse = np.array([cells[2:] for cells in rows if not is_counter(cells[0])], float).sum(
            axis=0
        )
        share = forward / max(forward + reverse, 1)
        column = 2 if share > STRANDED_SHARE else 3 if share < 1 - STRANDED_SHARE else 1
        notes.add(
            f"Took STAR's {('unstranded', 'forward', 'reverse')[column - 1]} counts, as the strands' totals suggest."
        )
        return Layout(ONE_SAMPLE, ["gene", "unstranded", "forward", "reverse"], range(len(grid)), [column], 0)
    if (
        len(first) == 2
        and re.fullmatch(r"[\d.]+(e[+-]?\d+)?", first[1])
        and (is_counter(last[0]) or first[0][:3] == "ENS")
    ):
        return Layout(ONE_SAMPLE, ["gene", "count"], range(len(grid)), [1], 0)
    return None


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
    if all(not sample for _, sample in parts.values()) and any(quantity for quantity, _ in parts.values()):
        best = min(names, key=lambda at: _rank(names[at]))
        notes.add(f"This is one sample's file. Took its column {names[best]!r}.")
        return replace(layout, format=ONE_SAMPLE, values=[best], genes_in="rows")
    # A second row of the header may name the quantity, as in Firehose's files.
    for _, cells in layout.column_annotations:
        if len(set(names.values())) < len(names) and all(_quantity_and_sample(cells[at])[0] for at in names):
            parts = {at: (cells[at], name) for at, name in names.items()}
    by_sample = defaultdict(set)
    for quantity, sample in parts.values():
        by_sample[sample].add(quantity)
    repeated = [quantities for quantities in by_sample.values() if len(quantities) > 1]
    if 2 * sum(map(len, repeated)) > len(names):
        quantities = sorted(filter(None, repeated[0]), key=_rank)
        raise ValueError(
            f"the columns hold several quantities for each sample: {some(quantities)}. Pick one with columns= "
            f"(--columns), a pattern such as {'(?i)' + '.?'.join(words(quantities[0]))!r}."
        )
    return layout


def _quantity_and_sample(name: str) -> tuple[str, str]:
    """
    >>> _quantity_and_sample("LFQ intensity S1"), _quantity_and_sample("NumReads"), _quantity_and_sample("first_born")
    (('lfq intensity', 's1'), ('num reads', ''), ('', 'first born'))
    """
    found = words(name)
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
    ranks = [_PREFERRED.index(word) for word in found if word in _PREFERRED]
    return max(ranks, default=len(_PREFERRED) + ("length" in found)), len(found)
