import warnings
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import layout, result_key, select, stored
from .._anndata.formats import genes_of, model_of
from .._anndata.genes import match_genes, take_columns
from .._anndata.selection import text_categories
from .._anndata.slots import RATINGS, is_result, make_room, owned
from ..core.geometry.source import Source
from ..core.prepare.preparation import probe_of
from ..core.subtypes.assignment import Placement
from ..core.subtypes.model import SubtypeModel
from ._nuisances import design_of
from ._wording import set_aside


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
    that lacks over half of the genes gets no label. The reference's batches and covariates are removed where `adata`
    has the same columns. A batch that the reference did not have is not corrected.

    For a result that was restricted to some clusters of another, that other is predicted first, and only the samples
    in those clusters are divided further. If it was restricted by an annotation, `adata`'s own column is used.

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
    The copy if ``copy=True``, else None. These slots are written, and an earlier result's under that key are removed:

    ``obs[key_added]``
        The nearest cluster, with the reference's categories.
    ``obs[key_added + "_confidence"]``
        From 0 to 1: that cluster's probability against the others, times its agreement under resampling in a
        `tl.subtypes` reference. It is 0 for an outlier, and missing if there is only one cluster.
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
    ratings, missing = _ratings(adata, reference, key, layer, use_rep)
    if (unlabelled := (ratings[""].isna() & ratings["_outlier"]).to_numpy()).any():
        if unlabelled.all():
            raise ValueError(
                "No sample can be placed: each is constant, or lacks over half of the genes in use."
            )
        warnings.warn(set_aside(adata.obs_names[unlabelled]), stacklevel=2)
    if (n_unlike := ratings["_outlier"][~unlabelled].sum()) > max(2, adata.n_obs / 2):
        message = f"{n_unlike:,} of {adata.n_obs:,} samples are unlike every cluster."
        warnings.warn(f"{message} Are they on the reference's scale and platform?", stacklevel=2)

    result, colors = stored(reference, key), reference.uns.get(f"{key}_colors")
    # Predicting a cohort from itself must not cost it the model.
    keep = tuple(owned(adata, key)) if adata is reference and written == key else ()
    adata = make_room(adata, written, copy=copy, keep=keep)
    for suffix in RATINGS:
        adata.obs[written + suffix] = ratings[suffix].array
    adata.uns[f"{written}_prediction"] = {
        "n_clusters": len(result["model"]["centers"]),
        "missing_genes": missing,
    }
    if colors is not None and not result["params"].get("restrict_to"):
        adata.uns[f"{written}_colors"] = list(colors)
    return adata if copy else None


def _ratings(
    adata: AnnData, reference: AnnData, key: str, layer: str | None, use_rep: str | None, names: Any = None
) -> tuple[pd.DataFrame, NDArray[Any]]:
    """A column for each of `RATINGS`, and the model's genes that `adata` lacks. `names` replace the clusters' own."""
    result = stored(reference, key)
    if "model" not in result:
        raise ValueError(
            f"uns[{key!r}] has no cluster centres to compare with. A result on a distance matrix has none, and "
            "neither have those of tl.consensus and tl.choose_k."
        )
    placed, missing = _place(adata, result, layer, use_rep)
    restriction = result["params"].get("restrict_to")
    names = (
        layout.cluster_names(len(result["model"]["centers"]), restriction) if names is None else list(names)
    )
    columns = (
        layout.named(placed.labels, names),
        placed.confidence,
        layout.named(placed.runner_up, names),
        placed.outlier,
    )
    ratings = pd.DataFrame(dict(zip(RATINGS, columns, strict=True)))
    if restriction and (parent := _parent_ratings(adata, reference, key, layer, use_rep)) is not None:
        ratings = _within(parent, list(restriction["categories"]), ratings)
    return ratings, missing


