"""Which matrix, rows and genes of an AnnData object a tool works on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from types import EllipsisType
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike, NDArray

from ..core.geometry import Distances, Geometry, Points
from ..core.geometry.source import Source
from ..core.runtime.naming import some
from ..core.runtime.threads import thread_count
from .layers import is_layered, patients_of
from .layout import name_prefix
from .slots import is_result

log = logging.getLogger("hgaclus_bio")

MaskVar = str | ArrayLike | EllipsisType | None
RestrictTo = tuple[str, Sequence[Any]] | None

MATRIX_PARAMS = ("metric", "use_rep", "n_pcs", "layer", "mask_var", "obsp")


@dataclass(frozen=True)
class Selection:
    """A geometry, where in the object it came from, and the effective options in a form that h5ad holds."""

    geometry: Geometry
    rows: NDArray[np.intp] | None
    genes: NDArray[Any] | None
    """The names of the columns, where they are genes."""
    params: dict[str, Any]

    @property
    def points(self) -> Points:
        """The geometry, for a method that needs coordinates."""
        if not isinstance(self.geometry, Points):
            raise ValueError("This method needs coordinates, so it cannot use a distance matrix (obsp).")
        return self.geometry


def select(
    adata: AnnData,
    *,
    metric: str = "euclidean",
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    obsp: str | None = None,
    restrict_to: RestrictTo = None,
    n_jobs: int | None = None,
) -> Selection:
    """Resolve the options that choose the data. No value is read or copied, but a distance matrix is checked."""
    if is_layered(adata) and (use_rep is not None or obsp is not None):
        adata = patients_of(adata)
    require_anndata(adata)
    use_rep = None if use_rep == "X" and n_pcs is None else use_rep
    _refuse_conflicts(
        {"obsp": obsp},
        {"use_rep": use_rep, "n_pcs": n_pcs},
        {"layer": layer, "mask_var": None if mask_var is ... else mask_var},
    )
    rows, restriction = restricted_rows(adata, restrict_to)
    n_threads, genes, columns = thread_count(n_jobs), None, None
    geometry: Geometry
    if obsp is not None:
        if metric not in ("euclidean", "precomputed"):
            raise ValueError(f"obsp={obsp!r} already holds distances, so metric={metric!r} cannot apply.")
        name, metric, mask_var = f"obsp[{obsp!r}]", "precomputed", None
        values = _lookup(adata.obsp, "obsp", "obsp", obsp)
        geometry = Distances.of(values, rows=rows, n_threads=n_threads, names=adata.obs_names)
    else:
        if use_rep is not None or n_pcs is not None:
            use_rep, matrix, columns = _representation(adata, use_rep, n_pcs)
            name, mask_var, labels = f"obsm[{use_rep!r}]", None, None
        else:
            name = "X" if layer is None else f"layers[{layer!r}]"
            matrix = _layer(adata, layer)
            mask_var, columns = _mask(adata, mask_var)
            labels = adata.var_names
            genes = np.array(labels if columns is None else labels[columns], dtype=object)
        names = (adata.obs_names, labels)
        geometry = Points.of(matrix, metric, rows=rows, columns=columns, n_threads=n_threads, names=names)
        if columns is not None:
            name += f", {len(columns):,} of {matrix.shape[1]:,} columns"
    log.info("Using %s for %s samples, with metric %s.", name, f"{geometry.n:,}", metric)
    chosen = (metric, use_rep, None if n_pcs is None else int(n_pcs), layer, mask_var, obsp)
    params = {"matrix": name, **dict(zip(MATRIX_PARAMS, chosen, strict=True)), "restrict_to": restriction}
    return Selection(geometry, rows, genes, params)


def select_as_asked(arguments: Mapping[str, Any]) -> Selection:
    """`select`, with those of a tool's own `arguments`, its ``locals()``, that choose the data."""
    options = {
        name: arguments[name] for name in (*MATRIX_PARAMS, "restrict_to", "n_jobs") if name in arguments
    }
    return select(arguments["adata"], **options)


def whole_matrix(adata: AnnData, layer: str | None = None) -> Source:
    """``X`` or a layer, whole, for a step that clusters nothing."""
    require_anndata(adata)
    if not adata.n_obs:
        raise ValueError("adata has no samples.")
    return Points.of(_layer(adata, layer), names=(adata.obs_names, adata.var_names)).source


def reselect(adata: AnnData, key: str, **overrides: Any) -> tuple[Selection, pd.Categorical]:
    """The data that the clustering in ``obs[key]`` was made on, and the labels of those rows.

    For a column that no tool here wrote, that is `select`'s default. `overrides` are options of `select`.
    """
    labels = text_categories(_lookup(adata.obs, "obs", "key", key))
    result = adata.uns[key] if is_result(adata.uns.get(key)) else {}
    params = result["params"] if "matrix" in result.get("params", ()) else {}
    options = {name: params[name] for name in MATRIX_PARAMS if name in params}
    if overrides.keys() & set(MATRIX_PARAMS[1:]):
        keeps_metric = "obsp" not in overrides and options.get("obsp") is None
        options = {"metric": options["metric"]} if "metric" in options and keeps_metric else {}
    if restriction := params.get("restrict_to"):
        # The result's own labels say which rows it covers even if the parent has changed, unless they were renamed.
        own = [name for name in labels.categories if name.startswith(name_prefix(restriction))]
        is_whole = len(own) == len(result.get("medoids", own))
        options["restrict_to"] = (
            (key, own) if own and is_whole else (restriction["key"], list(restriction["categories"]))
        )
    if params and labels.isna().any() and "restrict_to" not in options:
        options["restrict_to"] = key, list(labels.categories)
    selection = select(adata, **options | overrides)
    return selection, (
        labels if selection.rows is None else labels[selection.rows]
    ).remove_unused_categories()


