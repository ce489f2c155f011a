"""Turn what `tl.subtypes` found into a model, and give every sample a place, a confidence and coordinates."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._anndata import Selection, model_of
from ..core.geometry.components import gram_of, leading_components
from ..core.geometry.distances import Floats
from ..core.geometry.source import Source
from ..core.prepare.expression import unit_rows
from ..core.subtypes.assignment import held_out
from ._discovery import Discovery
from ._preparation import blocks
from ._reference import Placement, Reference, second_nearest

COMPONENTS = 50


def _rate_members(found: Discovery) -> tuple[Reference, Placement]:
    """The model, and each clustered sample rated as if it were new."""
    cohort, labels = found.cohort, found.clustering.labels
    preparation, rows, sizes = cohort.preparation, cohort.pool.rows, np.bincount(labels)
    unweighted: Floats = cohort.linear[rows] / np.sqrt(preparation.weights[preparation.used])
    if preparation.geometry == "correlation":
        unweighted, _ = unit_rows(unweighted, np.ones(len(preparation.used)))
    _, costs, temperature = held_out(cohort.coordinates[rows], labels)
    unweighted_centres, unweighted_costs, unweighted_temperature = held_out(unweighted, labels)
    own = np.arange(len(labels)), labels
    agreement = found.survey.resampled[len(sizes)].votes[own]

    selection = Selection(cohort.pool.geometry, None, preparation.genes[preparation.used], {})
    model = model_of(selection, found.clustering) | {
        "unweighted_centers": unweighted_centres,
        "temperatures": np.array([temperature, unweighted_temperature]),
        "agreement": np.bincount(labels, agreement) / sizes,
        "amplitudes": np.array([cohort.amplitudes[rows].min(), cohort.amplitudes[rows].max()]),
    }
    reference = Reference.of(model, preparation.geometry, preparation)
    confidence = reference.chances(costs, unweighted_costs)[own] * agreement
    return reference, Placement(
        labels, confidence, second_nearest(costs, labels), np.zeros(len(labels), bool)
    )


def place_all(
    found: Discovery,
    source: Source,
    names: pd.Index,
    members: NDArray[np.intp],
    held: NDArray[np.intp],
) -> tuple[Reference, Placement, Floats]:
    """Place and embed every row. The `members` were clustered, and the others among `held` were set aside."""
    n, preparation = source.shape[0], found.cohort.preparation
    coordinates = found.cohort.coordinates[found.cohort.pool.rows]
    centre, axes = _principal_axes(coordinates, found.cohort.pool.squared)
    placed = Placement(np.empty(n, int), np.empty(n), np.empty(n, int), np.empty(n, bool))
    embedding = np.empty((n, axes.shape[1]), np.float32)

    reference, rated = _rate_members(found)
    _fill(placed, members, rated)
    embedding[members] = (coordinates - centre) @ axes
    others = np.setdiff1d(np.arange(n), members)
    for span, values in blocks(source.subset(others)):
        rows = others[span]
        newcomers, _ = preparation.coordinates(preparation.filled(preparation.logs(values)))
        embedding[rows] = np.nan_to_num(newcomers - centre) @ axes
        _fill(placed, rows, reference.place(values, names[rows]))
    aside = np.setdiff1d(held, members)
    placed.outlier[aside], placed.confidence[aside] = True, 0
    return reference, placed, embedding


def _fill(placed: Placement, rows: NDArray[np.intp], part: Placement) -> None:
    for whole, values in zip(placed, part, strict=True):
        whole[rows] = values


def _principal_axes(coordinates: Floats, squared: Floats) -> tuple[Floats, Floats]:
    n, d = coordinates.shape
    _, scores = leading_components(gram_of(squared), min(COMPONENTS, n - 1, d))
    centre = coordinates.mean(axis=0)
    return centre, np.linalg.qr((coordinates - centre).T @ scores).Q
