import anndata as ad
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

import hgaclus_bio as hb
from hgaclus_bio.cli import main

pytestmark = pytest.mark.r

PARTS = """
set.seed(1)
m <- matrix(rnorm(36) + rep(c(0, 9), each = 18), 6)
dimnames(m) <- list(paste0("g", 1:6), c("01005", "é", 'a"b', "d", "e", "f"))
d <- data.frame(
  int = c(1L, NA, 3:6), lgl = c(TRUE, NA, FALSE, TRUE, TRUE, FALSE), dbl = c(0.5, NA, NaN, Inf, 1, 2),
  chr = c("NA", NA, "", "沧", "x", "y"), none = NA_character_,
  fct = factor(c("BCR/ABL", NA, "b", "b", "b", "b"), c("b", "unused", "BCR/ABL")),
  ord = ordered(c(3, 1, NA, 1, 1, 10)), day = as.Date("2020-01-31") + c(0:4, NA), row.names = colnames(m)
)
genes <- data.frame(entrez = c(NA, 2:6), row.names = rownames(m))
"""
MAKE = {
    "ExpressionSet": """Biobase::ExpressionSet(Biobase::assayDataNew(exprs = m, se = m / 2),
        Biobase::AnnotatedDataFrame(d), Biobase::AnnotatedDataFrame(genes), annotation = "hgu95av2")""",
    "SummarizedExperiment": """SummarizedExperiment::SummarizedExperiment(
        list(log = m, counts = Matrix::Matrix(round(m), sparse = TRUE)), colData = d, rowData = genes,
        metadata = list(lab = "x", settings = list(n = 2L, cut = c(0.1, NA))))""",
    "SingleCellExperiment": """SingleCellExperiment::SingleCellExperiment(list(logcounts = m), colData = d,
        rowData = genes, reducedDims = list(PCA = unname(t(m)[, 1:2]), own = unname(t(m)[, 1:3])))""",
}
CONTENT = """content <- function(x) {
  if (is(x, "ExpressionSet")) return(list(
    class(x), mget(c("exprs", "se"), Biobase::assayData(x)), Biobase::pData(x), Biobase::fData(x), x@annotation))
  list(class(x), as.list(SummarizedExperiment::assays(x)), SummarizedExperiment::colData(x),
    SummarizedExperiment::rowData(x),
    x@metadata, if (is(x, "SingleCellExperiment")) as.list(SingleCellExperiment::reducedDims(x)))
};"""


def cluster(*arguments):
    result = CliRunner().invoke(main, ["cluster", *map(str, arguments)])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("r_class", MAKE)
def test_an_object_comes_back_identical(r, r_class):
    experiment = r(PARTS + MAKE[r_class])
    back = hb.r.from_anndata(hb.r.to_anndata(experiment))
    assert r(CONTENT + "identical(content(a), content(b))", a=experiment, b=back)[0]


def test_what_python_sees(r, tmp_path):
    adata = hb.r.to_anndata(r(PARTS + MAKE["SummarizedExperiment"]))
    assert adata.obs_names[:3].tolist() == ["01005", "é", 'a"b']
    assert adata["d", "g2"].X.item() == r(PARTS + "m['g2', 'd']")[0]
    assert adata.layers["counts"].format == "csr"
    adata.write_h5ad(tmp_path / "x.h5ad")
    obs = ad.read_h5ad(tmp_path / "x.h5ad").obs
    assert obs.isna().sum().tolist() == [1, 1, 2, 1, 6, 1, 1, 1]
    assert obs["int"].tolist() == [1, pd.NA, 3, 4, 5, 6] and obs["lgl"].dtype == "boolean"
    assert obs["ord"].cat.ordered and obs["ord"].cat.categories.tolist() == ["1", "3", "10"]
    assert (obs["chr"].iloc[0], obs["day"].iloc[1]) == ("NA", "2020-02-01")


