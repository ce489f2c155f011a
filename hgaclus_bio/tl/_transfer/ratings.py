"""The table of a prediction: a row for each sample, and a column for each of `RATINGS`."""

import numpy as np
import pandas as pd

from ..._anndata import layout
from ..._anndata.selection import text_categories
from ..._anndata.slots import RATINGS
from ...core.subtypes.assignment import Placement


def ratings_of(placed: Placement, names: list[str]) -> pd.DataFrame:
    columns = (
        layout.named(placed.labels, names),
        placed.confidence,
        layout.named(placed.runner_up, names),
        placed.outlier,
    )
    return pd.DataFrame(dict(zip(RATINGS, columns, strict=True)))


def given_ratings(annotation: pd.Series) -> pd.DataFrame:
    """For classes that are known."""
    columns = text_categories(annotation), 1.0, pd.Categorical([None] * len(annotation)), False
    return pd.DataFrame(dict(zip(RATINGS, columns, strict=True)))


def within(parent: pd.DataFrame, categories: list[str], ratings: pd.DataFrame) -> pd.DataFrame:
    """`ratings` for the samples that the parent puts in `categories`, and the parent's own for the others."""
    inside = parent[""].isin(categories).to_numpy()
    rows, joined = np.flatnonzero(inside), parent.copy()
    for suffix in ("", "_runner_up"):
        joined[suffix] = layout.nested(parent[suffix].array, rows, ratings[suffix].array[rows])
    joined.loc[inside, "_confidence"] *= ratings["_confidence"].fillna(1)
    joined["_outlier"] |= inside & ratings["_outlier"]
    return joined
