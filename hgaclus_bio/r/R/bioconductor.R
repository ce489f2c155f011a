# Bioconductor's containers, taken apart and put together. Assays have genes in rows.

is_s4_of <- function(x, classes) {
  if (!isS4(x)) return(FALSE)
  package <- attr(class(x), "package")
  if (!is.null(package) && package != ".GlobalEnv") require_package(package)
  any(vapply(classes, function(class) methods::is(x, class), NA))
}

is_container <- function(x) is_s4_of(x, c("ExpressionSet", "SummarizedExperiment"))

# The packed parts of a container, its class, and the names of what AnnData has no place for.
take_apart <- function(x) {
  if (!is_container(x)) {
    stop("Expected an ExpressionSet, SummarizedExperiment or SingleCellExperiment, not a ", class(x)[1], ".")
  }
  reduced <- list()
  left_out <- character()
  if (methods::is(x, "ExpressionSet")) {
    class <- "ExpressionSet"
    names <- union("exprs", Biobase::assayDataElementNames(x))
    assays <- sapply(names, function(name) Biobase::assayDataElement(x, name), simplify = FALSE)
    samples <- Biobase::pData(x)
    genes <- Biobase::fData(x)
    metadata <- if (length(Biobase::annotation(x))) list(annotation = Biobase::annotation(x)) else list()
  } else {
    class <- "SummarizedExperiment"
    assays <- as.list(SummarizedExperiment::assays(x, withDimnames = FALSE))
    if (!length(assays)) stop("The ", class(x)[1], " has no assay.")
    names(assays) <- filled_names(assays, "assay")
    samples <- SummarizedExperiment::colData(x)
    genes <- SummarizedExperiment::rowData(x)
    metadata <- as.list(S4Vectors::metadata(x))
    names(metadata) <- filled_names(metadata, "item")
    if (has_ranges(x)) left_out <- "rowRanges"
    if (methods::is(x, "SingleCellExperiment")) {
      class <- "SingleCellExperiment"
      reduced <- as.list(SingleCellExperiment::reducedDims(x))
      left_out <- c(
        left_out,
        sprintf("altExp %s", SingleCellExperiment::altExpNames(x)),
        sprintf("colPair %s", SingleCellExperiment::colPairNames(x)),
        sprintf("rowPair %s", SingleCellExperiment::rowPairNames(x))
      )
    }
  }
  parts <- list(assays = assays, samples = samples, genes = genes, reduced = reduced, metadata = metadata)
  c(lapply(parts, pack), list(class = class, left_out = left_out))
}

# A SingleCellExperiment has an empty list of ranges for each gene.
has_ranges <- function(x) {
  ranges <- SummarizedExperiment::rowRanges(x)
  if (methods::is(ranges, "GRangesList")) any(S4Vectors::elementNROWS(ranges) > 0) else length(ranges) > 0
}

# Distinct names for the items, with "<stem>2" for an unnamed second one.
filled_names <- function(items, stem) {
  names <- if (is.null(names(items))) character(length(items)) else names(items)
  make.unique(as.character(ifelse(nzchar(names), names, paste0(stem, seq_along(items)))))
}

# The reverse of take_apart.
put_together <- function(class, parts) {
  require_package(if (class == "ExpressionSet") "Biobase" else class)
  parts <- lapply(parts, unpack)
  names <- list(attr(parts$genes, "row.names"), attr(parts$samples, "row.names"))
  assays <- lapply(parts$assays, `dimnames<-`, names)
  if (class == "ExpressionSet") {
    return(Biobase::ExpressionSet(
      do.call(Biobase::assayDataNew, c(list("lockedEnvironment"), lapply(assays, as.matrix))),
      phenoData = Biobase::AnnotatedDataFrame(parts$samples),
      featureData = Biobase::AnnotatedDataFrame(parts$genes),
      annotation = as.character(parts$metadata[["annotation"]])
    ))
  }
  as_s4_frame <- function(frame, rows) {
    columns <- stats::setNames(lapply(seq_along(frame), function(j) .subset2(frame, j)), names(frame))
    `rownames<-`(S4Vectors::new2("DFrame", listData = columns, nrows = length(rows)), rows)
  }
  arguments <- list(
    assays,
    rowData = as_s4_frame(parts$genes, names[[1]]), colData = as_s4_frame(parts$samples, names[[2]]),
    metadata = parts$metadata
  )
  if (class == "SummarizedExperiment") return(do.call(SummarizedExperiment::SummarizedExperiment, arguments))
  reduced <- lapply(parts$reduced, `rownames<-`, names[[2]])
  do.call(SingleCellExperiment::SingleCellExperiment, c(arguments, list(reducedDims = reduced)))
}
