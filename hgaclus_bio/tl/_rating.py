"""Turn what `tl.subtypes` found into a model, and give every sample a place, a confidence and coordinates."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._anndata import Selection
from .._anndata.results import _model
from ..core.distances import Floats
from ..core.geometry.source import Source
from ..core.validation.components import gram_of, leading_components
from ._discovery import Discovery
from ._preparation import blocks
from ._reference import Placement, Reference

COMPONENTS = 50


def reference_of(found: Discovery) -> Reference:
    cohort, labels = found.cohort, found.clustering.labels
    preparation, sizes = cohort.preparation, np.bincount(labels)
    amplitudes = cohort.amplitudes[cohort.pool.rows]
    selection = Selection(cohort.pool.geometry, None, preparation.genes[preparation.used], {})
    model = _model(selection, found.clustering) | {
        "sizes": sizes,
        "agreement": np.bincount(labels, _agreement(found)) / sizes,
        "amplitudes": np.array([amplitudes.min(), amplitudes.max()]),
    }
    return Reference.of(model, preparation.geometry, sizes, preparation)


def place_all(
    found: Discovery,
    reference: Reference,
    source: Source,
    names: pd.Index,
    members: NDArray[np.intp],
    held: NDArray[np.intp],
) -> tuple[Placement, Floats]:
    """Place and embed every row. The `members` were clustered, and the others among `held` were set aside."""
    n, preparation = source.shape[0], found.cohort.preparation
    coordinates = found.cohort.coordinates[found.cohort.pool.rows]
    centre, axes = _principal_axes(coordinates, found.cohort.pool.squared)
    placed = Placement(np.empty(n, int), np.empty(n), np.empty(n, int), np.empty(n, bool))
    embedding = np.empty((n, axes.shape[1]), np.float32)

    _fill(placed, members, _rate_members(found, reference, coordinates))
    embedding[members] = (coordinates - centre) @ axes
    others = np.setdiff1d(np.arange(n), members)
    for span, values in blocks(source.subset(others)):
        rows = others[span]
        newcomers, _ = preparation.coordinates(preparation.filled(preparation.logs(values)))
        embedding[rows] = np.nan_to_num(newcomers - centre) @ axes
        _fill(placed, rows, reference.place(values, names[rows]))
    aside = np.setdiff1d(held, members)
    placed.outlier[aside], placed.confidence[aside] = True, 0
    return placed, embedding


def _fill(placed: Placement, rows: NDArray[np.intp], part: Placement) -> None:
    for whole, values in zip(placed, part, strict=True):
        whole[rows] = values


def _agreement(found: Discovery) -> Floats:
    labels = found.clustering.labels
    return found.survey.resampled[len(found.clustering.medoids)].votes[np.arange(len(labels)), labels]


def _rate_members(found: Discovery, reference: Reference, coordinates: Floats) -> Placement:
    """Rate each member as if it were new, against its own cluster without it."""
    from scipy.spatial.distance import cdist

    labels, sizes = found.clustering.labels, reference.spread.sizes
    own = labels[:, None] == np.arange(len(sizes))
    factors = np.where(own, sizes / np.maximum(sizes - 1, 1), sizes / (sizes + 1))
    costs = cdist(coordinates, reference.model["centers"], "sqeuclidean") * factors
    confidence = reference.spread.posterior(costs)[own] * _agreement(found)
    runner_up = np.where(own, np.inf, costs).argmin(axis=1) if len(sizes) > 1 else np.full(len(labels), -1)
    return Placement(labels, confidence, runner_up, np.zeros(len(labels), bool))


def _principal_axes(coordinates: Floats, squared: Floats) -> tuple[Floats, Floats]:
    n, d = coordinates.shape
    _, scores = leading_components(gram_of(squared), min(COMPONENTS, n - 1, d))
    centre = coordinates.mean(axis=0)
    return centre, np.linalg.qr((coordinates - centre).T @ scores).Q
