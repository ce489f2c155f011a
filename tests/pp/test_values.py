import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.impute import KNNImputer

import hgaclus_bio as hb

FORMS = [np.array, sparse.csr_matrix, sparse.csc_array]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.shared_data
def test_the_steps_reproduce_dettlings_preparation(data_dir):
    adata = hb.datasets.cns2(prepared=False)
    hb.pp.clip(adata, 20, 16_000)
    hb.pp.filter_variation(adata, min_fold=5, min_range=500)
    hb.pp.log_transform(adata, base=10)
    hb.pp.standardize_rows(adata)
    expected = pd.read_csv(data_dir / "cns/brain_dettling_expr.tsv.gz", sep="\t", index_col=0)
    np.testing.assert_allclose(adata.X, expected.to_numpy().T, rtol=0, atol=1e-12)


@pytest.mark.parametrize("form", FORMS)
def test_clip_raises_implicit_zeros_and_takes_fractional_limits(form):
    adata = AnnData(form(np.array([[0, 5], [9, 2]], np.uint8)))
    hb.pp.clip(adata, 0.5, 5.5)
    assert dense(adata.X).tolist() == [[0.5, 5], [5.5, 2]]


def test_clip_keeps_a_sparse_matrix_sparse_and_nan_missing():
    adata = AnnData(sparse.csr_matrix([[0, np.nan], [9, 2]]))
    hb.pp.clip(adata, high=5)
    np.testing.assert_array_equal(adata.X.toarray(), [[0, np.nan], [5, 2]])


def test_a_copy_a_layer_and_a_view_leave_the_original_alone():
    values = np.array([[1.0, 4], [8, 2]])
    adata = AnnData(values.copy(), layers={"raw": values.copy()})
    assert hb.pp.log_transform(adata, copy=True).X.tolist() == [[0, 2], [3, 1]]
    view = adata[:1]
    hb.pp.log_transform(view)
    assert view.X.tolist() == [[0, 2]]
    hb.pp.log_transform(adata, layer="raw")
    assert adata.layers["raw"].tolist() == [[0, 2], [3, 1]]
    np.testing.assert_array_equal(adata.X, values)


def test_standardize_rows_skips_missing_values():
    values = np.random.default_rng(0).normal(1e4, size=(4, 9))
    values[1, 3] = np.nan
    result = hb.pp.standardize_rows(AnnData(values), copy=True)
    np.testing.assert_allclose(result.X, stats.zscore(values, axis=1, ddof=1, nan_policy="omit"), atol=1e-9)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("options", "expected"), [({"n_neighbors": 2}, 2), ({"method": "mean"}, 18)])
def test_impute_by_hand(form, options, expected):
    adata = AnnData(form(np.array([[0, np.inf], [1, 1], [2, 3], [90, 50]])))
    hb.pp.impute(adata, **options)
    np.testing.assert_allclose(adata.X, [[0, expected], [1, 1], [2, 3], [90, 50]])


@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from([0.05, 0.6]))
def test_impute_agrees_with_scikit_learn(seed, n_neighbors, share):
    rng = np.random.default_rng(seed)
    values = rng.normal(50, size=(25, 30))
    values[rng.random(values.shape) < share] = np.nan
    result = hb.pp.impute(AnnData(values), n_neighbors=n_neighbors, copy=True)
    np.testing.assert_allclose(result.X, KNNImputer(n_neighbors=n_neighbors).fit_transform(values))


def test_impute_drops_and_names_a_gene_with_no_value():
    adata = AnnData(pd.DataFrame({"a": [1, 2, 3.0], "b": np.nan, "c": [1, np.nan, 3]}, list("xyz")))
    with pytest.warns(UserWarning, match="'b'"):
        hb.pp.impute(adata)
    assert adata.to_df().to_dict("list") == {"a": [1, 2, 3], "c": [1, 2, 3]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: hb.pp.clip(a, 3, 1), "low=3 and high=1"),
        (hb.pp.clip, "needs a limit"),
        (hb.pp.log_transform, "genes 'g' .* hgaclus_bio.pp.clip"),
        (lambda a: hb.pp.log_transform(a, base=1), "base"),
        (hb.pp.standardize_rows, "'flat', 'blank' are constant"),
        (hb.pp.impute, "'blank' have no value"),
        (lambda a: hb.pp.impute(a, method="zero"), "'zero'"),
        (lambda a: hb.pp.clip(a, 0, layer="counts"), "'counts'"),
    ],
)
def test_bad_input_is_named_and_nothing_changes(call, message):
    table = pd.DataFrame({"g": [0, 0.1, np.nan], "h": [1, 0.1, np.nan]}, ["s", "flat", "blank"])
    adata = AnnData(table.copy())
    with pytest.raises((ValueError, KeyError), match=message):
        call(adata)
    np.testing.assert_array_equal(adata.X, table)
