"""The one list of the slots that a result owns, and the one way to make room for a new result."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pandas as pd
from anndata import AnnData

PREDICTION_COLUMNS = {
    "label": "",
    "confidence": "_confidence",
    "runner_up": "_runner_up",
    "outlier": "_outlier",
}
"""What `tl.predict` writes to ``obs``, and the suffix that the key takes in each column's name."""
SUBTYPE_COLUMNS = (*PREDICTION_COLUMNS.values(), "_medoid")
"""The suffixes of the columns that `tl.subtypes` writes."""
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
"""The suffixes of the entries of ``uns`` that describe a column of labels, and are wrong once it changes."""


def is_result(value: Any) -> bool:
    """Whether an entry of ``uns`` is the result of one of this package's clustering tools."""
    return isinstance(value, Mapping) and "format_version" in value


def owned(adata: AnnData, key: str) -> Iterator[tuple[str, str]]:
    """Yield the attribute and the name of each slot that the result under `key` wrote, whichever tool made it."""
    if f"{key}_prediction" in adata.uns:
        yield "uns", f"{key}_prediction"
        yield from _prediction_slots(key)
    result = adata.uns.get(key)
    if not is_result(result):
        return
    # A result does not name its tool, so that is told by its entries.
    is_subtypes = "preparation" in result or "layers" in result
    is_som = "toroidal" in result["params"]
    yield "uns", key
    if "medoids" in result:
        yield "obs", key
        yield "obs", f"{key}_medoid"
    if is_subtypes:
        yield from _prediction_slots(key)
        yield "var", f"{key}_weight"
    if is_subtypes or is_som:
        yield "obsm", f"X_{key}"
    if "tree" in result:
        yield "obsm", f"{key}_tree"
    if "clusters" in result:
        is_consensus = "verdict" not in result
        yield from _slots_for_each_k(adata, key, is_consensus)


def _prediction_slots(key: str) -> list[tuple[str, str]]:
    return [("obs", key + suffix) for suffix in PREDICTION_COLUMNS.values()]


def _derived_slots(key: str) -> list[tuple[str, str]]:
    return [("uns", key + suffix) for suffix in DERIVED]


def _slots_for_each_k(adata: AnnData, key: str, is_consensus: bool) -> Iterator[tuple[str, str]]:
    """The slots of a tool that tries several numbers of clusters. Only `tl.consensus` writes a column for each."""
    labels = adata.obsm.get(f"{key}_labels")
    if not isinstance(labels, pd.DataFrame):
        return
    yield "obsm", f"{key}_labels"
    for k in labels.columns:
        name = f"{key}_{k}"
        yield "obsp", name
        if is_consensus and not is_result(adata.uns.get(name)):
            yield from _prediction_slots(name)
            yield from _derived_slots(name)


def written_columns(adata: AnnData) -> set[str]:
    """The columns of ``obs`` that belong to any result."""
    keys = {str(name).removesuffix("_prediction") for name in adata.uns}
    return {name for key in keys for attribute, name in owned(adata, key) if attribute == "obs"}


def make_room(adata: AnnData, key: str, *, copy: bool, keep: Collection[tuple[str, Any]] = ()) -> AnnData:
    """The object to write into, without the earlier result under `key` or anything that was derived from it."""
    stale = dict.fromkeys([*owned(adata, key), *_derived_slots(key)])
    adata = _writable(adata, copy)
    for attribute, name in stale:
        if (attribute, name) not in keep and name in getattr(adata, attribute):
            del getattr(adata, attribute)[name]
    return adata


def set_columns_aside(
    adata: AnnData, key: str, names: list[str], *, copy: bool
) -> tuple[AnnData, dict[str, str]]:
    """The result under `key` is about to write the columns `names`. Rename any that are the user's own to "given_...".

    Their markers, colours and so on follow them. Return the object to write into, and each old name's new one.
    """
    adata, renamed = _writable(adata, copy), {}
    written = {name for attribute, name in owned(adata, key) if attribute == "obs"}
    for name in adata.obs.columns.intersection(names).difference(list(written)):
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
    """A copy, or else the object itself, which ceases to be a view."""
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
