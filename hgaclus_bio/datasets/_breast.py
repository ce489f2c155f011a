"""A breast cancer cohort with follow-up."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ._manifest import manifest


def breast(*, prepared: bool = True) -> AnnData:
    """Load 150 breast tumours and 922 genes with clinical data and follow-up (van de Vijver et al. 2002).

    The file comes from HGACLUS_DATA_DIR, or is downloaded once. Reading it does not need R.

    Parameters
    ----------
    prepared
        Impute the 361 missing values. False leaves them NaN.

    Returns
    -------
    An AnnData of log ratios, with ``var["symbol"]``. ``obs["label"]`` is the oestrogen receptor status. Times,
    in days, and events are ``t.os`` and ``e.os`` for overall survival, and ``t.dmfs`` and ``e.dmfs`` for distant
    metastasis. ``uns["dataset"]`` has a description.
    """
    import rdata

    about = manifest("breast")
    objects = rdata.read_rda(about.fetch("expression"))
    sheet, genes = objects["demo.nkis"], objects["annot.nkis"]
    obs = pd.DataFrame(
        {name: _storable(values) for name, values in sheet.drop(columns=["dataset", "id"]).items()},
        list(map(str, sheet.index)),
    )
    obs.insert(0, "label", pd.Categorical.from_codes(obs["er"].astype(int), ["ER-", "ER+"]))
    var = pd.DataFrame(
        {"symbol": _storable(genes["NCBI.gene.symbol"]), "description": _storable(genes["Description"])},
        list(map(str, genes.index)),
    )
    adata = AnnData(np.array(objects["data.nkis"], np.float64, order="C"), obs, var)
    return about.finish(adata, prepared=prepared)


def _storable(values: pd.Series) -> np.ndarray | pd.Categorical:
    """Floats or categories, which every version of h5ad holds with their missing values."""
    if values.dtype.kind in "iuf":
        return values.to_numpy(float, na_value=np.nan)
    return pd.Categorical(values.to_numpy(object, na_value=None))
