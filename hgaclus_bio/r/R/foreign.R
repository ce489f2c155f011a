# Turn objects whose own package may not be installed, such as a DGEList, into a SummarizedExperiment, and back.

class_name <- function(x) as.vector(attr(x, "class"))[1]

is_edger_or_limma <- function(x) identical(class_name(x), "DGEList") || identical(class_name(x), "EList")

# A subclass, such as a DESeqDataSet, whose own package is missing.
is_subclass_without_package <- function(x) {
  package <- attr(attr(x, "class"), "package")
  isS4(x) && all(c("assays", "colData") %in% names(attributes(x))) &&
    !is.null(package) && package != ".GlobalEnv" && !requireNamespace(package, quietly = TRUE)
}

bare_list <- function(x) {
  names <- attr(x, "names")
  attributes(x) <- NULL
  stats::setNames(asS4(x, FALSE, FALSE), names)
}

as_container <- function(x) {
  if (identical(class_name(x), "Seurat")) {
    stop("this is a Seurat object. Convert it in R: saveRDS(Seurat::as.SingleCellExperiment(x), 'cells.rds').")
  }
  if (is_edger_or_limma(x)) {
    require_package("SummarizedExperiment")
    parts <- bare_list(x)
    assays <- parts[intersect(c("counts", "E"), names(parts))]
    samples <- if (is.null(parts$samples)) parts$targets else parts$samples
    x <- SummarizedExperiment::SummarizedExperiment(assays, rowData = parts$genes)
    for (column in names(samples)) SummarizedExperiment::colData(x)[[column]] <- samples[[column]]
  } else if (is_subclass_without_package(x)) {
    parent <- if (is.null(attr(x, "rowRanges"))) "SummarizedExperiment" else "RangedSummarizedExperiment"
    attr(x, "class") <- structure(parent, package = "SummarizedExperiment")
  }
  x
}

# The reverse: `original`, with the samples' table of the `container` that was made from it.
with_samples_of <- function(original, container) {
  if (is_subclass_without_package(original)) {
    return(`attr<-`(original, "colData", attr(container, "colData")))
  }
  if (!is_edger_or_limma(original)) return(container)
  parts <- bare_list(original)
  samples <- SummarizedExperiment::colData(container)
  table <- if (class_name(original) == "DGEList") "samples" else "targets"
  parts[[table]] <- data.frame(as.list(samples), row.names = rownames(samples), check.names = FALSE)
  attr(parts, "class") <- attr(original, "class")
  asS4(parts)
}

# getGEO() returns a list with an ExpressionSet for each platform.
is_plain_list <- function(x) is.list(x) && !is.object(x) && length(x) > 0
