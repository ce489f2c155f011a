"""The paper's three real data sets."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import io
from ._manifest import manifest


def nci60(*, prepared: bool = True) -> AnnData:
    """Load 59 cancer cell lines from nine tissues (Ross et al. 2000). Bundled.

    Parameters
    ----------
    prepared
        Keep the paper's 50 most variable genes. False gives all 6,830.

    Returns
    -------
    An AnnData of log ratios with the tissue in ``obs["label"]`` and a description in ``uns["dataset"]``.
    """
    return _bundled("nci60", prepared)


def cns1(*, prepared: bool = True) -> AnnData:
    """Load 25 classic and 9 desmoplastic medulloblastomas (Pomeroy et al. 2002, data set B). Bundled.

    Parameters
    ----------
    prepared
        Take logarithms, standardise each sample and keep 140 genes, which are chosen with the labels.
        False gives the intensities of all 5,893 probes.

    Returns
    -------
    An AnnData with the histology in ``obs["label"]`` and a description in ``uns["dataset"]``.
    """
    return _bundled("cns1", prepared)


def cns2(*, prepared: bool = True) -> AnnData:
    """Load 42 embryonal brain tumours and normal cerebella (Pomeroy et al. 2002, data set A).

    The file comes from HGACLUS_DATA_DIR, or is downloaded once.

    Parameters
    ----------
    prepared
        Clip, filter, take logarithms, standardise each sample and keep 50 genes, which are chosen with the
        labels. False gives the raw intensities of all 7,129 probes.

    Returns
    -------
    An AnnData with the five classes in ``obs["label"]`` and a description in ``uns["dataset"]``.
    """
    about = manifest("cns2")
    adata = io.read(about.fetch("expression"))
    adata.X = np.asarray(adata.X, np.float64)
    classes = about.settings["classes"]
    adata.obs["label"] = pd.Categorical([classes[name.split("_")[1]] for name in adata.obs_names])
    return about.finish(adata, prepared=prepared)


def _bundled(name: str, prepared: bool) -> AnnData:
    about = manifest(name)
    with np.load(about.fetch("expression")) as arrays:
        obs = pd.DataFrame({"label": pd.Categorical(arrays["labels"])}, arrays["samples"])
        var = pd.DataFrame(index=arrays["genes"])
        if "descriptions" in arrays:
            var["description"] = arrays["descriptions"]
        adata = AnnData(arrays["values"].astype(np.float64), obs, var)
    return about.finish(adata, prepared=prepared)
