import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg

from hgaclus_bio.core.stats.efron import PartialLikelihood


@pytest.mark.parametrize("n_times", [1, 5, 1000])
def test_the_likelihood_and_its_derivatives_equal_statsmodels(n_times):
    rng = np.random.default_rng(n_times)
    time, happened = rng.integers(n_times, size=80) + 1.0, rng.random(80) < 0.6
    design, coef = rng.normal(size=(80, 3)), rng.normal(size=3)
    ours, theirs = PartialLikelihood(time, happened, design), PHReg(time, design, happened, ties="efron")
    loss, gradient = ours.loss(coef)
    assert loss == pytest.approx(-theirs.loglike(coef))
    np.testing.assert_allclose(gradient, -theirs.score(coef))
    np.testing.assert_allclose(ours.information(coef), -theirs.hessian(coef))
