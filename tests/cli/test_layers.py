import io

import numpy as np
import pandas as pd
import pytest
from browsing import open_report
from click.testing import CliRunner
from populations import layered_cohort, with_gaps
from rscript import run_r

import hgaclus_bio as hb
from hgaclus_bio.cli import main


def hgaclus(line):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 0, result.stderr
    return result


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    """Saved as two tables. Only the first says which way round it is, and it lacks some of the patients."""
    monkeypatch.chdir(tmp_path)
    cohort = with_gaps(layered_cohort([15, 15], [[0, 1], [0, 1]], n_genes=300))
    cohort["layer0"].to_df().rename(index="P{}".format).T.rename_axis("gene").to_csv("study.rna.csv")
    cohort["layer1"].to_df().rename(index="P{}".format).to_csv("study.methylation.tsv", sep="\t")
    cohort.obs.rename(index="P{}".format).assign(months=np.arange(1, 31), died=1).to_csv("sheet.csv")
    return cohort


@pytest.mark.browser
def test_a_file_for_each_layer_becomes_a_report_and_a_model(cohort, tmp_path):
    hgaclus(
        "discover study.rna.csv study.methylation.tsv --samples sheet.csv --time months --event died -o out"
    )
    text = open_report(tmp_path / "out" / "subtypes.html").text
    for passage in (
        "2 distinct subtypes",
        "What each layer shows",
        "24 of the 30 samples have this layer",
        "features of methylation",
    ):
        assert passage in text
    samples = pd.read_csv("out/subtypes.csv", index_col=0)
    assert len(samples) == 30 and samples.groupby("label")["subtype"].nunique().tolist() == [1, 1]
    assert set(pd.read_csv("out/tables/subtypes-markers.csv")["layer"]) == {"rna", "methylation"}
    for files in ("rna=study.rna.csv methylation=study.methylation.tsv", "study.methylation.tsv"):
        found = pd.read_csv(io.StringIO(hgaclus(f"predict out/subtypes.h5mu {files}").stdout), index_col=0)
        assert found["subtype"].to_dict() == samples["subtype"].to_dict()


@pytest.mark.browser
def test_a_study_in_python_leaves_its_input_alone_and_writes_the_report(cohort, tmp_path):
    study = hb.discover(cohort, layer_weights={"layer0": 2})
    assert list(cohort.obs) == ["label"] and not cohort.uns
    assert study.tables["layer-support"]["weight"].iloc[0] > 0.6 and "2 distinct subtypes" in repr(study)
    assert "2 distinct subtypes" in open_report(study.write("out")).text
    assert hb.read("out/subtypes.h5mu").obs["subtype"].equals(study.labels)


def test_layers_are_joined_by_sample_whatever_the_aliquot_and_refused_if_they_share_none(tmp_path):
    for name, samples in {
        "rna": "TCGA-AB-000{}-01A-11R",
        "cnv": "TCGA.AB.000{}.01A.21D",
        "other": "S{}",
    }.items():
        table = pd.DataFrame(
            np.eye(3), pd.Index(list("abc"), name="gene"), [samples.format(i) for i in range(3)]
        )
        table.to_csv(tmp_path / f"{name}.csv")
    assert list(hb.read([tmp_path / "rna.csv", tmp_path / "cnv.csv"]).obs_names) == [
        f"TCGA-AB-000{i}-01" for i in range(3)
    ]
    with pytest.raises(ValueError, match=r"'rna' shares no sample ID.*other has 'S0'"):
        hb.read([tmp_path / "rna.csv", tmp_path / "other.csv"])


@pytest.mark.r
def test_a_multiassayexperiment_is_read_by_patient_and_takes_new_columns(tmp_path):
    before, after = tmp_path / "before.rds", tmp_path / "after.rds"
    run_r(f"""suppressMessages(library(MultiAssayExperiment))
        rna <- matrix(1:8 + 0.5, 2, dimnames = list(c("g1", "g2"), c("r3", "r1b", "r1a", "r2")))
        protein <- SummarizedExperiment(list(x = matrix(c(10, 20), 1, dimnames = list("p1", c("q2", "q4")))))
        map <- listToMap(list(
          rna = data.frame(primary = c("C", "A", "A", "B"), colname = colnames(rna)),
          protein = data.frame(primary = c("B", "D"), colname = colnames(protein))))
        patients <- data.frame(age = 41:44, row.names = c("D", "C", "B", "A"))
        saveRDS(MultiAssayExperiment(list(rna = rna, protein = protein), patients, map), "{before}")""")
    with pytest.warns(UserWarning, match="left out 'r1b'"):
        cohort = hb.read(before)
    assert cohort["rna"].to_df()["g1"].to_dict() == {"A": 5.5, "B": 7.5, "C": 1.5}
    assert cohort["protein"].to_df()["p1"].to_dict() == {"B": 10, "D": 20}
    assert cohort.obs["age"].to_dict() == {"A": 44, "B": 43, "C": 42, "D": 41}
    with pytest.raises(ValueError, match=r"no layer 'RNA', only .*'rna'"):
        hb.read(before, table="RNA")
    cohort.obs["subtype"] = cohort.obs_names.str.lower()
    hb.io.write(cohort, after, template=before)
    assert run_r(f'cat(MultiAssayExperiment::colData(readRDS("{after}"))$subtype)').split() == list("dcba")
