"""A study's markers, for its groups and for any other division of its samples."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from .._anndata.naming import Naming
from ..core.runtime.naming import counted, some
from ..core.subtypes.tree import DISTINCT
from ..pl._style import key_colors
from ..tl._layers import chosen_layer
from ..tl._markers import N_MARKERS, MarkerTests
from ..tl._prepared import log_expression
from ._grouped import KEY
from ._study import Study

NAMING_MARKERS = 2
LONGEST_DESCRIPTION = 24


class Markers:
    """The log values of the samples that shaped the groups, in each layer that has a matrix."""

    def __init__(self, study: Study) -> None:
        self.tests: dict[str | None, MarkerTests] = {}
        self._rows: dict[str | None, np.ndarray] = {}
        for layer in study.layers:
            cohort, _ = chosen_layer(study.adata, KEY, layer)
            if cohort.X is None:
                continue
            places = (
                np.arange(cohort.n_obs)
                if layer is None
                else study.adata.obs_names.get_indexer(cohort.obs_names)
            )
            is_member = np.isin(places, study.members)
            values = log_expression(cohort if is_member.all() else cohort[is_member], KEY, None)
            self.tests[layer] = MarkerTests(values, cohort.var, study.symbols_in(layer))
            self._rows[layer] = places[is_member]

    def of(self, groups: pd.Series, layer: str | None, n_genes: int = N_MARKERS) -> pd.DataFrame:
        table = self.tests[layer].rank(groups.iloc[self._rows[layer]], n_genes)
        return table if layer is None else table.assign(layer=layer)


def rename_groups(study: Study, names: Sequence[str] | Mapping[object, str]) -> None:
    """Give the groups the user's names, wherever the result has their numbers."""
    numbers = list(study.labels.cat.categories)
    if not isinstance(names, Mapping) and len(names) != len(numbers):
        raise ValueError(
            f"names has {counted(len(names), 'name')}, but the analysis found {counted(len(numbers), 'group')}."
        )
    pairs = names.items() if isinstance(names, Mapping) else zip(numbers, names, strict=True)
    given = {str(old): str(new) for old, new in pairs}
    if unknown := sorted(given.keys() - set(numbers)):
        raise ValueError(
            f"names has the group {some(unknown)}, but the analysis found only {some(numbers, 20)}."
        )
    new = {number: given.get(number, number).strip() for number in numbers}
    if len(set(new.values()) - {""}) < len(new):
        raise ValueError(f"Each group needs a name of its own, but names gives {some(new.values(), 20)}.")
    for name in (KEY, f"{KEY}_runner_up"):
        study.adata.obs[name] = study.adata.obs[name].cat.rename_categories(new)
    study.result["tree"]["group"] = [new.get(group, "") for group in study.result["tree"]["group"]]


def describe_groups(study: Study) -> None:
    """Groups are subtypes only if they are distinct. One that has just a number is shown with its top markers."""
    labels, markers = {name: name for name in study.labels.cat.categories}, study.markers(study.best_layer())
    if markers is not None:
        for name, own in markers.groupby("cluster"):
            if str(name).isdigit() and (description := _top_markers(own)):
                labels[name] = f"{name} ({description})"
    is_distinct = study.k > 1 and study.result["evidence"] == DISTINCT
    Naming.called("subtype" if is_distinct else "group", labels).store(study.adata, KEY)
    key_colors(study.adata, KEY)


def _top_markers(markers: pd.DataFrame) -> str:
    """As many of the first `NAMING_MARKERS` as fit in a legend, which may be none."""
    symbols = list(markers["symbol"].astype(str).unique()[:NAMING_MARKERS])
    while len(", ".join(symbols)) > LONGEST_DESCRIPTION:
        symbols.pop()
    return ", ".join(symbols)
