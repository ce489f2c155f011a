import numpy as np
import oracles
import pytest
from anndata import AnnData
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

import hgaclus_bio as hb


@parametrize_with_checks([hb.HGAClus(), hb.HGAClus(3, flavor="paper"), hb.HGAClus(3, objective="distance")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_matches_the_tool():
    X = np.random.default_rng(0).normal(size=(70, 9))
    adata = hb.tl.hgaclus(AnnData(X), 5, objective="radius", metric="cosine", rng=3, copy=True)
    model = hb.HGAClus(5, objective="radius", metric="cosine", random_state=3).fit(X)
    np.testing.assert_array_equal(model.labels_, adata.obs["hgaclus"].cat.codes)


@pytest.mark.parametrize("objective", ["vrc", "distance", "radius"])
def test_predict_repeats_the_labels_and_agrees_with_a_precomputed_matrix(objective):
    (X, _), (new, _) = oracles.blobs(60, gap=1), oracles.blobs(200, gap=1)
    model = hb.HGAClus(4, objective=objective).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(model.predict(new), cdist(new, model.cluster_centers_).argmin(axis=1))
    on_matrix = hb.HGAClus(4, objective=objective, metric="precomputed").fit(cdist(X, X))
    np.testing.assert_array_equal(on_matrix.predict(cdist(new, X)), model.predict(new))
