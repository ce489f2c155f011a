"""The rules of thumb by which the tools read annotations, each at its threshold."""

import subprocess
import sys

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from hgaclus_bio.tl._associations import read_variables
from hgaclus_bio.tl._cox import CoxError, cox_model
from hgaclus_bio.tl._enrichment import best_sets
from hgaclus_bio.tl._event_coding import event_values
from hgaclus_bio.tl._follow_up import follow_up
from hgaclus_bio.tl._survival import one_row_per_patient
from hgaclus_bio.tl._transfer.reference import capped_classes


def sheet(**columns):
    return ad.AnnData(obs=pd.DataFrame(columns).rename(index=str))


@pytest.mark.parametrize(
    ("name", "values", "is_categorical"),
    [
        ("grade", np.arange(60) % 10, True),
        ("grade", np.arange(60) % 11, False),
        ("grade", np.arange(12) % 4, True),
        ("grade", np.arange(12) % 5, False),
        ("grade", np.arange(4) % 2, True),
        ("grade", np.arange(60) % 2 + 0.5, False),
        ("plate", np.arange(60) % 30, True),
        ("plate", np.arange(60) % 31, False),
    ],
)
def test_whole_numbers_are_categories_if_few_and_repeated(name, values, is_categorical):
    (variable,) = read_variables(sheet(**{name: values}), [name], [], np.ones(len(values), bool))
    assert (variable.levels is not None) == is_categorical


@pytest.mark.parametrize(
    ("name", "times", "refused_as"),
    [
        ("t", [1995, 2010], "years"),
        ("t", [30, 2010], None),
        ("t", [1.2e9, 1.5e9], "seconds since 1970"),
        ("t", [12_000, 90_000], "numbers"),
        ("minutes", [12_000, 90_000], None),
        ("death_date", [5, 40], "numbers"),
        ("days_to_last_date", [5, 40], None),
    ],
)
def test_dates_are_told_from_durations_by_their_range_and_name(name, times, refused_as):
    adata = sheet(**{name: times}, event=1)
    if refused_as is None:
        assert follow_up(adata, name, "event", None, "a")[0]["time"].tolist() == times
    else:
        with pytest.raises(ValueError, match=f"dates as {refused_as}"):
            follow_up(adata, name, "event", None, "a")


def test_a_described_value_settles_the_other_codes_whatever_the_column_is_called():
    assert event_values("status", ["0", "1:Alive"], None) == ["0"]
    assert event_values("censored", ["0", "1:Dead"], None) == ["1:Dead"]


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("censored", ["1", "2"]),
        ("no_relapse", ["1", "2"]),
        ("alive_status", ["0", "1"]),
        ("disease_free", ["0", "1"]),
        ("status", ["1:Dead", "1:Alive", "0"]),
    ],
)
def test_codes_that_could_be_either_way_round_are_refused(name, levels):
    with pytest.raises(ValueError, match="either the events or censoring"):
        event_values(name, levels, None)


@pytest.mark.parametrize(("n", "max_levels"), [(12, 5), (40, 10), (400, 50)])
def test_a_factor_with_too_many_levels_for_its_samples_is_refused(n, max_levels):
    def fit(n_levels):
        terms = pd.DataFrame({"cluster": (np.arange(n) % n_levels).astype(str)})
        return cox_model(pd.Series(np.arange(1.0, n + 1)), pd.Series(np.ones(n)), terms)

    assert len(fit(max_levels)["cox"]) == max_levels - 1
    with pytest.raises(CoxError, match="too many"):
        fit(max_levels + 1)


def test_a_patient_counts_in_their_commonest_cluster_and_not_at_all_in_a_tie():
    data = pd.DataFrame({"cluster": pd.Categorical(list("abbaba"))})
    kept, n_repeats, n_undecided = one_row_per_patient(data, np.array([0, 0, 0, 1, 1, 2]))
    assert (kept.index.tolist(), n_repeats, n_undecided) == ([1, 5], 3, 1)


def test_a_gene_set_is_not_shown_if_a_better_one_has_three_quarters_of_its_genes():
    genes = ["A B C D", "A B C E", "A B F G", "H I", "A B C D"]
    table = pd.DataFrame({"cluster": list("00001"), "genes": genes})
    assert best_sets(table, 2).index.tolist() == [0, 2, 4]


def test_subsampling_a_large_reference_spares_its_small_classes():
    labels = np.repeat([0, -1, 1, 2], [100, 7, 4, 50])
    assert np.bincount(labels[capped_classes(labels, 30)]).tolist() == [13, 4, 13]
    assert capped_classes(labels, 154).tolist() == np.flatnonzero(labels >= 0).tolist()


def test_importing_the_tools_of_a_study_loads_no_library_of_statistics():
    code = """if True:
        import sys
        from hgaclus_bio.tl import associations, enrichment, markers, panel, predict, survival
        print(sorted({"scipy.stats", "statsmodels", "sklearn", "scanpy"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
