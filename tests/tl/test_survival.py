import anndata as ad
import numpy as np
import pandas as pd
import pytest
from populations import layered_cohort, with_layers
from rscript import ask_r

import hgaclus_bio as hb


def cohort(n=120, effect=0.6):
    """Tied times, and missing values in every column."""
    rng = np.random.default_rng(0)
    group, age = rng.integers(3, size=n), rng.normal(60, 10, n).round()
    obs = pd.DataFrame(
        {
            "subtype": pd.Categorical(np.array(["a", "b", "c/d"])[group]),
            "time": np.ceil(rng.exponential(30 * np.exp(-effect * group - 0.03 * (age - 60)))),
            "event": (rng.random(n) < 0.7).astype(float),
            "age": pd.array(age, "Int64"),
            "stage": pd.Categorical(rng.choice(["I", "II", "III"], n)),
        },
        index=[f"s{i}" for i in range(n)],
    )
    for position in range(5):
        obs.iloc[2 * position : 2 * position + 2, position] = None
    return ad.AnnData(obs=obs)


def small(time, event, groups="aabb"):
    obs = pd.DataFrame({"subtype": list(groups), "time": time, "event": event})
    return ad.AnnData(obs=obs.rename(index="s{}".format))


@pytest.mark.r
@pytest.mark.parametrize("effect", [0.6, 2.5])
def test_everything_equals_r(effect):
    adata = cohort(effect=effect)
    result = hb.tl.survival(adata, "time", "event", covariates=["age", "stage"])
    code = """library(survival); y <- Surv(d$time, d$event); km <- survfit(y ~ subtype, d)
        rank <- survdiff(y ~ subtype, d); control <- coxph.control(eps = 1e-11)
        fit <- coxph(y ~ subtype + age + stage, d, control = control); cox <- summary(fit)
        ratio <- anova(coxph(y ~ age + stage, d, subset = !is.na(subtype), control = control), fit)
        c(km$time, km$n.risk, km$n.event, km$n.censor, km$surv, km$lower, km$upper, summary(km)$table[, 'median'],
          rank$chisq, 2, rank$pvalue, cox$coefficients[, c(1, 3, 5)], cox$conf.int[, c(1, 3, 4)],
          unlist(ratio[2, 2:4]), fit$n, fit$nevent)"""
    ours = [
        result["curves"].drop(columns="cluster").to_numpy().ravel("F"),
        result["groups"]["median"],
        list(result["logrank"].values()),
        result["cox"][["coef", "se", "p_value", "hazard_ratio", "lower", "upper"]].to_numpy().ravel("F"),
        list(result["cox_test"].values()),
    ]
    np.testing.assert_allclose(np.concatenate(ours), ask_r(code, adata.obs).iloc[:, 0], rtol=1e-6)
    assert result["n_missing"] == 6 and result["cox"]["finite"].all()


@pytest.mark.r
def test_terms_without_an_estimate_leave_the_others_as_in_r():
    adata = cohort()
    adata.obs.loc[adata.obs["subtype"] == "b", "event"] = 0
    adata.obs["months"] = adata.obs["age"] * 12
    cox = hb.tl.survival(adata, "time", "event", covariates=["age", "months"])["cox"]
    fit = ask_r(
        "library(survival); coef(summary(coxph(Surv(time, event) ~ subtype + age + months, d)))", adata.obs
    )
    assert cox["finite"].tolist() == [False, True, True, False]
    np.testing.assert_allclose(cox[["coef", "se"]][1:3], fit[["coef", "se(coef)"]][1:3], rtol=1e-5)


def test_a_case_worked_by_hand():
    result = hb.tl.survival(small([1, 3, 2, 4], [1, 1, 1, 0]), "time", "event")
    # Cluster a expects 1/2 + 1/3 + 1/2 events and has 2, with variance 1/4 + 2/9 + 1/4.
    assert result["logrank"]["statistic"] == pytest.approx((2 / 3) ** 2 / (13 / 18))
    assert result["curves"]["survival"].tolist() == pytest.approx([0.5, 0, 0.5, 0.5])
    assert result["curves"]["n_at_risk"].tolist() == [2, 1, 2, 1]
    assert result["groups"]["median"][0] == 2


@pytest.mark.parametrize(
    ("yes", "no", "options"),
    [
        (True, False, {}),
        (2, 1, {}),
        ("Dead", "alive", {}),
        ("1:DECEASED", "0:LIVING", {}),
        ("0:Dead", "1:Alive", {}),
        ("DOD", "NED", {"event_value": "DOD"}),
        (0.0, 1.0, {"event_value": "0"}),
    ],
)
def test_event_codings(yes, no, options):
    result = hb.tl.survival(small([1, 3, 2, 4], [yes, yes, yes, no]), "time", "event", **options)
    assert result["groups"]["n_events"].tolist() == [2, 1]


def test_one_cluster_has_a_curve_and_no_test(tmp_path):
    adata = small([1, 3, 2, 4], [1, 1, 1, 0], "aaaa")
    result = hb.tl.survival(adata, "time", "event")
    assert np.isnan(result["logrank"]["p_value"]) and result["cox"].empty and len(result["curves"]) == 4
    adata.write_h5ad(tmp_path / "one.h5ad")


