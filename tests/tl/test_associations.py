import anndata as ad
import numpy as np
import pandas as pd
import pytest
from rscript import ask_r

import hgaclus_bio as hb


@pytest.fixture
def cohort():
    rng = np.random.default_rng(0)
    group = np.arange(90) % 3
    obs = {
        "subtype": pd.Categorical(group.astype(str)),
        "subtype_confidence": rng.random(90),
        "age": pd.array([None] * 5 + list(rng.integers(20, 60, 85) + 5 * group[5:]), "Int64"),
        "sex": [None, None, " ", *rng.choice(["F", "M"], 87)],
        "fusion": rng.choice(["BCR/ABL", "none", "E2A"], 90, p=[0.15, 0.8, 0.05]),
        "SeqBatch": 4 * group + rng.integers(4, size=90),
        "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=90), "D"),
        "patient": [f"p{i}" for i in range(90)],
        "species": "human",
        "empty": np.nan,
    }
    return ad.AnnData(obs=pd.DataFrame(obs).rename(index=str))


def test_each_variable_gets_its_test(cohort):
    table = hb.tl.associations(cohort).set_index("variable")
    assert table["test"].to_dict() == {
        "SeqBatch": "chi-squared, permuted",
        "fusion": "chi-squared, permuted",
        "sex": "chi-squared",
        **dict.fromkeys(["age", "seen"], "Kruskal-Wallis"),
        **dict.fromkeys(["patient", "species", "empty"], "none"),
    }
    assert table.loc[["age", "sex", "empty"], "n_missing"].tolist() == [5, 3, 90]
    assert table.index[table["batch"]].tolist() == ["SeqBatch"]
    assert table.loc["SeqBatch", "effect_size"] == pytest.approx(1)
    assert table.loc["SeqBatch", "p_value"] == pytest.approx(1e-5)


@pytest.mark.r
def test_p_values_equal_r(cohort):
    table = hb.tl.associations(cohort, variables=["age", "sex"]).set_index("variable").loc[["age", "sex"]]
    code = """d$sex[d$sex == ' '] <- NA; set.seed(1)
        p <- c(kruskal.test(age ~ subtype, d)$p.value, chisq.test(d$subtype, d$sex, correct = FALSE)$p.value)
        c(p, p.adjust(p, 'BH'), chisq.test(d$subtype, d$fusion, simulate.p.value = TRUE, B = 1e5)$p.value)"""
    expected = ask_r(code, cohort.obs).iloc[:, 0].to_numpy()
    np.testing.assert_allclose([*table["p_value"], *table["fdr"]], expected[:4])
    assert hb.tl.associations(cohort, variables="fusion")["p_value"][0] == pytest.approx(expected[4], rel=0.1)


def test_the_lady_tasting_tea():
    obs = pd.DataFrame(
        {"subtype": list("aaaabbbb"), "milk": [True] * 4 + [False] * 4}, index=list("stuvwxyz")
    )
    (row,) = hb.tl.associations(ad.AnnData(obs=obs), batch="milk").itertuples()
    assert (row.test, row.batch, row.effect_size, row.p_value) == ("Fisher", True, 1, pytest.approx(2 / 70))


@pytest.mark.parametrize("columns", [["subtype"], ["subtype", "age", "fusion", "empty"]])
def test_the_table_survives_h5ad(cohort, columns, tmp_path):
    cohort.obs = cohort.obs[columns]
    table = hb.tl.associations(cohort)
    cohort.write_h5ad(tmp_path / "a.h5ad")
    assert ad.read_h5ad(tmp_path / "a.h5ad").uns["subtype_associations"].to_csv() == table.to_csv()


def test_an_unknown_column_is_named(cohort):
    with pytest.raises(ValueError, match=r"'agee'.*'age'"):
        hb.tl.associations(cohort, variables=["agee"])


def test_what_consensus_and_predict_wrote_is_no_annotation():
    adata = ad.AnnData(np.r_[0:10, 100:110.0][:, None])
    adata.obs["consensus_7"] = adata.obs["age"] = np.arange(20.0)
    hb.tl.consensus(adata, [2, 3], 10)
    hb.tl.predict(adata, hb.tl.hgaclus(adata, 2, copy=True), "hgaclus", key_added="earlier")
    assert set(hb.tl.associations(adata, "consensus_2")["variable"]) == {"age", "consensus_7"}


@pytest.mark.parametrize("dtype", [object, "category"])
def test_dates_stored_as_text_are_tested_as_dates_unless_they_are_few(cohort, dtype):
    group = cohort.obs["subtype"].cat.codes.to_numpy(int)
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(90) + 100 * group, "D"))
    days[0] = pd.NaT
    columns = {"real": days, "scan date": days.dt.strftime("%Y-%m-%d").astype(dtype)}
    columns |= {"few": days.dt.strftime("%Y-01-0").str.cat((group + 1).astype(str))}
    columns |= {"ids": pd.Series([f"2020-77-{i:02}" for i in range(90)])}
    for name, values in columns.items():
        cohort.obs[name] = values.array
    table = hb.tl.associations(cohort, variables=columns).set_index("variable")
    assert table.loc["scan date", "p_value"] == table.loc["real", "p_value"] < 1e-10
    assert table.loc["scan date", "batch"] and table.loc["scan date", "n_missing"] == 1
    assert table.loc[["few", "ids"], "test"].tolist() == ["chi-squared", "none"]
