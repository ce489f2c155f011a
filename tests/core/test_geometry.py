"""When values are shifted and scaled for float32, ranked, or let through as distances."""

import numpy as np
import oracles
import pytest
from scipy import sparse

from hgaclus_bio.core.geometry import Distances, Points, points
from hgaclus_bio.core.geometry.components import leading_eigenvectors

VALUES = np.random.default_rng(0).normal(size=(20, 6))


@pytest.mark.parametrize(
    ("offset", "scale", "is_shifted", "is_scaled"),
    [
        (0, 1, False, False),
        (10, 1, False, False),
        (1e6, 1, True, False),
        (0, 1e-30, True, True),
        (0, 1e30, True, True),
    ],
)
def test_values_are_conditioned_only_where_float32_needs_it(offset, scale, is_shifted, is_scaled):
    conditioned = Points.of(offset + scale * VALUES).conditioned
    assert (conditioned.space.origin is not None, conditioned.unit != 1) == (is_shifted, is_scaled)
    distances = conditioned.matrix()[:, :20].astype(float) * conditioned.unit
    np.testing.assert_allclose(distances, scale * oracles.distances(VALUES), rtol=1e-5)


def test_a_large_sparse_matrix_is_ranked_as_it_is_read(monkeypatch):
    monkeypatch.setattr(points, "MAX_RANKED_VALUES", VALUES.size - 1)
    dense, large = (Points.of(form(VALUES), "spearman") for form in (np.asarray, sparse.csr_matrix))
    assert dense.space.is_ranked
    assert not large.space.is_ranked
    np.testing.assert_array_equal(large.matrix(), dense.matrix())


@pytest.mark.parametrize(
    ("entries", "tolerated", "refused", "message"),
    [
        (([0, 1], [1, 0]), -5e-7, -2e-6, "negative"),
        ((0, 1), 5e-6, 2e-5, "asymmetric"),
        ((0, 0), 5e-4, 2e-3, "diagonal"),
    ],
)
def test_only_rounding_error_is_tolerated_in_a_distance_matrix(entries, tolerated, refused, message):
    values = np.array([[0.0, 0, 1], [0, 0, 1], [1, 1, 0]])
    values[entries] = tolerated
    matrix = Distances.of(values).matrix()[:, :3]
    assert matrix.min() == matrix.trace() == 0
    values[entries] = refused
    with pytest.raises(ValueError, match=message):
        Distances.of(values)


@pytest.mark.parametrize("rank", [0, 5, 200])
def test_lanczos_finds_the_leading_eigenvectors_that_numpy_does(rank):
    points = np.random.default_rng(0).normal(size=(1000, rank)) * np.geomspace(1, 0.1, rank)
    values, vectors = leading_eigenvectors((points @ points.T).astype(np.float32), 20)
    expected, lengths, _ = np.linalg.svd(points, full_matrices=False)
    np.testing.assert_allclose(values, lengths[:20] ** 2, rtol=1e-4)
    np.testing.assert_allclose(np.abs((vectors * expected[:, :20]).sum(axis=0)), 1, atol=1e-3)