def test_a_cluster_gone_before_the_first_event_is_not_tested():
    result = hb.tl.survival(small([1, 3, 2, 4, 0.5], [1, 1, 1, 0, 0], "aabbc"), "time", "event")
    assert result["logrank"]["df"] == 1 and result["logrank"]["statistic"] == pytest.approx(8 / 13)
    assert result["cox"]["finite"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("time", "event", "options", "message"),
    [
        ([1, -3, -2, -4], [1, 1, 1, 0], {}, "'s1' has '-3'"),
        ([20190301, 20200415, 20181130, 20210102], [1, 1, 1, 0], {}, "dates as YYYYMMDD"),
        ([43525, 43936, 43434, 44198], [1, 1, 1, 0], {}, "dates as days since 1900"),
        (["1", "3", ">60", "4"], [1, 1, 1, 0], {}, "'s2' has '>60'"),
        ([1, 3, 2, 4], [0, 1, 2, 0], {}, "event_value"),
        ([1, 3, 2, 4], [0, 0, 0, 0], {}, "no event"),
        ([1, 3, 2, 4], [1, 1, 1, 0], {"event_value": "dead"}, "not among"),
        ([1, 3, 2, 4], [1, 1, 1, 0], {"covariates": "agee"}, "'agee'"),
        ([1, 3, 2, 4], [1, 1, 1, 0], {"covariates": "time"}, "already"),
    ],
)
def test_bad_input_is_named(time, event, options, message):
    adata = small(time, event)
    with pytest.raises(ValueError, match=message):
        hb.tl.survival(adata, "time", "event", **options)
    assert not adata.uns


def test_the_columns_name_says_which_way_round_it_is():
    adata = small([1, 3, 2, 4], [0, 0, 0, 1])
    adata.obs["is_censored"] = adata.obs["cens"] = adata.obs["event"]
    assert hb.tl.survival(adata, "time", "is_censored")["groups"]["n_events"].tolist() == [2, 1]
    with pytest.raises(ValueError, match="either the events or censoring"):
        hb.tl.survival(adata, "time", "cens")


def test_one_negative_time_is_left_out():
    with pytest.warns(UserWarning, match="negative 'time': 's1'"):
        assert hb.tl.survival(small([1, -3, 2, 4], [1, 1, 1, 0]), "time", "event")["groups"]["n"].sum() == 3


def test_a_cox_model_that_fails_costs_only_itself():
    adata = small([1, 3, 2, 4], [1, 1, 1, 0])
    adata.obs["age"] = [np.nan, np.nan, np.nan, 50]
    with pytest.warns(UserWarning, match="Cox model was left out"):
        result = hb.tl.survival(adata, "time", "event", covariates="age")
    assert result["cox"].empty and result["logrank"]["statistic"] == pytest.approx(8 / 13)


@pytest.mark.parametrize(
    ("name", "yes", "no"),
    [
        ("OS (0=censored)", 1, 0),
        ("status (0=death)", 0, 1),
        ("death (1=yes, 2=no)", 1, 2),
        ("not_censored", 1, 0),
        ("no_relapse", 0, 1),
        ("isalive", 0, 1),
        ("x", "0:Expired", "1:Not dead"),
    ],
)
def test_a_legend_or_a_negation_in_the_name_is_followed(name, yes, no):
    adata = small([1, 3, 2, 4], [yes, yes, yes, no])
    adata.obs[name] = adata.obs["event"]
    assert hb.tl.survival(adata, "time", name)["groups"]["n_events"].tolist() == [2, 1]


@pytest.mark.parametrize("values", [["0:DOD", "1:NED"], ["Died of Disease", "Died of Other Causes"]])
def test_words_that_leave_a_doubt_are_refused(values):
    with pytest.raises(ValueError, match="event_value"):
        hb.tl.survival(small([1, 3, 2, 4], values * 2), "time", "event")


@pytest.mark.r
@pytest.mark.parametrize("digits", [0, 3])
def test_pairwise_tests_and_proportional_hazards_equal_rs(digits):
    rng, group = np.random.default_rng(digits), np.arange(150) % 3
    times = (10 * rng.weibull(0.7 + group)).round(digits)
    adata = small(times, rng.random(150) < 0.7, np.array(list("abc"))[group])
    adata.obs = adata.obs.assign(age=rng.normal(60, 9, 150), stage=rng.choice(["I", "II", "III"], 150))
    result, sheet = (
        hb.tl.survival(adata, "time", "event", covariates=["age", "stage"]),
        adata.obs.astype({"event": int}),
    )
    theirs = ask_r(
        "library(survival); cox.zph(coxph(Surv(time, event) ~ subtype + age + stage, d))$table", sheet
    )
    np.testing.assert_allclose(
        result["proportional_hazards"][["statistic", "df", "p_value"]], theirs, rtol=1e-5
    )
    pairs = """library(survival)
        x <- combn(c('a', 'b', 'c'), 2, function(two) survdiff(Surv(time, event) ~ subtype, d[d$subtype %in% two,
        ])$chisq)
        cbind(x, p.adjust(pchisq(x, 1, lower.tail = FALSE), 'BH'))"""
    np.testing.assert_allclose(result["pairwise"][["statistic", "fdr"]], ask_r(pairs, sheet), rtol=1e-8)


def test_times_that_differ_only_by_rounding_are_tied():
    result = hb.tl.survival(small([70.3 - 70.1, 1, 60.4 - 60.2, 2], [1, 1, 1, 1]), "time", "event")
    assert result["logrank"]["statistic"] == pytest.approx(3 / 7)


def test_replicates_that_only_one_layer_names_still_count_once():
    cohort = layered_cohort([24, 24], [[0, 1], [0, 1]], n_genes=300)
    cohort["layer0"].obs["pair"] = [f"x{number // 2}" for number in range(48)]
    cohort = with_layers(cohort)
    cohort.obs["time"], cohort.obs["event"] = np.arange(48) // 2 + 1.0, 1
    hb.tl.subtypes(cohort, 2, replicates="pair", n_resamples=2)
    assert hb.tl.survival(cohort, "time", "event")["n_repeats"] == 24
