"""Objects of other R packages, made here without those packages."""

import subprocess
import sys

import pytest
from rscript import run_r

import hgaclus_bio as hb

pytestmark = pytest.mark.r

START = """suppressMessages({library(SummarizedExperiment); library(Biobase)})
m <- matrix(1:12, 4, dimnames = list(paste0("g", 1:4), c("a", "b", "c")))
d <- data.frame(age = c(50, 60, 70), row.names = colnames(m))
"""
OBJECTS = {
    "ranged": "SummarizedExperiment(list(counts = m), rowRanges = GRanges('1', IRanges(1:4, 9)), colData = d)",
    "getGEO": "list(GSE1_series_matrix.txt.gz = ExpressionSet(m, AnnotatedDataFrame(d)))",
    "DGEList": "setClass('DGEList', contains = 'list')(list(counts = m, samples = d))",
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", OBJECTS)
def test_an_object_is_read_and_written_back_in_its_own_class(tmp_path, kind):
    before, after = tmp_path / "before.rds", tmp_path / "after.rds"
    run_r(f"{START}saveRDS({OBJECTS[kind]}, '{before}')")
    adata = hb.read(before)
    assert adata.X[1].tolist() == [5, 6, 7, 8] and adata.obs["age"].tolist() == [50, 60, 70]
    adata.obs["new"] = [3, 2, 1]
    hb.io.write(adata, after, template=before)
    again = hb.read(after)
    assert (
        again.obs["new"].tolist() == [3, 2, 1] and again.uns["read"]["format"] == adata.uns["read"]["format"]
    )


def test_seurat_is_refused_with_the_line_that_converts_it(tmp_path):
    run_r(f"saveRDS(setClass('Seurat', list(assays = 'list'))(), '{tmp_path}/cells.rds')")
    with pytest.raises(ValueError, match=r"as\.SingleCellExperiment"):
        hb.read(tmp_path / "cells.rds")


@pytest.mark.parametrize("name", ["out.rds", "out.rda"])
def test_a_write_that_is_cut_short_leaves_the_good_file(tmp_path, name):
    """R reports no error if only the last block fails, so the limit is just under the file's size."""
    script = f"""
import os, resource, signal, hgaclus_bio as hb
adata = hb.datasets.model1()
hb.io.write(adata, {name!r})
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize({name!r}) - 20,) * 2)
hb.io.write(adata, {name!r})
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "disk" in done.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert hb.read(tmp_path / name).shape == hb.datasets.model1().shape
