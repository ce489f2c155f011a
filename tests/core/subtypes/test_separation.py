"""The test for a gap, against refitted regressions, scipy's distributions and hand-worked cases."""

from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hgaclus_bio.core.geometry.components import principal_axes
from hgaclus_bio.core.subtypes.separation import FLAT_SEPARATION, RIDGE, measure_gap


def gap(values, labels, share=1.0, patients=None):
    patients = np.arange(len(labels)) if patients is None else patients
    values = np.asarray(values, float).reshape(len(labels), -1)
    centred = values - values.mean(axis=0)
    return measure_gap(centred @ principal_axes(centred, 50), np.asarray(labels, np.int32), share, patients)


@given(st.integers(0, 2**16))
def test_in_one_dimension_it_is_a_t_test_and_a_regression_refitted_without_each_sample(seed):
    labels = np.repeat([0, 1], [9, 6])
    x = np.random.default_rng(seed).normal(size=15) + 6 * labels
    found = gap(x, labels)
    p_value = stats.ttest_ind(x[labels == 0], x[labels == 1]).pvalue * comb(15, 6)
    assert found.p_value == pytest.approx(min(p_value, 1), rel=1e-4)

    penalty = np.diag([0, RIDGE * (x[:9].mean() - x[9:].mean()) ** 2 / (1 / 9 + 1 / 6)])
    design, placed = np.c_[np.ones(15), x], []
    for i in range(15):
        rest = np.delete(design, i, axis=0)
        placed.append(design[i] @ np.linalg.solve(rest.T @ rest + penalty, rest.T @ np.delete(labels, i)))
    first, second = np.split(np.array(placed), [9])
    expected = (second.mean() - first.mean()) / (first.std(ddof=1) + second.std(ddof=1))
    assert found.separation == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("cut", [300, 1000])
def test_a_flat_continuum_has_the_same_separation_wherever_it_is_cut(cut):
    found = gap(np.arange(2000), np.arange(2000) < cut)
    assert found.separation == pytest.approx(FLAT_SEPARATION, rel=5e-3) and not found.is_distinct


def test_a_step_is_not_pieced_together_from_curvature():
    x = np.linspace(-1, 1, 1000)
    assert not gap(np.polynomial.legendre.legvander(x, 7)[:, 1:] / 3.0 ** np.arange(7), x > 0).is_distinct


def test_a_gap_is_seen_past_a_far_larger_programme():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 30)
    assert gap(np.c_[rng.normal(0, 50, 60), rng.normal(10 * labels)], labels).is_distinct


def test_unrelated_outliers_and_pairs_are_no_group():
    values = np.random.default_rng(0).normal(size=(60, 10))
    values[:3] += 100 * np.eye(10)[:3]
    assert not gap(values, np.arange(60) < 3).is_distinct
    assert gap([0, 1, 2, 3, 50, 51], [0, 0, 0, 0, 1, 1]) == (0, 1, False, False)


def test_the_p_value_of_a_large_clean_split_survives_the_count_of_cuts():
    labels = np.repeat([0, 1], 1000)
    assert gap(np.random.default_rng(0).normal(8 * labels), labels).is_distinct


def test_replicates_count_as_their_mean():
    values, labels = np.array([0.0, 1, 2, 3, 9, 11, 12, 14]), np.repeat([0, 1], 4)
    thrice = gap(
        np.repeat(values, 3) + np.tile([-0.2, 0, 0.2], 8), np.repeat(labels, 3), patients=np.arange(24) // 3
    )
    assert thrice == pytest.approx(gap(values, labels))


def test_a_small_node_needs_a_smaller_p_value():
    values, labels = [0, 1, 2, 3, 10, 11, 12, 13], np.repeat([0, 1], 4)
    assert gap(values, labels).is_significant and not gap(values, labels, share=0.05).is_significant
