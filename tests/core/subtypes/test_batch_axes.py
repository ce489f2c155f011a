import numpy as np
import pytest

from hgaclus_bio.core.prepare.adjustment import Design
from hgaclus_bio.core.subtypes.batch_axes import on_within_axes

BATCHES = np.repeat([0, 1], 40)
DESIGN = Design(
    (BATCHES - 0.5)[:, None], BATCHES[:, None], np.array([0]), np.array([0.5]), np.zeros((80, 1), bool)
)


def kept_shift(positions):
    """The distance left between two batches whose samples have these `positions` along one programme."""
    rng = np.random.default_rng(0)
    values = np.outer(positions, np.full(400, 0.05)) * 30 + rng.normal(0, 0.3, (80, 400))
    means = np.array([values[batch == BATCHES].mean(axis=0) for batch in (0, 1)])[BATCHES]
    kept = on_within_axes(values - means, means - values.mean(axis=0), DESIGN).shifts
    return np.linalg.norm(kept[-1] - kept[0]) / 30


def test_a_difference_in_the_mix_of_two_classes_is_kept():
    assert kept_shift(np.arange(80) >= 44) == pytest.approx(0.9, abs=0.02)


def test_the_same_difference_without_a_gap_is_not():
    assert kept_shift(BATCHES * np.random.default_rng(1).normal(0.9, 0.3, 80)) < 0.02


def test_a_difference_along_a_gradient_that_both_batches_span_is_kept():
    assert kept_shift(np.tile(np.linspace(0, 1, 40), 2) + 0.2 * BATCHES) == pytest.approx(0.2, abs=0.02)
