"""The table of a prediction, its "calls": each sample's `label`, `confidence`, `runner_up` and `outlier` flag."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._anndata import layout
from ..._anndata.selection import text_categories
from ..._anndata.slots import PREDICTION_COLUMNS
from ...core.subtypes.assignment import Placement


def calls_of(placed: Placement, class_names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "label": layout.named(placed.labels, class_names),
            "confidence": placed.confidence,
            "runner_up": layout.named(placed.runner_up, class_names),
            "outlier": placed.outlier,
        }
    )


def annotated_calls(annotation: pd.Series) -> pd.DataFrame:
    """The calls for samples whose classes are known from an `annotation`, and so are certain."""
    return pd.DataFrame(
        {
            "label": text_categories(annotation),
            "confidence": 1.0,
            "runner_up": pd.Categorical([None] * len(annotation)),
            "outlier": False,
        }
    )


def nested_calls(parent: pd.DataFrame, categories: Sequence[str], inner: pd.DataFrame) -> pd.DataFrame:
    """The `inner` calls for the samples that the `parent` puts in `categories`, and the parent's for the others."""
    is_inside = parent["label"].isin(categories).to_numpy()
    rows = np.flatnonzero(is_inside)
    calls = parent.copy()
    for name in ("label", "runner_up"):
        calls[name] = layout.nested(parent[name].array, rows, inner[name].array[rows])
    calls.loc[is_inside, "confidence"] *= inner["confidence"].fillna(1)
    calls["outlier"] |= is_inside & inner["outlier"]
    return calls


def obs_columns(calls: pd.DataFrame, key: str) -> dict[str, Any]:
    """The calls under the names that they have in ``obs``."""
    return {key + suffix: calls[name].array for name, suffix in PREDICTION_COLUMNS.items()}
