from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from hgaclus_bio.core.baselines.grid import Grid
from hgaclus_bio.core.baselines.som import SCHEDULES, _in_span
from hgaclus_bio.core.baselines.som_training import Map


def grid_distances(rows, columns, hexagonal, toroidal):
    """Lay the nodes out in the plane, and take the nearest of a torus's nine copies."""
    height = np.sqrt(3) / 2 if hexagonal else 1
    nodes = np.array([(r * height, c + hexagonal * (r % 2) / 2) for r in range(rows) for c in range(columns)])
    shifts = product((-1, 0, 1), repeat=2) if toroidal else [(0, 0)]
    copies = [nodes + np.array([i * rows * height, j * columns]) for i, j in shifts]
    return np.min([np.linalg.norm(nodes[:, None] - copy, axis=2) for copy in copies], axis=0)


def all_distances(grid):
    return grid.distances(*np.indices((grid.size, grid.size)))


def test_hexagonal_torus_by_hand():
    # 0   1   2   3   4
    #   5   6   7   8   9
    # 10  11  12  13  14
    #   15  16  17  18  19
    distances = all_distances(Grid((4, 5), "hexagonal", True))
    assert np.flatnonzero(distances[0] == 1).tolist() == [1, 4, 5, 9, 15, 19]
    assert np.flatnonzero(distances[19] == 1).tolist() == [0, 4, 10, 14, 15, 18]
    assert distances[0, [3, 6, 10, 18, 7, 12]] ** 2 == pytest.approx([4, 3, 3, 3, 7, 7])


@pytest.mark.parametrize("shape", [(30, 45), (45, 30), (4, 3)])
def test_every_node_of_a_hexagonal_torus_has_six_neighbours(shape):
    assert set((all_distances(Grid(shape, "hexagonal", True)) == 1).sum(axis=1)) == {6}


@pytest.mark.parametrize(
    ("dtype", "schedule", "topology", "toroidal"),
    list(product([np.float64, np.float32], SCHEDULES, ["rectangular", "hexagonal"], [False, True])),
)
def test_the_kernel_follows_the_rule_step_for_step(dtype, schedule, topology, toroidal):
    rng, total = np.random.default_rng(0), 300
    grid, rows, nodes = (
        Grid((4, 9), topology, toroidal),
        rng.normal(size=(total, 5)),
        rng.normal(size=(36, 5)),
    )
    apart = grid_distances(4, 9, topology == "hexagonal", toroidal)
    stepped, at_once = Map(grid, nodes.astype(dtype)), Map(grid, nodes.astype(dtype))
    rates, radii = SCHEDULES[schedule](np.arange(total) / total, grid)
    for i, p in enumerate(rows):
        if schedule == "genecluster":
            rate, radius = 0.02 * total / (total + 100 * i), 3 * (total - i) / total
        else:
            rate, radius = 0.2 * np.exp(-np.log(20) * i / total), 3 * np.exp(-np.log(6) * i / total)
        near = apart[np.linalg.norm(nodes - p, axis=1).argmin()] <= radius + 1e-9
        nodes[near] += rate * (p - nodes[near])
        stepped.train(p[None].astype(dtype), rates[i : i + 1], radii[i : i + 1])
        np.testing.assert_allclose(stepped.codebook, nodes, rtol=0, atol=100 * np.finfo(dtype).eps)
    at_once.train(rows.astype(dtype), rates, radii)
    np.testing.assert_array_equal(at_once.codebook, stepped.codebook)


@given(
    st.integers(1, 5), st.integers(1, 9), st.integers(1, 20), st.booleans(), st.booleans(), st.floats(0, 6)
)
def test_one_step_moves_the_winners_neighbourhood_only(half_rows, columns, d, hexagonal, toroidal, radius):
    grid = Grid((2 * half_rows, columns), "hexagonal" if hexagonal else "rectangular", toroidal)
    apart, radius = grid_distances(*grid.shape, hexagonal, toroidal), round(radius, 2)
    np.testing.assert_allclose(all_distances(grid), apart, atol=1e-12)
    p, *nodes = np.random.default_rng(d).normal(size=(grid.size + 1, d))
    trained = Map(grid, np.array(nodes))
    trained.train(p[None], np.array([0.5]), np.array([radius]))
    near = apart[np.linalg.norm(nodes - p, axis=1).argmin()] <= radius + 1e-9
    np.testing.assert_allclose(trained.codebook, np.where(near[:, None], (nodes + p) / 2, nodes))


def test_the_first_of_tied_nodes_wins():
    trained = Map(Grid((5, 8)), np.r_[np.full((11, 1), 9.0), np.ones((29, 1))])
    trained.train(np.zeros((1, 1)), np.ones(1), np.zeros(1))
    assert np.flatnonzero(trained.codebook == 0).tolist() == [11]


def test_encodes_schedule_on_its_own_map():
    rates, radii = SCHEDULES["encode"](np.array([0, 1.0]), Grid((30, 45), "hexagonal", True))
    assert [*rates, *radii] == pytest.approx([0.2, 0.01, 15, 0.5])


@pytest.mark.parametrize("rank", [0, 1, 4, 30])
def test_the_span_of_wide_rows_keeps_their_distances_and_leads_back_to_them(rank):
    rng = np.random.default_rng(0)
    rows = 8 + rng.normal(size=(30, rank)) * np.logspace(0, -6, rank) @ rng.normal(size=(rank, 200))
    narrow, widen = _in_span(rows)
    np.testing.assert_allclose(pdist(narrow), pdist(rows), atol=1e-6)
    np.testing.assert_allclose(widen(narrow.astype(np.float32)), rows, atol=1e-5)
