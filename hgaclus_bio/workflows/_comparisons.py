"""Markers, associations and survival for each split of the tree and each nearby number of groups."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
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
from ..tl._survival import one_row_per_patient, patient_column
from ._grouped import KEY
from ._markers import Markers
from ._study import Study

NEARBY = 2
"""Groupings with up to this many groups more or fewer are compared."""
MARKERS_PER_PART = 20
PERMUTATIONS = 9_999


class Division(NamedTuple):
    name: str
    """Such as "node 3" or "k = 4"."""
    parts: pd.Series
    noun: str
    layer: str | None


def compare_divisions(study: Study, markers: Markers) -> dict[str, pd.DataFrame]:
    """Long tables, in which `comparison` names the division, and `cluster` its part."""
    rng = np.random.default_rng(study.seed)
    variables = read_variables(study.adata, study.variables, study.batches, study.labels.notna().to_numpy())
    survival_of = _survival_test(study) if study.follow_up else None
    tables: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for name, parts, noun, layer in _divisions(study):
        counts = pd.crosstab(parts, study.labels.array).stack().rename_axis(["cluster", "group"])
        tables["parts"][name] = (
            counts[counts > 0].reset_index(name="n").astype({"cluster": str, "group": str})
        )
        if layer in markers.tests:
            tables["markers"][name] = markers.of(parts, layer, MARKERS_PER_PART)
        if variables:
            tables["associations"][name] = associate(
                variables, parts, Naming.called(noun, {}), rng, PERMUTATIONS
            )
        if survival_of and (survival := survival_of(parts)) is not None:
            tables["survival"][name] = survival
    return {
        kind: pd.concat(by_division, names=["comparison"]).reset_index(0).reset_index(drop=True)
        for kind, by_division in tables.items()
    }


def _survival_test(study: Study) -> Callable[[pd.Series], pd.DataFrame | None]:
    """Read the follow-up once, and return the log-rank test of some parts. Parts without an event give None."""
    time, event, event_value = (study.follow_up[name] for name in ("time", "event", "event_value"))
    with warnings.catch_warnings(action="ignore"):  # The main analysis gave them.
        times, _ = follow_up(study.adata, time, event, event_value, "")
    patients = patient_numbers(study.adata, patient_column(study.adata, KEY, None))

    def test(parts: pd.Series) -> pd.DataFrame | None:
        data = one_row_per_patient(times.assign(cluster=parts).dropna(), patients)[0]
        if not data["event"].any():
            return None
        return group_table(curves_of(data)).assign(p_value=logrank(data)["p_value"])

    return test


def _divisions(study: Study) -> Iterator[Division]:
    """A split without evidence is left out unless it was asked for, since its parts are arbitrary."""
    nodes, in_node = study.result["tree"], np.asarray(study.adata.obsm[f"{KEY}_tree"])
    made = made_splits(nodes)
    splits = nodes[(nodes["parent"] >= 0) & ((nodes["evidence"] != NONE) | nodes["parent"].isin(made))]
    for node, children in splits.groupby("parent"):
        inside = in_node[:, children.index]
        parts = _parts(np.where(inside.any(axis=1), inside.argmax(axis=1), -1), children.index)
        yield Division(f"node {node}", parts, "node", study.best_layer(int(node)))
    if splits.empty:
        return
    for k, labels in study.adata.obsm[f"{KEY}_labels"].items():
        if int(k) > 1 and 0 < abs(int(k) - study.k) <= NEARBY:
            yield Division(
                f"k = {k}", _parts(labels.to_numpy(), range(int(k))), "cluster", study.best_layer()
            )


def _parts(codes: np.ndarray, names: pd.Index | range) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(codes, list(map(str, names))))
