import io

import pandas as pd
import pytest
from browsing import open_report
from click.testing import CliRunner
from populations import expression_cohort, on_another_platform

from hgaclus_bio.cli import main

NAMES = {"0": "<b>Luminal", "1": "=Basal", "2": "HER2/neu"}
CLASSES = "--model-samples classes.csv --key pam50"


def hgaclus(line):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 0, result.stderr
    return result


@pytest.fixture
def new(tmp_path, monkeypatch):
    """A published cohort with its classes, and a new one without the third class."""
    monkeypatch.chdir(tmp_path)
    both = expression_cohort([30, 30, 30], n_genes=600)
    both.obs_names = "s" + both.obs_names
    reference, new = both[::2], on_another_platform(both[1:60:2], "counts")
    reference.to_df().T.rename_axis("gene").to_csv("published.csv")
    reference.obs["label"].map(NAMES).rename("pam50").rename_axis("sample").to_csv("classes.csv")
    new.to_df().T.rename_axis("gene").to_csv("new.csv")
    new.obs.assign(months=range(1, 31), died=1, subtype="own").rename_axis("sample").to_csv("sheet.csv")
    return new


@pytest.mark.browser
def test_the_report_says_which_subtypes_exist(new, tmp_path):
    hgaclus(f"validate published.csv new.csv {CLASSES} --samples sheet.csv --time months --event died -o out")
    text = open_report(tmp_path / "out" / "validation.html").text
    assert "2 of the 3 subtypes are confirmed in this cohort. Not confirmed: 'HER2/neu'." in text
    assert "<b>Luminal" in text and "was aligned" in text and "Survival differs" in text
    samples = pd.read_csv("out/validation.csv")
    assert samples["subtype"].tolist() == ["<b>Luminal"] * 15 + ["'=Basal"] * 15
    assert set(samples["given_subtype"]) == {"own"}
    assert pd.read_csv("out/tables/validation-subtypes.csv")["confirmed"].sum() == 2


def test_a_panel_is_written_and_data_with_only_its_genes_are_predicted(new):
    hgaclus(f"panel published.csv {CLASSES} -n 24 -o panel.csv")
    new[:, pd.read_csv("panel.csv")["gene"]].to_df().to_csv("measured.csv")
    found = pd.read_csv(io.StringIO(hgaclus(f"predict published.csv measured.csv {CLASSES}").stdout))
    assert found["pam50"].str.lstrip("'").tolist() == new.obs["label"].map(NAMES).tolist()
