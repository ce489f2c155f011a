"""The rules that steer the search, each on its own."""

import numpy as np
import oracles
import pytest

import hgaclus_bio as hb
from hgaclus_bio.core.geometry import Distances, Points
from hgaclus_bio.core.geometry.scores import joining_factor
from hgaclus_bio.core.runtime.jit import kernel
from hgaclus_bio.core.runtime.random import new_streams
from hgaclus_bio.core.search import hgaclus
from hgaclus_bio.core.search.genetic import loop, selection, variation
from hgaclus_bio.core.search.genetic.population import DISAGREEMENT, LAST_GAIN, allocate
from hgaclus_bio.core.search.genetic.settings import Options
from hgaclus_bio.core.search.objectives.hartigan import joining_cost, leaving_gain
from hgaclus_bio.core.search.objectives.vrc import Variance
from hgaclus_bio.core.search.problem import Problem
from hgaclus_bio.core.search.scale import distance, sampling, tilings, vrc


def stream(seed=0):
    return new_streams(np.random.default_rng(seed), 1)[0]


def distances_on_a_line(places):
    return np.abs(np.subtract.outer(places, places)).astype(np.float32)


# Only a kernel can call a step.
@kernel
def align(stream, distances, mother, father, mates, order):
    variation.align(stream, distances, mother, father, mates, order)


@kernel
def remote_row(stream, distances, string, tournament_size):
    return variation.remote_row(stream, distances, string, tournament_size)


@kernel
def replace_similar_or_worst(slots, fitness, medoids, marks):
    selection.replace_similar_or_worst(slots, fitness, medoids, marks)


@kernel
def final_generation(population, settings):
    return loop._final_generation(population, settings)


def test_hartigans_rule_is_the_change_in_the_sum_of_squares():
    def sum_of_squares(rows):
        return ((rows - rows.mean(axis=0)) ** 2).sum()

    row, *members = np.random.default_rng(0).normal(size=(6, 3))
    before, after = np.array(members), np.array([*members, row, row])
    change = sum_of_squares(after) - sum_of_squares(before)
    from_outside, from_inside = (((row - rows.mean(axis=0)) ** 2).sum() for rows in (before, after))
    assert 2 * joining_cost.py_func(5 * from_outside, 5, 2) == pytest.approx(change)
    assert 2 * leaving_gain.py_func(7 * from_inside, 7, 2) == pytest.approx(change)
    assert joining_factor(np.array(5), 2) * from_outside == pytest.approx(change)


@pytest.mark.parametrize("seed", range(4))
def test_crossover_pairs_shared_medoids_first_and_the_rest_by_distance(seed):
    distances = distances_on_a_line([0, 1, 3, 20, 21])
    # Row 0 is nearer to row 1 than to row 2, but both parents have row 1.
    mother, father = np.int32([0, 1, 3]), np.int32([4, 2, 1])
    mates = np.arange(3, dtype=np.int32)
    align(stream(seed), distances, mother, father, mates, np.empty(3, np.int32))
    assert father[mates].tolist() == [2, 1, 4]


@pytest.mark.parametrize("tournament_size", [1, 8])
def test_a_larger_tournament_favours_the_remote_row(tournament_size):
    distances, string, state = distances_on_a_line([0, 1, 2, 3, 50]), np.int32([0]), stream()
    rows = np.array([remote_row(state, distances, string, tournament_size) for _ in range(2000)])
    assert 0 not in rows
    assert (rows == 4).mean() == pytest.approx(1 - 0.75**tournament_size, abs=0.03)


@pytest.mark.parametrize(
    ("n_changed", "child_fitness", "parent_slots"),
    [
        pytest.param(1, 9.0, [2, 1], id="replaces the similar parent"),
        pytest.param(1, 3.0, [0, 1], id="loses to the similar parent, though it beats the worst"),
        pytest.param(2, 3.0, [0, 2], id="has no similar parent, and replaces the worst"),
        pytest.param(2, 0.5, [0, 1], id="is worse than all"),
    ],
)
def test_whom_a_child_competes_with(n_changed, child_fitness, parent_slots):
    medoids = np.arange(32, dtype=np.int32).reshape(4, 8)
    medoids[2, n_changed:] = medoids[0, n_changed:]
    slots, marks = np.arange(4, dtype=np.int32), np.zeros(32, np.uint8)
    replace_similar_or_worst(slots, np.array([5.0, 1.0, child_fitness, 0.0]), medoids, marks)
    assert slots[:2].tolist() == parent_slots
    assert not marks.any()


@pytest.mark.parametrize(
    ("n_generations", "last_gain", "disagreement", "expected"),
    [(None, 0, 1, 21), (None, 0, 0, 6), (None, 10, 1, 36), (7, 10, 1, 7)],
)
def test_the_search_waits_longer_after_late_gains_and_less_after_agreement(
    n_generations, last_gain, disagreement, expected
):
    settings = Options(n_generations=n_generations).resolve(population_size=10, stall=200)
    population = allocate(5, 2, settings, stream())
    population.status[[LAST_GAIN, DISAGREEMENT]] = last_gain, disagreement
    assert final_generation(population, settings) == expected


