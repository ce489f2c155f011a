"""The steps of aligning and validating a cohort, each against a case whose answer is known."""

import numpy as np
import pytest
from scipy import stats

from hgaclus_bio.core.stats.p_values import chi_squared_p_value, normal_p_value
from hgaclus_bio.core.transfer.alignment import marker_agreement
from hgaclus_bio.core.transfer.coherence import coherence_p_value
from hgaclus_bio.core.transfer.columns import is_centred
from hgaclus_bio.core.transfer.mixture import fit_mixture, one_population_log_likelihood
from hgaclus_bio.core.transfer.panel import choose_genes, panel_selector
from hgaclus_bio.core.transfer.validation import share_p_values
from hgaclus_bio.core.transfer.votes import Votes, placement

CENTRES = np.array([[0.0, 0], [8, 0], [0, 12]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def two_classes(rng):
    """Centred values, labels, and the classes' effects on 200 markers."""
    labels, effects = np.arange(20) % 2, np.outer([1, -1], rng.normal(0, 0.5, 200))
    values = effects[labels] + rng.normal(size=(20, 200))
    return values - values.mean(axis=0), labels, effects


def test_the_mixture_recovers_the_offset_scale_and_sizes_of_a_skewed_cohort(rng):
    labels = np.repeat([0, 1, 2], [20, 160, 20])
    positions = [5, -3] + 0.8 * (CENTRES[labels] + rng.normal(size=(200, 2)))
    mixture = fit_mixture(positions, CENTRES)
    np.testing.assert_allclose(mixture.class_sizes(200), [20, 160, 20], atol=1)
    np.testing.assert_allclose([*mixture.offset, mixture.scale], [5, -3, 0.8], rtol=0.06)
    assert mixture.log_likelihood > one_population_log_likelihood(positions) + 50


def test_one_elongated_population_fits_better_than_the_classes(rng):
    positions = rng.normal(size=(200, 2)) * [4, 1]
    assert fit_mixture(positions, CENTRES).log_likelihood < one_population_log_likelihood(positions)


def test_markers_agree_despite_sampling_error_and_not_once_they_are_shuffled(two_classes, rng):
    """Without the correction for sampling error, the cosine would be about 0.91."""
    values, labels, effects = two_classes
    np.testing.assert_allclose(marker_agreement(values, effects, labels), 1, atol=0.04)
    assert np.abs(marker_agreement(rng.permutation(values, axis=1), effects, labels)).max() < 0.3


def test_coherence_is_significant_for_the_real_markers_and_uniform_for_shuffled_ones(two_classes, rng):
    values, _, effects = two_classes
    assert coherence_p_value(values, effects) == 1 / 500
    shuffled = [coherence_p_value(rng.permutation(values, axis=1), effects) for _ in range(30)]
    assert stats.kstest(shuffled, "uniform").pvalue > 0.01


@pytest.mark.parametrize("middle", [np.mean, np.median])
def test_a_cohort_is_centred_if_over_nine_genes_in_ten_are(middle, rng):
    values = 1 + rng.exponential(size=(30, 100))
    centres = middle(values, axis=0)
    assert is_centred(values - centres * (np.arange(100) < 91))
    assert not is_centred(values - centres * (np.arange(100) < 90))
    assert not is_centred(np.zeros((30, 100)))


def test_a_panel_that_was_chosen_from_the_reference_is_told_from_other_genes(rng):
    values, labels, genes = rng.normal(size=(40, 500)), np.arange(40) % 2, np.arange(500)
    is_chosen = np.isin(genes, choose_genes(values, labels, 10, True))
    assert panel_selector(values, labels, is_chosen, True)(np.arange(40) < 30).shape == (40, 10)
    assert panel_selector(values, labels, genes < 10, True) is None


def test_the_share_test_worked_by_hand():
    """One of the 8 others was mistaken for class 1, and none for class 0: rates of 2 / 10 and 1 / 10."""
    reference = np.repeat([0, 1], 8)
    held_out = np.r_[1, reference[1:]]
    assert share_p_values(np.array([1, 1, 0]), reference, held_out) == pytest.approx(
        [1 - 0.9**3, 3 * 0.2**2 * 0.8 + 0.2**3]
    )


def test_four_layers_count_as_two_and_a_missing_layer_as_none():
    def layer(chances, has_values=True):
        return Votes(np.log([chances]), np.ones(1), np.zeros(1, bool), np.array([has_values]))

    placed = placement([layer([0.75, 0.25])] * 4 + [layer([0.001, 0.999], has_values=False)])
    assert placed.labels.tolist() == [0] and placed.confidence == pytest.approx([9 / 10])


def test_tail_probabilities_equal_those_of_scipy_stats():
    for statistic, df in [(3.84, 1), (400, 3), (-1e-12, 2), (np.nan, 0)]:
        np.testing.assert_allclose(chi_squared_p_value(statistic, df), stats.chi2.sf(statistic, df))
    np.testing.assert_allclose(normal_p_value(np.array([-1.96, 12])), 2 * stats.norm.sf([1.96, 12]))
