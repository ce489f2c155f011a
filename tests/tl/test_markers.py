import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.stats import mannwhitneyu

import hgaclus_bio as hb


def test_p_values_allow_for_ties():
    rng, inside = np.random.default_rng(0), np.arange(60) < 25
    values = np.log1p(rng.poisson(0.3 + 1.5 * inside[:, None], (60, 12))) - 0.5
    adata = AnnData(values, pd.DataFrame({"subtype": np.where(inside, "a", "b")}, list(map(str, range(60)))))
    markers = hb.tl.markers(adata).query("cluster == 'a'")
    expected = mannwhitneyu(values[inside], values[~inside], use_continuity=False).pvalue
    assert len(markers) == 12
    np.testing.assert_allclose(markers["p_value"], expected[markers["gene"].astype(int)], rtol=1e-6)


def test_of_genes_that_separate_equally_well_the_larger_difference_comes_first():
    inside = np.arange(20) < 10
    values = np.random.default_rng(0).random((20, 3)) + inside[:, None] * [2, 6, 4]
    adata = AnnData(values, pd.DataFrame({"subtype": np.where(inside, "a", "b")}, list(map(str, range(20)))))
    assert hb.tl.markers(adata)["gene"].tolist() == ["1", "2", "0"]