@pytest.mark.parametrize(
    ("shape", "k", "options", "expected"),
    [
        ((800, 5), 3, {}, "matrix"),
        ((801, 5), 3, {}, "sample"),
        ((801, 5), 101, {}, "matrix"),
        ((1200, 300), 3, {}, "matrix"),
        ((1201, 300), 3, {}, "sample"),
        ((8001, 9000), 3, {}, "sample"),
        ((801, 5), 3, {"flavor": "paper"}, "passes"),
        ((1500, 4), 3, {}, "matrix"),
        ((1501, 4), 3, {}, "tiling"),
        ((4000, 4), 3, {}, "tiling"),
        ((4001, 4), 3, {}, "sample"),
        ((2000, 2), 50, {}, "matrix"),
        ((2000, 2), 3, {"n_generations": 5}, "matrix"),
    ],
)
def test_which_search_vrc_gets(monkeypatch, shape, k, options, expected):
    monkeypatch.setattr(hgaclus, "_search_matrix", lambda *_: "matrix")
    monkeypatch.setattr(hgaclus, "search_by_passes", lambda *_: "passes")
    names = {tilings.search_tiling: "tiling", vrc.search_vrc: "sample"}
    monkeypatch.setattr(hgaclus, "_search_at_scale", lambda method, *_: names[method])
    points = Points.of(np.broadcast_to(0.0, shape))
    problem = Problem(k, Variance, Options(**options), np.random.default_rng(0), 1)
    assert hgaclus._solve(points, problem, "vrc", hgaclus.PLANS["vrc"]) == expected


def test_vrc_searches_a_precomputed_matrix_whole():
    assert hgaclus._max_matrix_rows(Distances.of(1 - np.eye(3)), "vrc", 2) == np.inf


def test_the_groups_of_a_tiling_cross_no_border():
    values = np.random.default_rng(0).random((2000, 2))
    partitions = [(values[:, axis] > 0.5).astype(np.int32) for axis in range(2)]
    problem = Problem(2, Variance, Options(), np.random.default_rng(0), 1)
    groups = tilings._groups(Points.of(values), problem, partitions)
    assert np.bincount(groups).all()
    assert len(np.unique(np.c_[groups, *partitions], axis=0)) == groups.max() + 1 < 2 * tilings.GROUPS


def test_a_tiling_of_repeated_rows_is_separated_or_refused():
    values = np.repeat(np.arange(24.0).reshape(12, 2), 150, axis=0)
    assert np.bincount(hb.HGAClus(12).fit(values).labels_).tolist() == [150] * 12
    with pytest.raises(ValueError, match="12 distinct rows"):
        hb.HGAClus(13).fit(values)


def test_spread_rows_are_distinct_cover_an_outlier_and_label_the_rest():
    values = np.repeat(np.random.default_rng(0).normal(size=(40, 3)), 25, axis=0)
    values[7] = 100
    rows, labels = sampling.spread_rows(Points.of(values), 16, np.random.default_rng(0))
    assert len(np.unique(values[rows], axis=0)) == len(rows) == 16
    assert 7 in rows
    np.testing.assert_array_equal(labels, oracles.distances(values)[rows].argmin(axis=0))


def test_a_sample_keeps_a_small_cluster_and_the_farthest_row():
    labels = np.repeat(np.int32([0, 1]), [20_000, 10])
    distances = np.random.default_rng(0).random(len(labels))
    distances[5] = 1.01
    rows, weights = sampling.draw(labels, distances, 500, np.random.default_rng(1))
    certain = np.isin(rows, [5, *range(20_000, 20_010)])
    assert weights[certain].tolist() == [1] * 11
    assert len(rows) < 550


def test_least_of_each_group_by_hand():
    groups, values = np.int32([2, 0, 2, 0, 2, 3]), np.array([5.0, 9, 1, 8, 3, 7])
    assert sampling.least_of_each_group(groups, values, 2).tolist() == [3, 1, 2, 4, 5]


def test_screening_keeps_the_row_of_the_best_swap():
    values, medoids = oracles.blobs(200, gap=2)[0], np.array([0, 3, 6])
    distances = oracles.distances(values)
    after_removal = [distances[np.delete(medoids, position)].min(axis=0) for position in range(3)]
    costs = np.min([np.minimum(distances, rest).sum(axis=1) for rest in after_removal], axis=0)
    kept = distance._screen(Points.of(values), sampling.Sample.of_all(200), medoids, total=0)
    assert costs.argmin() in kept
    assert len(kept) <= 2 * 3 * distance.MIN_CANDIDATES_PER_CLUSTER
