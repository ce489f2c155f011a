import re

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from browsing import open_report
from click.testing import CliRunner
from inline import run_inline
from sklearn.metrics import adjusted_rand_score

from hgaclus_bio.cli import main
from hgaclus_bio.workflows._gene_profiles import prepare

SCRIPT = "<script>alert(1)</script>"
WAVES = np.arange(120) % 4


def genes(*arguments):
    return CliRunner().invoke(main, ["genes", *map(str, arguments)])


def time_course():
    """Intensities of 120 genes in four phases, then 500 that only have noise, and a flat one."""
    rng = np.random.default_rng(0)
    logs = rng.normal(rng.uniform(6, 11, (621, 1)), 0.1, (621, 8))
    logs[:120] += 2 * np.sin(np.pi * (np.arange(8) / 4 + WAVES[:, None] / 2))
    logs[-1], logs[7, 3] = -np.inf, np.nan
    names = ["=1+1", SCRIPT, *(f"G{i}" for i in range(2, 621))]
    return pd.DataFrame(2**logs, pd.Index(names, name="gene"), [r"$\x$", *"bcdefgh"])


@pytest.mark.browser
def test_a_users_table_becomes_a_report(tmp_path):
    table = time_course()
    table.to_csv(tmp_path / "course.csv")
    (tmp_path / "sets.gmt").write_text("\t".join([SCRIPT, "", *table.index[:120:4]]))
    options = [
        "--shape",
        "2x2",
        "--n-genes",
        120,
        "--gene-sets",
        tmp_path / "sets.gmt",
        "-o",
        tmp_path / "out",
    ]
    result = genes(tmp_path / "course.csv", "--schedule", "encode", *options)
    assert result.exit_code == 0 and "Warning" not in result.stderr, result.output
    seen = open_report(tmp_path / "out" / "genes.html")
    assert seen.figures == 6 and f'most strongly "{SCRIPT}"' in seen.text
    found = pd.read_csv(tmp_path / "out" / "genes.csv")
    assert found["gene"][0] == "'=1+1"
    for method in ("hgaclus", "som", "kmeans"):
        assert adjusted_rand_score(WAVES, found[method]) == 1
    best = pd.read_csv(tmp_path / "out" / "tables" / "genes-enrichment.csv").iloc[0]
    assert (best["overlap"], best["n_background"]) == (30, 621)


def test_sequencing_depth_does_not_become_a_profile():
    even = time_course().T
    deep = even * np.array([1, 5, 1, 1, 0.3, 1, 1, 1])[:, None]
    one, other = (prepare(AnnData(table), 120).genes.X for table in (even, deep))
    np.testing.assert_allclose(one, other, atol=1e-9)


def test_a_few_genes_get_a_small_map_and_no_gene_sets(tmp_path):
    np.log2(time_course()[:25]).assign(spacer=np.nan).T.pipe(AnnData).write_h5ad(tmp_path / "few.h5ad")
    page = run_inline("genes", tmp_path, data=str(tmp_path / "few.h5ad"))
    assert "25 genes were sorted into 2 clusters" in page and "without values: spacer" in page
    assert "GO biological processes were not tested" in page


@pytest.mark.parametrize(("part", "message"), [(np.s_[:, :2], "3 conditions"), (np.s_[:2], "too few")])
def test_too_little_data_is_refused(part, message):
    with pytest.raises(ValueError, match=message):
        prepare(AnnData(time_course().iloc[part].T), 100)


@pytest.mark.parametrize("options", [["--shape", "six"], ["--shape", "2x2", "-k", "4"]])
def test_a_bad_shape_is_refused(options):
    result = genes("model1", *options)
    assert result.exit_code == 2 and "--shape" in result.stderr


@pytest.mark.shared_data
def test_the_yeast_map_finds_the_cell_cycle(tmp_path):
    page = run_inline("genes", tmp_path, data="yeast")
    near, far = map(float, re.search(r"correlate at (\S+) on average.* at (-?0\.\d+)", page).groups())
    assert near > 0.6 and far < 0.1
    assert int(re.search(r"mean profile of (\d+) of the map's 30", page)[1]) >= 5
    for name in ("DNA replication", "regulation of cell cycle"):
        assert f"| periodic | {name} |" in page
    agreement = dict(re.findall(r"^\| (\S+) \| (0\.\d{3}) \|", page, re.MULTILINE))
    assert list(agreement) == ["HGACLUS", "SOM", "K-means"] and min(map(float, agreement.values())) > 0.35


def test_a_hundred_thousand_genes_need_no_square_matrix(tmp_path):
    shapes = np.eye(4)[:, np.arange(100_000) % 2]
    AnnData(np.random.default_rng(0).normal(shapes, 0.05)).write_h5ad(tmp_path / "many.h5ad")
    page = run_inline("genes", tmp_path, data=str(tmp_path / "many.h5ad"), n_genes=100_000, n_clusters=2)
    assert "100,000 genes were sorted into 2 clusters" in page and "estimated on a sample" in page
