"""Which collections of gene sets a workflow tests. One that cannot be tested costs only its own section."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .. import datasets, io
from ..datasets._gene_sets import COLLECTIONS, collection_manifest
from ..tl._gene_sets import GeneSetIds, NoOverlapError

OWN = "own"
"""The name of the user's collection."""
UNKNOWN_GENES = (
    "Too few of the measured genes have a human or mouse name that these sets know. Probes need a column of gene "
    "symbols."
)


class Collection(NamedTuple):
    name: str
    title: str
    sets: GeneSetIds | None
    fault: str = ""

    def record(self, fault: Exception | None = None) -> dict[str, Any]:
        """What a result keeps. Only a fault in the user's own sets is worth a warning."""
        reason = self.fault
        if fault is not None and self.name == OWN:
            warnings.warn(f"The gene sets were not tested. {fault}", stacklevel=2)
            reason = str(fault)
        elif fault is not None:
            reason = UNKNOWN_GENES
        n_sets = 0 if self.sets is None else len(self.sets.names)
        return {"name": self.name, "title": self.title, "n_sets": n_sets, "fault": reason}


def own_collection(gene_sets: Any) -> Collection | None:
    """The user's sets, read before the search so that a bad file is refused at once; None for named collections."""
    if gene_sets is None or gene_sets is False or _is_name(gene_sets):
        return None
    if not isinstance(gene_sets, Mapping | str | Path):
        raise TypeError(
            f"gene_sets must be one file, a dictionary, 'hallmark', 'go' or 'none', not {gene_sets!r}."
        )
    sets = GeneSetIds(gene_sets if isinstance(gene_sets, Mapping) else io.read_gmt(gene_sets))
    return Collection(
        OWN, "Gene sets" if isinstance(gene_sets, Mapping) else f"Gene sets of {Path(gene_sets).name}", sets
    )


def named_collections(gene_sets: Any, genes: Sequence[pd.DataFrame], symbols: str | None) -> list[Collection]:
    """By default all. Nothing is downloaded for genes that the bundled sets do not know."""
    if gene_sets is False or gene_sets == "none":
        return []
    bundled = _named("go")
    if gene_sets is None and not any(matches(bundled, var, symbols) for var in genes):
        return [bundled._replace(title="Hallmark sets and GO processes")]
    return [bundled if name == "go" else _named(name) for name in COLLECTIONS if gene_sets in (None, name)]


def matches(collection: Collection, var: pd.DataFrame, symbols: str | None) -> bool:
    try:
        return collection.sets is not None and bool(
            collection.sets.match({"var": var}, symbols if symbols in var else None)
        )
    except NoOverlapError:
        return False


def _named(name: str) -> Collection:
    title = collection_manifest(name).title
    try:
        return Collection(name, title, GeneSetIds(datasets.gene_sets(name)))
    except datasets.DatasetUnavailableError as error:
        warnings.warn(f"The {title} were not tested. {error}", stacklevel=2)
        return Collection(name, title, None, "They could not be downloaded.")


def _is_name(gene_sets: Any) -> bool:
    return (
        isinstance(gene_sets, str) and gene_sets in (*COLLECTIONS, "none") and not Path(gene_sets).is_file()
    )
