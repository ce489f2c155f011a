has_python <- !inherits(try(hgaclus_setup(), silent = TRUE), "try-error")
skip_if_not(has_python || nzchar(Sys.getenv("HGACLUS_PYTHON")))

set.seed(1)
truth <- rep(1:2, 20)
x <- matrix(rnorm(200 * 40), 200, dimnames = list(paste0("g", 1:200), sprintf("%03d", 1:40)))
x <- x + 3 * outer(rep(1:5, each = 40), truth, "==")
sheet <- data.frame(kind = factor(c("a\"); stop()", "\u00e9")[truth]), age = c(NA, 2:40), row.names = colnames(x))
is_truth <- function(labels) all(table(labels, truth) %in% c(0, 20)) && !anyNA(labels)

test_that("a study is found, shown, saved and carried to other containers", {
  skip_if_not_installed("SummarizedExperiment")
  out <- tempfile("it's out")
  study <- discover(x, samples = sheet[40:1, ], out = out, names = c("one", "two"), gene_sets = "none")
  expect_true(is_truth(labels(study)))
  expect_identical(names(labels(study)), colnames(x))
  expect_identical(levels(labels(study)), c("one", "two"))
  expect_setequal(study$tables$counts$level, levels(sheet$kind))
  expect_true(file.exists(file.path(out, "subtypes.html")))
  expect_output(print(study), "2 distinct subtypes")
  expect_output(print(summary(study)), "associations")

  saveRDS(study, saved <- tempfile())
  sparse <- SummarizedExperiment::SummarizedExperiment(list(logs = Matrix::Matrix(x[200:1, ], sparse = TRUE)))
  expect_identical(suppressMessages(predict(readRDS(saved), sparse))$subtype, unname(labels(study)))
  grDevices::pdf(NULL)
  expect_silent(plot(study))
  grDevices::dev.off()
})

test_that("known classes are validated", {
  skip_if_not_installed("Biobase")
  eset <- Biobase::ExpressionSet(x, Biobase::AnnotatedDataFrame(sheet))
  check <- validate(eset, x + rnorm(length(x)), key = "kind", time = 1:40, event = rep(0:1, each = 20))
  expect_equal(sum(check$tables$survival$n_events), 20)
  expect_identical(check$tables$subtypes$confirmed, c(TRUE, TRUE))
})

test_that("layers are joined by the sample map", {
  skip_if_not_installed("MultiAssayExperiment")
  layers <- MultiAssayExperiment::MultiAssayExperiment(list(rna = x[1:100, ], protein = x[101:200, 35:1]), sheet)
  expect_true(is_truth(labels(hgaclus(layers, 2))[colnames(x)]))
})

test_that("the clusters of iris are those of the best k-means", {
  fit <- hgaclus(t(iris[1:4]), 3)
  expect_equal(sum(table(labels(fit), kmeans(iris[1:4], 3, nstart = 20)$cluster) > 0), 3)
})

test_that("errors are plain", {
  expect_error(discover(x, time = "months", event = "died"), "^event='died' is not a sample annotation")
  expect_error(discover(letters), "must be a matrix")
  expect_error(discover(x, samples = data.frame(id = "nobody")), "lists the samples")
  expect_error(hgaclus_setup("no-such-python"), "cannot import hgaclus_bio")
})
