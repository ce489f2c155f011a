"""A cohort that is stored as one file for each sample, as STAR, HTSeq, salmon, kallisto, RSEM and the GDC leave it."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_high

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.runtime.naming import some
from ._files import read_bytes
from ._notes import Notes

# The endings of samples' files. A file's kind is its position here. Where a sample has several, the first is read.
_KINDS = tuple(
    re.compile(rf"(?i)[._-]?(?:{ending})(?:\.(?:gz|bz2|xz|zst))?$")
    for ending in (
        r"ReadsPerGene\.out\.tab",
        r"rna_seq\.(augmented_)?star_gene_counts\.tsv",
        r"quant\.genes\.sf",
        r"quant\.sf",
        r"abundance\.tsv",
        r"(rsem\.)?genes\.results",
        r"(rsem\.)?isoforms\.results",
        r"(htseq|featurecounts|[._-](gene_?|read_?)?counts?)([._-]counts?)?(\.txt|\.tsv|\.tab|\.csv)?",
        r"\.(txt|tsv|tab|tabular|csv|sf|out)",
    )
)
_NAMED_AS_COUNTS = len(_KINDS) - 2
"""Kinds before this one are named by a tool. From it on, people chose the names, and may keep other tables there."""
_LENGTH_FOLD = 2
"""Any other table is a sample's file if its number of lines is within this factor of the usual one."""
_OTHER_FILES = re.compile(
    r"(?i)^(samples?|sample.?sheet|design|targets)\.|sheet|manifest|readme|metadata|clinical|annotations"
)


def sample_files(folder: Path, notes: Notes) -> list[Path]:
    """A file for each sample, from the folder or any below it."""
    files = sorted(
        path for path in folder.rglob("[!.]*") if path.is_file() and not path.parent.name.startswith(".")
    )
    kinds = {path: kind for path in files if (kind := _kind(path)) is not None}
    if from_tools := {path: kind for path, kind in kinds.items() if kind < _NAMED_AS_COUNTS}:
        return _of_one_kind(from_tools)
    tables = [path for path in kinds if not _OTHER_FILES.search(path.name)]
    if not tables:
        raise ValueError("this folder holds neither a 10x matrix nor a file of counts for each sample.")
    lengths = {path: read_bytes(path).count(b"\n") for path in tables}
    counts = {path for path in tables if kinds[path] == _NAMED_AS_COUNTS}
    usual = median_high(lengths[path] for path in counts or tables)
    found = [
        path
        for path in tables
        if path in counts or usual / _LENGTH_FOLD <= lengths[path] <= usual * _LENGTH_FOLD
    ]
    if others := [path.name for path in tables if path not in found]:
        notes.warn(f"Left out {some(others)}, since the samples' files have about {usual:,} lines.")
    return found


def _kind(path: Path) -> int | None:
    return next((number for number, kind in enumerate(_KINDS) if kind.search(path.name)), None)


def _of_one_kind(kinds: dict[Path, int]) -> list[Path]:
    """The files of the best kind that every sample has."""
    samples = {(path.parent, sample_name(path)) for path in kinds}
    by_kind = [[path for path, own in kinds.items() if own == kind] for kind in sorted(set(kinds.values()))]
    if complete := [files for files in by_kind if len(files) == len(samples)]:
        return complete[0]
    raise ValueError(
        f"the samples' files are of different kinds, such as {by_kind[0][0]} and {by_kind[1][0]}. List the "
        "files to read."
    )


def sample_name(path: Path) -> str:
    """The file's name without what its tool adds; or its folder's, if that leaves nothing.

    >>> sample_name(Path("a/S1_ReadsPerGene.out.tab")), sample_name(Path("a/S2/quant.sf"))
    ('S1', 'S2')
    """
    name = next((kind.sub("", path.name) for kind in _KINDS if kind.search(path.name)), path.stem)
    return name or path.resolve().parent.name


def stack_samples(samples: Sequence[AnnData], paths: Sequence[Path]) -> AnnData:
    """Combine single samples into a cohort. They must list the same genes, in any order."""
    genes, rows = samples[0].var_names, []
    for sample, path in zip(samples, paths, strict=True):
        if sample.n_obs > 1:
            raise ValueError(f"{path} holds {sample.n_obs:,} samples, and not one. Read it by itself.")
        if sample.var_names.equals(genes):
            rows.append(sample.X[0])
        elif genes.is_unique and sample.n_vars == len(genes) and genes.isin(sample.var_names).all():
            rows.append(sample.X[0, sample.var_names.get_indexer(genes)])
        else:
            differing = some(genes.symmetric_difference(sample.var_names), 3)
            raise ValueError(
                f"{path} and {paths[0]} list different genes, such as {differing}. Quantify them alike."
            )
    names = pd.Index([sample.obs_names[0] for sample in samples])
    if not names.is_unique:
        names = pd.Index(distinct_parts(paths))
    return AnnData(np.array(rows), pd.DataFrame(index=names), samples[0].var)


def distinct_parts(paths: Sequence[Path]) -> list[str]:
    """What differs between these paths, apart from their extensions.

    >>> distinct_parts([Path("a/brca.rna.csv.gz"), Path("a/brca.methylation.csv")])
    ['rna', 'methylation']
    """
    stems = [re.sub(r"(?i)(\.\w+)?(\.(gz|bz2|xz|zst|zip))?$", "", path.name, count=1) for path in paths]
    words = [
        [*path.resolve().parent.parts, *stem.split(".")] for path, stem in zip(paths, stems, strict=True)
    ]
    shared = set(words[0]).intersection(*words)
    return [".".join(word for word in own if word not in shared) or own[-1] for own in words]
