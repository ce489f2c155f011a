"""Markers, associations and survival for each split of the tree and each nearby number of groups."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._anndata.naming import Naming
from ..core.subtypes.tree import NONE
from ..pl._tree import made_splits
from ..tl._associations import associate, read_variables
from ..tl._follow_up import follow_up
from ..tl._kaplan_meier import curves_of, group_table, logrank
from ..tl._nuisances import patient_numbers
from ..tl._survival import once_a_patient, patient_column
from ._grouped import KEY
from ._markers import Markers
from ._study import Study

NEARBY = 2
"""Groupings with up to this many groups more or fewer are compared."""
MARKERS_A_PART = 20
PERMUTATIONS = 9_999


class Division(NamedTuple):
    name: str
    """Such as "node 3" or "k = 4"."""
    parts: pd.Series
    noun: str
    layer: str | None


def compare_divisions(study: Study, markers: Markers) -> dict[str, pd.DataFrame]:
    """Long tables, in which `comparison` names the division, and `cluster` its part."""
    adata, rng, rows = study.adata, np.random.default_rng(study.seed), []
    variables = read_variables(adata, study.variables, study.batches, study.labels.notna().to_numpy())
    if has_survival := bool(study.follow_up):
        time, event, value = [study.follow_up[name] for name in ("time", "event", "event_value")]
        with warnings.catch_warnings(action="ignore"):  # The main analysis gave them.
            times, _ = follow_up(adata, time, event, value, "")
        patients = patient_numbers(adata, patient_column(adata, KEY, None))
    for name, parts, noun, layer in _divisions(study):
        counts = pd.crosstab(parts, study.labels.array).stack().rename_axis(["cluster", "group"])
        tables = {"parts": counts[counts > 0].reset_index(name="n").astype({"cluster": str, "group": str})}
        if layer in markers.tests:
            tables["markers"] = markers.of(parts, layer, MARKERS_A_PART)
        if variables:
            tables["associations"] = associate(variables, parts, Naming.called(noun, {}), rng, PERMUTATIONS)
        if (
            has_survival
            and (data := once_a_patient(times.assign(cluster=parts).dropna(), patients)[0])["event"].any()
        ):
            tables["survival"] = group_table(curves_of(data)).assign(p_value=logrank(data)["p_value"])
        rows.append((name, tables))
    kinds = dict.fromkeys(kind for _, tables in rows for kind in tables)
    return {
        kind: pd.concat({name: tables[kind] for name, tables in rows if kind in tables}, names=["comparison"])
        .reset_index(0)
        .reset_index(drop=True)
        for kind in kinds
    }


def _divisions(study: Study) -> Iterator[Division]:
    """A split without evidence is left out unless it was asked for, since its parts are arbitrary."""
    nodes, in_node = study.result["tree"], np.asarray(study.adata.obsm[f"{KEY}_tree"])
    made = made_splits(nodes)
    splits = nodes[(nodes["parent"] >= 0) & ((nodes["evidence"] != NONE) | nodes["parent"].isin(made))]
    for node, children in splits.groupby("parent"):
        inside = in_node[:, children.index]
        parts = _parts(np.where(inside.any(axis=1), inside.argmax(axis=1), -1), children.index)
        yield Division(f"node {node}", parts, "node", study.best_layer(int(node)))
    for k, labels in study.adata.obsm[f"{KEY}_labels"].items() if len(splits) else ():
        if int(k) > 1 and 0 < abs(int(k) - study.k) <= NEARBY:
            yield Division(
                f"k = {k}", _parts(labels.to_numpy(), range(int(k))), "cluster", study.best_layer()
            )


def _parts(codes: np.ndarray, names: pd.Index | range) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(codes, list(map(str, names))))
