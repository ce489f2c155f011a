"""The yeast cell cycle, its known phases and its gene sets."""

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from .. import pp
from ._manifest import Manifest, manifest

_UNKNOWN_PROCESS = "GO:0008150"
"""The root of the ontology, which marks the genes whose process is unknown."""


def yeast(*, prepared: bool = True, labelled: bool = False) -> AnnData:
    """Load two cell cycles of budding yeast (Cho et al. 1998), **with genes in rows**, ready to cluster.

    The files come from HGACLUS_DATA_DIR, or are downloaded once.

    Parameters
    ----------
    prepared
        Drop the 90-minute array, clip, keep the genes that vary and standardise each. False gives the raw
        intensities of all 6,601 probe sets.
    labelled
        Give instead the 384 genes of known phase at all 17 times, as Yeung et al. (2001) standardised them.

    Returns
    -------
    An AnnData with each gene's systematic name in ``obs["orf"]`` and its phase, where known, in
    ``obs["label"]``. ``var["minutes"]`` has the times, and ``uns["dataset"]`` a description.
    """
    about = manifest("yeast")
    # The file's header is shifted by one column.
    known = pd.read_csv(about.fetch("phases"), skiprows=1, header=None, index_col=0).dropna(axis=1)
    phase_numbers = known.pop(1)  # They count from 1. The other columns are the time course.
    phases = pd.Series(
        pd.Categorical.from_codes(phase_numbers - 1, about.settings["phases"]), _orfs(known.index)
    )
    if labelled:
        return about.finish(_time_course(known, phases, about), prepared=False)
    intensities = pd.read_csv(about.fetch("expression"), sep=r"\s+", index_col=0)
    genes = _time_course(intensities, phases, about)
    if not prepared:
        return about.finish(genes, prepared=False)
    kept = ~genes.var["minutes"].isin(about.settings["dropped_minutes"])
    # The preparation steps expect genes in columns.
    genes = about.finish(genes[:, kept].copy().T, prepared=True).T.copy()
    pp.standardize_rows(genes)
    return genes


def yeast_gene_sets() -> dict[str, list[str]]:
    """Load the GO slim biological processes of yeast (Saccharomyces Genome Database), for `tl.enrichment`.

    Returns
    -------
    The systematic names of each process's protein-coding genes.
    """
    columns = ["orf", "symbol", "id", "aspect", "term", "go", "kind"]
    table = pd.read_csv(manifest("yeast").fetch("gene_sets"), sep="\t", names=columns)
    is_known_process = (table["aspect"] == "P") & (table["go"] != _UNKNOWN_PROCESS)
    table = table[is_known_process & table["kind"].str.startswith("ORF")]
    return {term: sorted(set(orfs)) for term, orfs in table.groupby("term")["orf"]}


def _orfs(probes: pd.Index) -> pd.Index:
    """A probe set such as YBR045c/GIP1 measures the open reading frame YBR045C."""
    return probes.str.split("/").str[0].str.upper().rename(None)


def _time_course(values: pd.DataFrame, phases: pd.Series, about: Manifest) -> AnnData:
    orfs, minutes = _orfs(values.index), about.settings["minutes_apart"] * np.arange(values.shape[1])
    obs = pd.DataFrame({"orf": orfs, "label": phases.reindex(orfs).array}, make_index_unique(orfs))
    var = pd.DataFrame({"minutes": minutes}, [f"{minute} min" for minute in minutes])
    return AnnData(np.ascontiguousarray(values, np.float64), obs, var)
