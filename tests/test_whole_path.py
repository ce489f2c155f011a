"""From files to a report and a prediction, through every library."""

import subprocess
import sys

import numpy as np
import pandas as pd
from populations import expression_cohort

import hgaclus_bio as hb


def hgaclus(line, folder):
    command = [sys.executable, "-c", "from hgaclus_bio.cli import main; main()", *line.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_files_become_a_report_and_a_model(tmp_path):
    cohort = expression_cohort([12, 12], n_genes=400, as_counts=True)
    table = cohort.to_df().rename(index="s{}".format).T.rename_axis("gene")
    table[:200].to_csv(tmp_path / "rna.csv")
    table[200:].to_parquet(tmp_path / "other.parquet")
    pd.DataFrame({"months": np.arange(1, 25), "died": 1}, table.columns).to_csv(tmp_path / "sheet.csv")
    hgaclus("discover rna.csv other.parquet --samples sheet.csv --time months --event died -o out", tmp_path)
    assert "2 distinct subtypes" in (tmp_path / "out" / "subtypes.html").read_text("utf-8")
    labels = hb.read(tmp_path / "out" / "subtypes.h5mu").obs["subtype"].tolist()
    predicted = hgaclus("predict out/subtypes.h5mu rna.csv", tmp_path).splitlines()[1:]
    assert [line.split(",")[1] for line in predicted] == labels == ["0"] * 12 + ["1"] * 12
