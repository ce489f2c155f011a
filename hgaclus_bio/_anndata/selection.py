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

MATRIX_CHOICES = ("use_rep", "n_pcs", "layer", "mask_var", "obsp")
"""The options that choose a matrix and its columns."""
MATRIX_PARAMS = ("metric", *MATRIX_CHOICES)
_MAX_NAMES_SHOWN = 12


class MissingKeyError(KeyError, ValueError):
    """An option names a slot that is not there. scanpy raises either of the two for this."""

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True)
class Selection:
    """A geometry, where in the object it came from, and the effective options in a form that h5ad holds."""

    geometry: Geometry
    rows: NDArray[np.intp] | None
    """The samples that `restrict_to` chose; None for all."""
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
            name, mask_var, column_names = f"obsm[{use_rep!r}]", None, None
        else:
            name = "X" if layer is None else f"layers[{layer!r}]"
            matrix = _layer(adata, layer)
            mask_var, columns = _mask(adata, mask_var)
            column_names = adata.var_names
            genes = np.array(column_names if columns is None else column_names[columns], dtype=object)
        names = (adata.obs_names, column_names)
        geometry = Points.of(matrix, metric, rows=rows, columns=columns, n_threads=n_threads, names=names)
        if columns is not None:
            name += f", {len(columns):,} of {matrix.shape[1]:,} columns"
    log.info("Using %s for %s samples, with metric %s.", name, f"{geometry.n:,}", metric)
    params = {
        "matrix": name,
        "metric": metric,
        "use_rep": use_rep,
        "n_pcs": None if n_pcs is None else int(n_pcs),
        "layer": layer,
        "mask_var": mask_var,
        "obsp": obsp,
        "restrict_to": restriction,
    }
    return Selection(geometry, rows, genes, params)


def select_as_asked(arguments: Mapping[str, Any]) -> Selection:
    """Call `select` with the options that it takes from a tool's `arguments`, which are the tool's ``locals()``."""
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
    if overrides.keys() & set(MATRIX_CHOICES):
        # Another matrix replaces the stored choice whole. The metric stays, unless either matrix holds distances.
        keeps_metric = "metric" in options and "obsp" not in overrides and options.get("obsp") is None
        options = {"metric": options["metric"]} if keeps_metric else {}
    if params:
        options["restrict_to"] = _clustered_samples(key, labels, result)
    selection = select(adata, **options | overrides)
    if selection.rows is not None:
        labels = labels[selection.rows]
    return selection, labels.remove_unused_categories()


def _clustered_samples(key: str, labels: pd.Categorical, result: Mapping[str, Any]) -> RestrictTo:
    """A value of `restrict_to` that chooses the samples that the `result` under `key` gave `labels` to."""
    restriction = result["params"].get("restrict_to")
    if not restriction:
        return (key, list(labels.categories)) if labels.isna().any() else None
    # The result's own labels say which rows it covers even if the parent has changed, unless they were renamed.
    clusters = [name for name in labels.categories if name.startswith(name_prefix(restriction))]
    has_every_cluster = "medoids" not in result or len(clusters) == len(result["medoids"])
    if clusters and has_every_cluster:
        return key, clusters
    return restriction["key"], list(restriction["categories"])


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
    """Each group of options chooses a matrix, so only one group may be used."""
    given = []
    for group in groups:
        given += [name for name, value in group.items() if value is not None][:1]
    if len(given) > 1:
        raise ValueError(f"{given[0]} and {given[1]} choose different matrices; give one of them.")


def _lookup(slot: Any, slot_name: str, option: str, key: str) -> Any:
    """``slot[key]``, or an error that names the `option` which asked for it."""
    if not isinstance(key, str) or key not in slot:
        present = some((name for name in slot if name is not None), _MAX_NAMES_SHOWN) or "nothing"
        raise MissingKeyError(f"{option}={key!r} is not in adata.{slot_name}, which has {present}.")
    return slot[key]


def _representation(
    adata: AnnData, use_rep: str | None, n_pcs: int | None
) -> tuple[str, Any, NDArray[np.intp] | None]:
    """The key in ``obsm``, its matrix, and the columns to use, or None for all."""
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
    """The value of `mask_var` to record, and the columns to use, or None for all.

    As in `scanpy.pp.pca`, the default is ``var["highly_variable"]`` where that exists.
    """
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
    recorded = mask_var if isinstance(mask_var, str) else mask
    return recorded, None if mask.all() else np.flatnonzero(mask)


def restricted_rows(
    adata: AnnData, restrict_to: RestrictTo
) -> tuple[NDArray[np.intp] | None, dict[str, Any] | None]:
    """The rows that `restrict_to` chooses, and the record of it for a result's ``params``."""
    if restrict_to is None:
        return None, None
    key, categories = restriction_of(restrict_to)
    groups = text_categories(_lookup(adata.obs, "obs", "restrict_to", key))
    if not categories or not set(categories) <= set(groups.categories):
        present = some(groups.categories, _MAX_NAMES_SHOWN)
        raise ValueError(f"restrict_to asks for {categories} in obs[{key!r}], which has {present}.")
    restriction: dict[str, Any] = {"key": key, "categories": categories}
    if is_result(parent := adata.uns.get(key)) and "score" in parent:
        # By this, tl.predict can tell whether the parent's result has been replaced since.
        restriction["parent_score"] = parent["score"]
        if (names := current_names(adata, key)) is not None:
            restriction["parent_names"] = names
    return np.flatnonzero(groups.isin(categories)), restriction


def current_names(adata: AnnData, key: str) -> NDArray[Any] | None:
    """What the clusters of a result are called now, since the user may have renamed them.

    These are the labels of their medoids. None if a medoid is gone, or two have the same label.
    """
    labels = pd.Series(text_categories(adata.obs[key]), adata.obs_names)
    names = labels[~adata.obs_names.duplicated()].reindex(adata.uns[key]["medoids"])
    return names.to_numpy(object) if names.notna().all() and names.is_unique else None


def restriction_of(restrict_to: tuple[str, Sequence[Any]]) -> tuple[str, list[str]]:
    """Check `restrict_to`, and return its column and its categories as text."""
    if isinstance(restrict_to, str) or len(restrict_to) != 2:
        raise ValueError(f"restrict_to must be (column of obs, [categories]), not {restrict_to!r}.")
    key, wanted = restrict_to
    return key, [wanted] if isinstance(wanted, str) else [str(category) for category in wanted]


def text_categories(column: Any) -> pd.Categorical:
    """A column of obs, lazy or not, as a categorical of strings."""
    values = column if isinstance(column, pd.Series) else np.asarray(column)
    return pd.Categorical(values).rename_categories(str)
