import warnings
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._anndata import result_key, select, stored
from ..core.geometry.source import Source
from ..core.prepare.expression import recognise_scale
from ._preparation import PROBE_ROWS, Preparation, blocks
from ._reference import Placement, Reference, aligned, match_genes, preparation_of
from ._slots import cluster_names, named, target


def predict(
    adata: AnnData,
    reference: AnnData | str | PathLike[str],
    key: str = "subtype",
    *,
    layer: str | None = None,
    use_rep: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Assign new samples, or one, to the clusters of an earlier result.

    Each sample is placed by itself, so its result does not depend on the others. Genes match by name, in any
    order. Missing genes are named in a warning and left out of the comparison, as are missing values; a sample
    needs at least half of the genes. Batch effects between the two cohorts are not corrected.

    Parameters
    ----------
    adata
        The new samples, on the scale that the reference had. A `tl.subtypes` result repeats its own preparation.
    reference
        The object with the result, or the path of its h5ad file, from which the matrix is not read.
    key
        The result: one of `tl.subtypes`, `tl.hgaclus`, `tl.som` or a rival method.
    layer
        A layer of `adata` to use. The default is the reference's layer if `adata` has it, and else ``X``.
    use_rep
        For a result made on a representation such as a PCA: the key of ``adata.obsm`` that holds the new samples
        in those same coordinates. A PCA of their own is not that.
    key_added
        The key under which the result is written; `key` by default.
    copy
        Return a copy with the result, and leave `adata` alone.

    Returns
    -------
    The copy if ``copy=True``, else None. These slots are written:

    ``obs[key_added]``
        The nearest cluster, with the reference's categories.
    ``obs[key_added + "_confidence"]``
        From 0 to 1: that cluster's probability against the others, times its agreement under resampling in a
        `tl.subtypes` reference. It is 0 for an outlier.
    ``obs[key_added + "_runner_up"]``
        The second nearest cluster.
    ``obs[key_added + "_outlier"]``
        True for a sample unlike every cluster.
    ``uns[key_added + "_prediction"]``
        `n_clusters` and `missing_genes`.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> cohort, new = AnnData(np.array([[0.0], [1], [2], [10], [12]])), AnnData(np.array([[11.0], [90]]))
    >>> hb.tl.hgaclus(cohort, 2)
    >>> hb.tl.predict(new, cohort, "hgaclus")
    >>> new.obs["hgaclus"].tolist(), new.obs["hgaclus_outlier"].tolist()
    (['1', '1'], [False, True])
    """
    written = result_key(key if key_added is None else key_added, key)
    reference = _opened(reference)
    result = stored(reference, key)
    if "model" not in result:
        raise ValueError(
            f"uns[{key!r}] has no cluster centres to compare with. A result on a distance matrix has none, and "
            "neither have those of tl.consensus and tl.choose_k."
        )
    model, params, preparation = result["model"], result["params"], preparation_of(result)
    names = cluster_names(len(model["centers"]), params.get("restrict_to"))
    metric = params["metric"] if preparation is None else preparation.geometry
    known = Reference.of(model, metric, preparation)

    missing = np.empty(0, object)
    if model.get("genes") is None:
        source, positions = _in_representation(adata, use_rep, layer, params, known)
    else:
        if use_rep is not None:
            raise ValueError(f"use_rep={use_rep!r} cannot apply: the reference was clustered on its genes.")
        earlier = result.get("input", params).get("layer")
        layer = earlier if layer is None and earlier is not None and earlier in adata.layers else layer
        source = select(adata, metric=metric, layer=layer, mask_var=None).points.source
        genes = np.asarray(model["genes"] if preparation is None else preparation.genes, object)
        positions = match_genes(adata.var_names, genes, known.weights)
        missing = genes[(positions < 0) & (known.weights > 0)]
    if preparation is not None:
        _check_scale(source, preparation)
    parts = [known.place(values, adata.obs_names[span]) for span, values in aligned(source, positions)]
    placed = Placement(*map(np.concatenate, zip(*parts, strict=True)))
    if placed.outlier.sum() > max(2, adata.n_obs / 2):
        message = f"{placed.outlier.sum():,} of {adata.n_obs:,} samples are unlike every cluster."
        warnings.warn(f"{message} Are they on the reference's scale and platform?", stacklevel=2)

    adata = target(adata, copy)
    adata.obs[written] = named(placed.labels, names)
    adata.obs[f"{written}_confidence"] = placed.confidence
    adata.obs[f"{written}_runner_up"] = named(placed.runner_up, names)
    adata.obs[f"{written}_outlier"] = placed.outlier
    adata.uns[f"{written}_prediction"] = {"n_clusters": len(names), "missing_genes": missing}
    if f"{key}_colors" in reference.uns and not params.get("restrict_to"):
        adata.uns[f"{written}_colors"] = list(reference.uns[f"{key}_colors"])
    else:
        adata.uns.pop(f"{written}_colors", None)
    return adata if copy else None


def _opened(reference: Any) -> AnnData:
    if isinstance(reference, AnnData):
        return reference
    if not isinstance(reference, str | PathLike):
        raise TypeError(
            f"reference must be an AnnData object or an h5ad path, not {type(reference).__name__}."
        )
    import h5py
    from anndata.io import read_elem

    with open(reference, "rb") as handle, warnings.catch_warnings(action="ignore"):  # noqa: PTH123
        try:
            with h5py.File(handle) as file:
                return AnnData(uns=read_elem(file["uns"]))
        except (OSError, KeyError) as error:
            raise ValueError(
                f"reference={str(reference)!r} is not an h5ad file with a result in it."
            ) from error


def _in_representation(
    adata: AnnData, use_rep: str | None, layer: str | None, params: dict[str, Any], known: Reference
) -> tuple[Source, Any]:
    if use_rep is None:
        raise ValueError(
            f"The reference was clustered on {params['matrix']}, not on genes. Project the new samples into those "
            "coordinates, for example with scanpy.tl.ingest, and name them with use_rep."
        )
    source = select(adata, use_rep=use_rep, n_pcs=params.get("n_pcs"), layer=layer).points.source
    if source.shape[1] != len(known.weights):
        raise ValueError(
            f"use_rep={use_rep!r} has {source.shape[1]} columns, and the reference {len(known.weights)}."
        )
    return source, np.arange(source.shape[1])


def _check_scale(source: Source, preparation: Preparation) -> None:
    """Refuse logarithms where the reference had none, and the reverse."""
    _, values = next(blocks(source.subset(slice(PROBE_ROWS))))
    if not len(values := values[~np.isnan(values).all(axis=1)]):
        return
    scale, peak = recognise_scale(values), np.median(pd.DataFrame(values).max(axis=1))
    far = preparation.peak > 0 and not preparation.peak / 10 < peak < 10 * preparation.peak
    if far and (scale == "log") != (preparation.scale == "log"):
        raise ValueError(
            f"The reference had {preparation.scale} values, up to about {preparation.peak:,.4g}, and these look "
            f"like {scale} values, up to about {peak:,.4g}. Give both on the same scale."
        )
