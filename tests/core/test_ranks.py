import numpy as np
import pytest
from scipy import sparse
from scipy.stats import mannwhitneyu, norm

from hgaclus_bio.core.stats import ranks


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("most_kept", [0, ranks.MOST_KEPT_VALUES])
def test_one_sort_serves_any_subset_of_the_samples(storage, most_kept, monkeypatch):
    monkeypatch.setattr(ranks, "MOST_KEPT_VALUES", most_kept)
    rng = np.random.default_rng(0)
    values = rng.poisson(np.geomspace(0.5, 500, 12), (50, 12)).astype(float)
    test = ranks.RankSumTest(storage(values), 2)
    for groups in (rng.integers(0, 3, 50), rng.integers(-1, 3, 50), rng.integers(-1, 3, 50)):
        found = test.of(groups, 3)
        for group in range(3):
            inside, outside = values[groups == group], values[(groups != group) & (groups >= 0)]
            expected = mannwhitneyu(inside, outside, False, "greater", method="asymptotic")
            np.testing.assert_allclose(norm.sf(found.z[group]), expected.pvalue)
            np.testing.assert_allclose(found.auc[group], expected.statistic / len(inside) / len(outside))