@pytest.mark.parametrize("r_class", MAKE)
def test_missing_values_and_categories_survive_a_trip_to_r(r, r_class):
    obs = pd.DataFrame(
        {
            "int": pd.array([1, None, 3], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "real": [0.5, np.nan, 2.0],
            "dose": pd.Categorical([10, None, 2], [10, 5, 2], ordered=True),
            "label": pd.Categorical(["0", "1", None]),
        },
        index=list("abc"),
    )
    experiment = hb.r.from_anndata(ad.AnnData(np.eye(3), obs=obs), r_class)
    assert (
        list(
            r(
                "c(is.na(x$int[2]), is.na(x$flag[2]), identical(x$real[2], NA_real_), is.ordered(x$dose))",
                x=experiment,
            )
        )
        == [True] * 4
    )
    pd.testing.assert_frame_equal(
        hb.r.to_anndata(experiment).obs, obs, check_index_type=False, check_categorical=False
    )
    assert hb.r.to_anndata(experiment).obs["dose"].cat.categories.tolist() == [10, 5, 2]


def unsorted(values):
    matrix = sparse.csr_matrix(values[:, ::-1])
    return sparse.csr_matrix((matrix.data, 2 - matrix.indices, matrix.indptr), shape=(3, 3))


@pytest.mark.parametrize(
    "store", [np.ascontiguousarray, np.asfortranarray, unsorted, sparse.csc_array, np.uint8, np.float32]
)
def test_r_sees_each_value_under_the_same_names(r, store):
    values = np.array([[1.0, 2, 0], [4, 0, 6], [7, 8, 9]])
    adata = ad.AnnData(
        store(values), obs=pd.DataFrame(index=list("abc")), var=pd.DataFrame(index=list("xyz"))
    )
    experiment = hb.r.from_anndata(adata)
    assert list(
        r(
            "m <- SummarizedExperiment::assay(x); validObject(m); c(m['y', 'a'], m['x', 'b'], m['z', 'b'])",
            x=experiment,
        )
    ) == [2, 4, 6]
    back = hb.r.to_anndata(experiment).X
    np.testing.assert_array_equal(back.toarray() if sparse.issparse(back) else back, values)
    if store is unsorted:
        assert adata.X.indices[:2].tolist() == [1, 0]


def test_an_integer_assay_with_na_has_no_vast_negative_number(r):
    adata = hb.r.to_anndata(r("SummarizedExperiment::SummarizedExperiment(matrix(c(1L, NA, 3L, 4L), 2))"))
    np.testing.assert_array_equal(adata.X, [[1, np.nan], [3, 4]])


def test_a_result_goes_to_r_and_what_cannot_is_named(r):
    adata = hb.datasets.model1()
    hb.tl.hgaclus(adata, 3)
    adata.obsp["d"] = np.eye(adata.n_obs)
    with pytest.warns(UserWarning, match=r"no place for: obsp\['d'\]\.$"):
        experiment = hb.r.from_anndata(adata)
    assert r("x@metadata$hgaclus$score", x=experiment)[0] == adata.uns["hgaclus"]["score"]
    with pytest.warns(UserWarning, match=r"samples\$nested"):
        assert (
            "nested" not in hb.r.to_anndata(r("x$nested <- as.list(seq_len(ncol(x))); x", x=experiment)).obs
        )


@pytest.mark.parametrize("r_class", MAKE)
def test_cluster_returns_the_same_object_with_labels(r, r_class, tmp_path):
    source, output = tmp_path / "a 'b\"=é.rds", tmp_path / "out.rds"
    extras = {
        "ExpressionSet": "x@experimentData@title <- 'kept'",
        "SummarizedExperiment": "x@metadata$formula <- quote(y ~ x); x$nested <- as.list(1:6)",
        "SingleCellExperiment": "SingleCellExperiment::altExp(x, 'spikes') <- x[1:2, ]",
    }
    r(f"{PARTS} x <- {MAKE[r_class]}; {extras[r_class]}; x[['a/b']] <- 1:6; saveRDS(x, path)", path=source)
    cluster(source, "-k", 2, "-o", output)
    check = """x <- readRDS(a); y <- readRDS(b); labels <- y$hgaclus; y$hgaclus <- NULL; y$hgaclus_medoid <- NULL
        c(isTRUE(all.equal(x, y)), identical(labels, factor(rep(0:1, each = 3))), identical(x$dbl, y$dbl))"""
    assert list(r(check, a=source, b=output)) == [True] * 3


def test_an_rda_file_has_its_matrix_annotated_and_comes_back_whole(r, tmp_path):
    source, output = tmp_path / "study.RData", tmp_path / "out.rda"
    r(PARTS + "data <- t(m); note <- 'hello'; save(data, d, note, file = path)", path=source)
    adata = hb.read(source, genes_in="columns")
    assert adata.obs["int"].isna().sum() == 1 and adata.var_names[0] == "g1"
    cluster(source, "-k", 2, "--genes-in", "columns", "-o", output)
    check = "load(path); c(note, names(attr(data, 'hgaclus')), rownames(data)[1])"
    assert list(r(check, path=output)) == ["hello", "hgaclus", "hgaclus_medoid", "01005"]


def test_a_data_frame_and_a_chosen_assay(r, tmp_path):
    path = tmp_path / "x.rds"
    r("saveRDS(data.frame(gene = c('a', 'b', 'c'), S1 = c(1L, NA, 3L), S2 = 4:6 / 2), path)", path=path)
    assert hb.read(path).to_df().fillna(-1).to_dict("index") == {
        "S1": {"a": 1, "b": -1, "c": 3},
        "S2": {"a": 2, "b": 2.5, "c": 3},
    }
    r(f"{PARTS} saveRDS({MAKE['SummarizedExperiment']}, path)", path=path)
    assert sparse.issparse(hb.read(path, table="counts").X)
    with pytest.raises(ValueError, match="no assay 'tpm'"):
        hb.read(path, table="tpm")


def test_samples_that_were_dropped_get_na(r, tmp_path):
    source, output = tmp_path / "x.rds", tmp_path / "y.rds"
    r(f"{PARTS} saveRDS({MAKE['ExpressionSet']}, path)", path=source)
    adata = hb.read(source)[["f", "d"]].copy()
    adata.obs["score"] = [7, 8]
    hb.io.write(adata, output, template=source)
    assert r(
        "y <- readRDS(path); identical(y$score, c(NA, NA, NA, 8L, NA, 7L)) && y$int[1] == 1", path=output
    )[0]


def test_all_keeps_its_missing_ages_and_sexes(r, tmp_path):
    if not r("requireNamespace('ALL', quietly = TRUE)")[0]:
        pytest.skip("the R package ALL is not installed")
    source, output = tmp_path / "ALL.rds", tmp_path / "out.rds"
    r("data(ALL, package = 'ALL', envir = environment()); saveRDS(ALL[1:200, ], path)", path=source)
    assert hb.read(source).obs[["age", "sex"]].isna().sum().tolist() == [5, 3]
    cluster(source, "-k", 2, "-o", output)
    assert r(
        "x <- Biobase::pData(readRDS(a)); identical(x, Biobase::pData(readRDS(b))[names(x)])",
        a=source,
        b=output,
    )[0]


def test_bad_r_files_get_a_clear_error(r, tmp_path):
    path = tmp_path / "x.rds"
    r("saveRDS(list(runif(999)), path)", path=path)
    with pytest.raises(ValueError, match=r"x\.rds: it holds a list"):
        hb.read(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ValueError, match="truncated"):
        hb.read(path)
