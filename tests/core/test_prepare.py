"""The steps of the preparation against scipy and hand-worked cases."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import correlation

from hgaclus_bio.core.prepare.adjustment import Design, fit_effects
from hgaclus_bio.core.prepare.base import log2_unit
from hgaclus_bio.core.prepare.batch_means import BatchMeans, first_guess
from hgaclus_bio.core.prepare.depth import Trend
from hgaclus_bio.core.prepare.floor import Floor
from hgaclus_bio.core.prepare.genes import gene_weights, unit_rows
from hgaclus_bio.core.prepare.recognition import recognise_scale
from hgaclus_bio.core.prepare.scale import Scaling
from hgaclus_bio.core.prepare.sparse_rows import dense_columns
from hgaclus_bio.core.prepare.spreads import SpreadFitter

seeds = st.integers(0, 2**16)


@given(seeds)
def test_unit_rows_give_the_weighted_correlation(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(5, 2, (2, 30)), rng.random(30)
    (first, second), _ = unit_rows(values, weights)
    assert 1 - first @ second == pytest.approx(correlation(*values, w=weights))


def test_each_gene_list_has_an_equal_share():
    variances = np.r_[np.full(40, 4.0), np.ones(40), 0.5, 0]
    weights = gene_weights(variances, 80, weighted=True)
    # The 80 hold 200 of variance, and their first half 160.
    assert weights[0] / weights[40] == pytest.approx((1 / 200 + 1 / 160) * 200) and not weights[80:].any()


def test_the_floor_is_a_pseudocount():
    values = np.array([0.01, 1, 50, 1e6])
    np.testing.assert_allclose(Floor(np.log2(50)).transform(np.log2(values)), np.log2(values + 50))
    np.testing.assert_allclose(
        Floor(np.log(50), np.log2(np.e)).transform(np.log(values)), np.log(values + 50)
    )


@pytest.mark.parametrize(
    ("make", "scale"),
    [
        (lambda x: (2**x).round(), "counts"),
        (lambda x: np.random.default_rng(0).poisson(2**x / 2000), "counts"),
        (lambda x: (2**x).round() * np.where(np.arange(1000) % 2, 1, 0.937), "counts"),
        (lambda x: np.log2(1 + np.random.default_rng(0).poisson(2**x / 2000)), "log"),
        (lambda x: (2**x).round(1), "linear"),
        (lambda x: (2**x).clip(20, 16000).round(), "linear"),
        (lambda x: 2**x + np.random.default_rng(0).normal(0, 100, x.shape), "linear"),
        (lambda x: 2**x / 1000, "linear"),
        (lambda x: np.log2(1 + (2**x / 100).round(1)), "log"),
        (lambda x: x + 20, "log"),
        (lambda x: x - x.mean(axis=0), "log"),
    ],
)
def test_scales_are_recognised(make, scale):
    rng = np.random.default_rng(0)
    assert recognise_scale(make(rng.normal(6, 2.5, 1000) + rng.normal(size=(20, 1000)))) == scale


@pytest.mark.parametrize("base", [2, np.e, 10])
@pytest.mark.parametrize("form", ["counts", "cpm", "tpm", "scaled counts"])
def test_the_base_of_logged_sequencing_data_is_recovered(form, base):
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.lognormal(3, 2, 2000), (12, 2000)).astype(float)
    values = values / rng.uniform(0.5, 5, 2000) if form == "tpm" else values
    values = 1e6 * values / values.sum(axis=1, keepdims=True) if form in ("cpm", "tpm") else values
    values = values / rng.uniform(0.5, 2, (12, 1)) if form == "scaled counts" else values
    assert log2_unit((np.log1p(values) / np.log(base)).astype(np.float32)) == pytest.approx(np.log2(base))


@given(seeds, st.floats(0.1, 10))
def test_the_unit_of_other_logs_undoes_their_base(seed, factor):
    logs = np.random.default_rng(seed).normal(8, 2, (5, 200))
    assert factor * log2_unit(factor * logs) == pytest.approx(log2_unit(logs))


def test_a_few_abundant_genes_do_not_set_the_depth():
    values = np.tile(np.arange(100.0, 300), (4, 1)) * np.array([[1], [2], [4], [8]])
    values[0, :3] *= 1e4
    depths = Scaling.fit(values, "counts", None).depths(values)
    np.testing.assert_allclose(depths, [-1.5, -0.5, 0.5, 1.5], atol=1e-9)


def test_totals_set_the_depth_of_cells_that_share_no_gene_even_when_logged():
    values = np.random.default_rng(0).poisson(np.repeat([0.05, 0.5], 10)[:, None], (20, 2000)).astype(float)
    totals = np.log2(values.sum(axis=1) / values.sum(axis=1).mean())
    for scale, stored in (("counts", values), ("log", np.log1p(values))):
        np.testing.assert_allclose(Scaling.fit(stored, scale, None).depths(stored), totals, atol=1e-6)


def test_the_trend_along_the_mean_level_is_removed_and_markers_are_kept():
    levels = np.linspace(0, 10, 1000)
    trend, marker = Trend.fit(levels, levels[None], np.ones(1000, bool)), 3.0 * (np.arange(1000) == 500)
    np.testing.assert_allclose(
        trend.transform((1 + 0.8 * levels + marker)[None])[0], levels + marker, atol=0.05
    )


def two_batches(batches):
    indicators = np.eye(2)[batches]
    shares, is_missing = indicators.mean(axis=0), np.zeros((len(batches), 1), bool)
    return Design(indicators - shares, batches[:, None], np.zeros(2, int), shares, is_missing)


@given(seeds, st.floats(0.2, 5), st.sampled_from([0.5, 1.5]))
def test_a_batch_is_scaled_for_its_gain_but_not_for_its_noise_and_keeps_its_mean(seed, gain, noise):
    rng, batches = np.random.default_rng(seed), np.repeat([0, 1], [100, 80])
    programme = np.outer(np.resize([-1, 1], 180), rng.normal(size=1000))
    gain = gain if noise == 0.5 else 1
    logs = (programme + rng.normal(size=(180, 1000)) * np.where(batches, noise, 0.5)[:, None]) * np.where(
        batches, gain, 1
    )[:, None]
    logs += rng.normal(8, 3, (2, 1000))[batches]
    design = two_batches(batches)
    equal = SpreadFitter(logs, design, np.ones(1000, bool)).within(0 * batches).transform(logs, design)
    first, second = ((equal * programme)[batches == batch].mean() for batch in (0, 1))
    assert second == pytest.approx(first, rel=0.1)
    for batch in (0, 1):
        np.testing.assert_allclose(equal[batches == batch].mean(axis=0), logs[batches == batch].mean(axis=0))


def test_batch_means_are_right_for_samples_that_the_design_was_not_centred_on():
    batches = np.repeat([0, 1], 20)
    logs = np.random.default_rng(0).normal(size=(40, 50)) + 3 * batches[:, None]
    design, logs = two_batches(batches).take(slice(15, None)), logs[15:]
    means = BatchMeans.fit(logs, design)
    np.testing.assert_allclose(means.centre + design.matrix[0] @ means.offsets, logs[:5].mean(axis=0))


def test_a_batch_effect_is_estimated_within_groups():
    batches, groups = np.repeat([0, 0, 1, 1], [16, 4, 4, 16]), np.repeat([0, 1, 0, 1], [16, 4, 4, 16])
    design, logs = two_batches(batches), (2.0 * batches + 5 * groups)[:, None]

    def difference(within):
        return np.diff(fit_effects(logs, design, within)[:, 0]).item()

    assert difference(groups) == pytest.approx(2, abs=0.15)
    assert difference(0 * groups) == pytest.approx(2 + 5 * 0.6)
    assert difference(batches) == pytest.approx(2 + 5 * 0.6)


@given(seeds)
def test_dense_columns_are_scipys(seed):
    rng = np.random.default_rng(seed)
    matrix, genes = sparse.csr_array(rng.poisson(0.2, (9, 12)).astype(np.float32)), rng.permutation(12)[:5]
    np.testing.assert_array_equal(dense_columns(matrix, genes), matrix.toarray()[:, genes])


def test_two_samples_without_a_batch_are_not_one_batch_for_being_near_their_own_mean():
    logs, batches = np.random.default_rng(0).normal(size=(22, 500)), np.repeat([0, 1], [20, 2])
    design = two_batches(batches)._replace(is_missing=batches[:, None] == 1)
    assert not first_guess(logs, np.ones(500, bool), design).batches.any()
    logs[20:] += np.resize([2, -2], 500)
    assert first_guess(logs, np.ones(500, bool), design).batches.sum() == 2
