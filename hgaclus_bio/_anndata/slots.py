"""The one list of the slots that a result owns, and the one way to make room for a new result."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pandas as pd
from anndata import AnnData

RATINGS = ("", "_confidence", "_runner_up", "_outlier")
"""What follows the key in the columns of ``obs`` that `tl.predict` writes."""
SUBTYPE_COLUMNS = (*RATINGS, "_medoid")
DERIVED = (
    "_markers",
    "_enrichment",
    "_associations",
    "_survival",
    "_panel",
    "_validation",
    "_comparisons",
    "_colors",
    "_names",
)
"""Entries of ``uns`` that describe a column of labels, and are wrong once it changes."""


def is_result(value: Any) -> bool:
    return isinstance(value, Mapping) and "format_version" in value


def owned(adata: AnnData, key: str) -> Iterator[tuple[str, str]]:
    """Yield the attribute and the name of each slot that the result under `key` wrote, whichever tool made it."""
    if f"{key}_prediction" in adata.uns:
        yield "uns", f"{key}_prediction"
        yield from (("obs", key + suffix) for suffix in RATINGS)
    if not is_result(result := adata.uns.get(key)):
        return
    yield "uns", key
    if "medoids" in result:
        yield from (("obs", key), ("obs", f"{key}_medoid"))
    if is_subtypes := "preparation" in result or "layers" in result:
        yield from (("obs", key + suffix) for suffix in RATINGS)
        yield "var", f"{key}_weight"
    if is_subtypes or "toroidal" in result["params"]:  # The latter is a self-organizing map.
        yield "obsm", f"X_{key}"
    if "tree" in result:
        yield "obsm", f"{key}_tree"
    if "clusters" in result and isinstance(labels := adata.obsm.get(f"{key}_labels"), pd.DataFrame):
        yield "obsm", f"{key}_labels"
        yield from (("obsp", f"{key}_{k}") for k in labels.columns)
        if "verdict" not in result:  # Only tl.consensus writes labels for each k.
            columns = [f"{key}_{k}" for k in labels.columns if not is_result(adata.uns.get(f"{key}_{k}"))]
            yield from (("obs", column + suffix) for column in columns for suffix in RATINGS)
            yield from (("uns", column + suffix) for column in columns for suffix in DERIVED)


def written_columns(adata: AnnData) -> set[str]:
    """The columns of ``obs`` that belong to any result."""
    keys = {str(name).removesuffix("_prediction") for name in adata.uns}
    return {name for key in keys for attribute, name in owned(adata, key) if attribute == "obs"}


def make_room(adata: AnnData, key: str, *, copy: bool, keep: Collection[tuple[str, Any]] = ()) -> AnnData:
    """The object to write into, without the earlier result under `key` or anything that was derived from it."""
    stale = dict.fromkeys([*owned(adata, key), *(("uns", key + suffix) for suffix in DERIVED)])
    adata = _writable(adata, copy)
    for attribute, name in stale:
        if (attribute, name) not in keep and name in getattr(adata, attribute):
            del getattr(adata, attribute)[name]
    return adata


def set_columns_aside(
    adata: AnnData, key: str, names: list[str], *, copy: bool
) -> tuple[AnnData, dict[str, str]]:
    """Rename those of the columns that the result under `key` is to write which are the user's own.

    Their markers, colours and so on follow them. Return the object to write into, and what each is called now.
    """
    adata, renamed = _writable(adata, copy), {}
    ours = {name for attribute, name in owned(adata, key) if attribute == "obs"}
    for name in adata.obs.columns.intersection(names).difference(list(ours)):
        renamed[name] = f"given_{name}"
        while renamed[name] in adata.obs:
            renamed[name] += "_"
        for suffix in DERIVED:
            if name + suffix in adata.uns:
                adata.uns[renamed[name] + suffix] = adata.uns.pop(name + suffix)
    if renamed:
        adata.obs = adata.obs.rename(columns=renamed)
    return adata, renamed


def _writable(adata: AnnData, copy: bool) -> AnnData:
    if copy:
        return adata.to_memory(copy=True) if adata.isbacked and isinstance(adata, AnnData) else adata.copy()
    if adata.is_view:
        # Writing to a view makes it an object of its own. Deleting from one would reach into its parent.
        if not isinstance(adata, AnnData):
            raise ValueError(
                "A view of a MuData object cannot take results. Call its copy() first, or pass copy=True."
            )
        adata.uns = dict(adata.uns)
    return adata