def require_anndata(adata: Any) -> None:
    if is_layered(adata):
        raise TypeError(
            f"This takes one layer of a MuData object, such as mdata[{next(iter(adata.mod), '')!r}]."
        )
    if not isinstance(adata, AnnData):
        raise TypeError(
            f"Expected an AnnData object, not {type(adata).__name__}. Wrap a matrix in AnnData(X)."
        )


def _layer(adata: AnnData, layer: str | None) -> Any:
    if (matrix := adata.X if layer is None else _lookup(adata.layers, "layers", "layer", layer)) is None:
        raise ValueError("adata.X is empty. Name a layer, use_rep or obsp.")
    return matrix


def _refuse_conflicts(*groups: dict[str, Any]) -> None:
    given = [names[0] for group in groups if (names := [name for name in group if group[name] is not None])]
    if len(given) > 1:
        raise ValueError(f"{given[0]} and {given[1]} choose different matrices; give one of them.")


def _lookup(slot: Any, slot_name: str, option: str, key: str) -> Any:
    if not isinstance(key, str) or key not in slot:
        present = some((name for name in slot if name is not None), 12) or "nothing"
        raise MissingKeyError(f"{option}={key!r} is not in adata.{slot_name}, which has {present}.")
    return slot[key]


class MissingKeyError(KeyError, ValueError):
    """An option names a slot that is not there. scanpy raises either of the two for this."""

    def __str__(self) -> str:
        return str(self.args[0])


def _representation(
    adata: AnnData, use_rep: str | None, n_pcs: int | None
) -> tuple[str, Any, NDArray[np.intp] | None]:
    if use_rep is None:
        use_rep = next((name for name in ("X_pca", "pca") if name in adata.obsm), None)
        if use_rep is None:
            raise ValueError(
                f"n_pcs={n_pcs!r} needs a PCA, and none is computed unasked. Run `sc.pp.pca(adata)`."
            )
    matrix = _lookup(adata.obsm, "obsm", "use_rep", use_rep)
    matrix = matrix.to_numpy() if isinstance(matrix, pd.DataFrame) else matrix
    if n_pcs is not None and not (isinstance(n_pcs, Integral) and 1 <= n_pcs <= matrix.shape[1]):
        raise ValueError(
            f"n_pcs must be from 1 to {matrix.shape[1]}, the width of obsm[{use_rep!r}], not {n_pcs!r}."
        )
    return use_rep, matrix, None if n_pcs in (None, matrix.shape[1]) else np.arange(n_pcs)


def _mask(adata: AnnData, mask_var: MaskVar) -> tuple[Any, NDArray[np.intp] | None]:
    """As in `scanpy.pp.pca`, the default is ``var["highly_variable"]`` where that exists."""
    if mask_var is ...:
        mask_var = "highly_variable" if "highly_variable" in adata.var else None
    if mask_var is None:
        return None, None
    mask = np.array(
        _lookup(adata.var, "var", "mask_var", mask_var) if isinstance(mask_var, str) else mask_var
    )
    if mask.dtype != bool or mask.shape != (adata.n_vars,):
        raise ValueError(
            f"mask_var must be {adata.n_vars:,} booleans, not shape {mask.shape} of {mask.dtype}."
        )
    if not mask.any():
        raise ValueError("mask_var selects no gene.")
    return mask_var if isinstance(mask_var, str) else mask, None if mask.all() else np.flatnonzero(mask)


def restricted_rows(
    adata: AnnData, restrict_to: RestrictTo
) -> tuple[NDArray[np.intp] | None, dict[str, Any] | None]:
    if restrict_to is None:
        return None, None
    key, categories = restriction_of(restrict_to)
    groups = text_categories(_lookup(adata.obs, "obs", "restrict_to", key))
    if not categories or not set(categories) <= set(groups.categories):
        present = some(groups.categories, 12)
        raise ValueError(f"restrict_to asks for {categories} in obs[{key!r}], which has {present}.")
    restriction: dict[str, Any] = {"key": key, "categories": categories}
    if is_result(parent := adata.uns.get(key)) and "score" in parent:
        # By this, tl.predict can tell whether the parent's result has been replaced since.
        restriction["parent_score"] = parent["score"]
        if (names := current_names(adata, key)) is not None:
            restriction["parent_names"] = names
    return np.flatnonzero(groups.isin(categories)), restriction


def current_names(adata: AnnData, key: str) -> NDArray[Any] | None:
    """What the clusters of a result are called now, since the user may have renamed them. Their medoids tell."""
    labels = pd.Series(text_categories(adata.obs[key]), adata.obs_names)
    names = labels[~adata.obs_names.duplicated()].reindex(adata.uns[key]["medoids"])
    return names.to_numpy(object) if names.notna().all() and names.is_unique else None


def restriction_of(restrict_to: tuple[str, Sequence[Any]]) -> tuple[str, list[str]]:
    if isinstance(restrict_to, str) or len(restrict_to) != 2:
        raise ValueError(f"restrict_to must be (column of obs, [categories]), not {restrict_to!r}.")
    key, wanted = restrict_to
    return key, [wanted] if isinstance(wanted, str) else [str(category) for category in wanted]


def text_categories(column: Any) -> pd.Categorical:
    """A column of obs, lazy or not, as a categorical of strings."""
    return pd.Categorical(column if isinstance(column, pd.Series) else np.asarray(column)).rename_categories(
        str
    )
