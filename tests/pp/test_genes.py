import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import hgaclus_bio as hb

FORMS = [np.array, sparse.csr_matrix, sparse.csc_array]


def cohort(columns, form=np.array, **obs):
    values = np.array(list(columns.values()), float).T
    rows = pd.DataFrame(obs, index=[f"s{row}" for row in range(len(values))])
    return AnnData(form(values), rows, pd.DataFrame(index=list(columns)))


@pytest.mark.parametrize("form", FORMS)
def test_filter_variation_needs_both_limits_and_includes_them(form):
    genes = {"both": [10, 30, np.nan], "fold": [1, 3, 2], "range": [100, 120, 110], "neither": [5, 5, 5]}
    adata = cohort(genes, form)
    hb.pp.filter_variation(adata, min_fold=3, min_range=20)
    assert list(adata.var_names) == ["both"]


@given(st.integers(0, 999), st.integers(1, 15), st.sampled_from(FORMS))
def test_most_variable_agrees_with_pandas(seed, n_genes, form):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(9, 12)) * (rng.random((9, 12)) < 0.8)
    values[rng.integers(9), rng.integers(12)] = np.nan
    adata = AnnData(form(values))
    chosen = hb.pp.select_most_variable(adata, n_genes, copy=True)
    expected = pd.DataFrame(values).var().nlargest(n_genes).sort_index()
    assert list(chosen.var_names) == list(map(str, expected.index))
    np.testing.assert_allclose(chosen.var["variance"], expected)
    assert adata.n_vars == 12


@pytest.mark.parametrize("form", FORMS)
def test_signal_to_noise_by_hand(form):
    genes = {
        "flat": [1, 1, 1, 1, 1, 1, 1],
        "weak a": [2, 3, 4, 1, 2, 3, 0],
        "b": [0, 1, 2, 4, 6, 8, 0],
        "a": [9, 10, 11, 1, 2, 3, 99],
    }
    adata = cohort(genes, form, kind=[*"aaabbb", None])
    hb.pp.select_signal_to_noise(adata, "kind", 2)
    assert adata.var["marker_of"].to_dict() == {"b": "b", "a": "a"}
    np.testing.assert_allclose(adata.var["signal_to_noise"], [5 / 3, 4])
    assert adata.uns["genes_chosen_by"] == "kind"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (hb.pp.filter_variation, "needs min_fold"),
        (lambda a: hb.pp.filter_variation(a, min_fold=2), "genes 'g' .* hgaclus_bio.pp.clip"),
        (lambda a: hb.pp.filter_variation(a, min_range=50), "No gene passes"),
        (lambda a: hb.pp.select_most_variable(a, 0), "n_genes .* 0"),
        (lambda a: hb.pp.select_signal_to_noise(a, "kind", 1), "'b': 1"),
        (lambda a: hb.pp.select_signal_to_noise(a, "typo", 1), "'typo'"),
    ],
)
def test_bad_input_is_named_and_nothing_is_dropped(call, message):
    adata = cohort({"g": [0, 1, 2], "h": [1, 2, 3]}, kind=list("aab"))
    with pytest.raises((ValueError, KeyError), match=message):
        call(adata)
    assert adata.n_vars == 2