def _parent_ratings(
    adata: AnnData, reference: AnnData, key: str, layer: str | None, use_rep: str | None
) -> pd.DataFrame | None:
    """The new samples in the column that the result under `key` was restricted by, if that can be known."""
    restriction = stored(reference, key)["params"]["restrict_to"]
    column, parent = restriction["key"], reference.uns.get(restriction["key"])
    if column != key and is_result(parent) and "model" in parent:
        if not np.isclose(restriction.get("parent_score", parent["score"]), parent["score"], equal_nan=True):
            raise ValueError(
                f"uns[{key!r}] divides an earlier result under {column!r}, which was replaced. Run it again."
            )
        layer, use_rep = (None, use_rep) if genes_of(stored(reference, column)) is None else (layer, None)
        ratings, _ = _ratings(adata, reference, column, layer, use_rep, restriction.get("parent_names"))
        if set(restriction["categories"]) & set(ratings[""].cat.categories) or parent["params"].get(
            "restrict_to"
        ):
            return ratings
    if column in adata.obs:
        known = text_categories(adata.obs[column]), 1.0, pd.Categorical([None] * adata.n_obs), False
        return pd.DataFrame(dict(zip(RATINGS, known, strict=True)))
    warnings.warn(
        f"The reference covers only samples whose {column!r} is in {list(restriction['categories'])}. adata has no "
        "such column, so all its samples are taken to be among those.",
        stacklevel=4,
    )
    return None


def _within(parent: pd.DataFrame, categories: list[str], ratings: pd.DataFrame) -> pd.DataFrame:
    """`ratings` for the samples that the parent puts in `categories`, and the parent's own for the others."""
    inside = parent[""].isin(categories).to_numpy()
    rows, joined = np.flatnonzero(inside), parent.copy()
    for suffix in ("", "_runner_up"):
        joined[suffix] = layout.nested(parent[suffix].array, rows, ratings[suffix].array[rows])
    joined.loc[inside, "_confidence"] *= ratings["_confidence"].fillna(1)
    joined["_outlier"] |= inside & ratings["_outlier"]
    return joined


def _place(
    adata: AnnData, result: dict[str, Any], layer: str | None, use_rep: str | None
) -> tuple[Placement, NDArray[Any]]:
    model, genes, read = model_of(result), genes_of(result), result.get("input", result["params"])
    factor = 1.0
    if genes is None:
        source = _in_representation(adata, use_rep, layer, read, len(model.weights))
        positions, missing = np.arange(source.shape[1]), np.empty(0, object)
    else:
        if use_rep is not None:
            raise ValueError(f"use_rep={use_rep!r} cannot apply: the reference was clustered on its genes.")
        if layer is None and read.get("layer") is not None and read["layer"] in adata.layers:
            layer = read["layer"]
        source = select(adata, layer=layer, mask_var=None).points.source
        positions = match_genes(adata.var_names, genes, model.weights)
        missing = genes[(positions < 0) & (model.weights > 0)]
        if isinstance(model, SubtypeModel):
            factor = _checked_base(source, model)
    blocks = ((span, factor * take_columns(values, positions)) for span, values in source.dense_blocks())
    if not isinstance(model, SubtypeModel):
        return Placement.joined(model.predict(values) for _, values in blocks), missing
    design = design_of(adata, result["preparation"].get("nuisances"), warn=True)
    parts = (model.predict(values, design and design.take(span), positions < 0) for span, values in blocks)
    return Placement.joined(parts), missing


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
    adata: AnnData, use_rep: str | None, layer: str | None, params: dict[str, Any], n_columns: int
) -> Source:
    if use_rep is None:
        raise ValueError(
            f"The reference was clustered on {params['matrix']}, not on genes. Project the new samples into those "
            "coordinates, for example with scanpy.tl.ingest, and name them with use_rep."
        )
    source = select(adata, use_rep=use_rep, n_pcs=params.get("n_pcs"), layer=layer).points.source
    if source.shape[1] != n_columns:
        raise ValueError(f"use_rep={use_rep!r} has {source.shape[1]} columns, and the reference {n_columns}.")
    return source


def _checked_base(source: Source, model: SubtypeModel) -> float:
    """Refuse values on another scale, and return the factor that converts logarithms in another base."""
    if not (scaling := model.preparation.scaling).suits(values := probe_of(source)):
        raise ValueError(
            f"The reference had {scaling.scale} values, up to about {scaling.peak:,.4g}, and these go up to "
            f"{np.nanmax(values):,.4g}. Give both on the same scale."
        )
    return scaling.base_factor(values)
