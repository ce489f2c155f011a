# From R's containers to what Python reads: a list for JSON, with the numbers in binary files.

cohort_of <- function(x, folder, samples = NULL, assay = NULL, columns = list()) {
  if (methods::is(x, "MultiAssayExperiment")) {
    cohort <- layers_of(x, folder, assay)
  } else {
    parts <- parts_of(x, assay)
    cohort <- list(matrix = pack_matrix(parts$values, parts$genes, folder), sheet = parts$sheet)
  }
  if (!is.null(samples)) cohort$sheet <- with_sheet(cohort$sheet, samples, sample_names(cohort))
  for (name in names(columns)) {
    if (length(columns[[name]]) != length(sample_names(cohort))) {
      stop(name, " must name a column, or have a value for each sample.", call. = FALSE)
    }
  }
  kept <- as.list(cohort$sheet)[setdiff(names(cohort$sheet), names(columns))]
  cohort$sheet <- pack_frame(c(kept, columns))
  cohort
}

sample_names <- function(cohort) if (is.null(cohort$matrix)) cohort$patients else cohort$matrix$samples

parts_of <- function(x, assay = NULL) {
  if (methods::is(x, "SummarizedExperiment")) {
    known <- SummarizedExperiment::assayNames(x)
    if (is.character(assay) && !assay %in% known) {
      stop("There is no assay \"", assay, "\". There are: ", toString(known), ".", call. = FALSE)
    }
    values <- SummarizedExperiment::assay(x, if (is.null(assay)) 1L else assay)
    return(list(values = values, sheet = SummarizedExperiment::colData(x), genes = SummarizedExperiment::rowData(x)))
  }
  if (!is.null(assay)) stop("assay applies to a SummarizedExperiment or a MultiAssayExperiment.", call. = FALSE)
  if (methods::is(x, "ExpressionSet")) {
    return(list(values = Biobase::exprs(x), sheet = Biobase::pData(x), genes = Biobase::fData(x)))
  }
  if (length(dim(x)) != 2) {
    stop(
      "The data must be a matrix with genes in rows, an ExpressionSet, a SummarizedExperiment or a ",
      "MultiAssayExperiment, not a ", class(x)[1], ".",
      call. = FALSE
    )
  }
  list(values = x)
}

# Of a patient's samples in one experiment, the first by name is kept, as when Python reads the object from a file.
layers_of <- function(x, folder, assay) {
  chosen <- if (is.null(assay)) names(x) else assay
  if (length(unknown <- setdiff(chosen, names(x)))) {
    stop("There is no experiment \"", unknown[1], "\". There are: ", toString(names(x)), ".", call. = FALSE)
  }
  map <- as.data.frame(MultiAssayExperiment::sampleMap(x))
  map <- map[order(map$colname, method = "radix"), ]
  layers <- lapply(stats::setNames(nm = chosen), function(name) {
    own <- map[map$assay == name, ]
    if (any(repeated <- duplicated(own$primary))) {
      warning("Took one sample of each patient in ", name, ", and left out ", sum(repeated), ".", call. = FALSE)
    }
    parts <- parts_of(x[[name]])
    kept <- colnames(parts$values)[colnames(parts$values) %in% own$colname[!repeated]]
    values <- parts$values[, kept, drop = FALSE]
    colnames(values) <- own$primary[match(kept, own$colname)]
    pack_matrix(values, parts$genes, folder)
  })
  sheet <- MultiAssayExperiment::colData(x)
  list(layers = layers, patients = I(rownames(sheet)), sheet = sheet)
}

with_sheet <- function(sheet, samples, names) {
  if (methods::is(samples, "DataFrame")) samples <- as.data.frame(samples, optional = TRUE)
  if (!is.data.frame(samples)) stop("samples must be a data frame with a row for each sample.", call. = FALSE)
  if (!any(names %in% rownames(samples)) && .row_names_info(samples) < 0) {
    ids <- Find(function(column) any(names %in% column) && !anyDuplicated(column), samples)
    if (!is.null(ids)) samples <- data.frame(samples, row.names = as.character(ids), check.names = FALSE)
  }
  rows <- match(names, rownames(samples))
  if (all(is.na(rows))) {
    stop("Neither the row names nor a column of samples lists the samples, such as ", names[1], ".", call. = FALSE)
  }
  if (anyNA(rows)) warning("samples lacks ", sum(is.na(rows)), " of the samples.", call. = FALSE)
  added <- as.list(samples[rows, , drop = FALSE])
  c(as.list(sheet)[setdiff(names(sheet), names(added))], added)
}

pack_matrix <- function(values, genes, folder) {
  names_of <- function(side) {
    I(as.character(if (is.null(dimnames(values)[[side]])) seq_len(dim(values)[side]) else dimnames(values)[[side]]))
  }
  store <- function(numbers) {
    writeBin(numbers, path <- tempfile("numbers", folder))
    path
  }
  packed <- list(genes = names_of(1), samples = names_of(2), annotations = pack_frame(genes))
  if (methods::is(values, "dgCMatrix")) {
    return(c(packed, list(values = store(values@x), rows = store(values@i), starts = store(values@p))))
  }
  values <- as.matrix(values)
  if (!is.numeric(values)) {
    stop("The values must be numbers. Put gene IDs in the row names, and annotations in samples.", call. = FALSE)
  }
  c(packed, list(values = store(as.double(values))))
}

# Columns that are lists or other objects have no counterpart.
pack_frame <- function(frame) {
  columns <- Filter(function(column) is.atomic(column) && is.null(dim(column)), as.list(frame))
  unname(Map(pack_column, make.unique(as.character(names(columns))), columns))
}

pack_column <- function(name, column) {
  if (is.factor(column)) {
    return(list(name = name, type = "factor", values = I(as.character(column)), levels = I(levels(column))))
  }
  if (methods::is(column, "difftime")) column <- as.numeric(column)
  type <- if (is.logical(column)) "logical" else if (is.numeric(column)) "number" else "text"
  list(name = name, type = type, values = I(as.vector(if (type == "text") as.character(column) else column)))
}

unpack_frame <- function(columns) {
  values <- lapply(columns, function(column) {
    cells <- unlist(lapply(column$values, function(cell) if (is.null(cell)) NA else cell))
    switch(column$type,
      factor = factor(cells, as.character(column$levels)),
      number = as.numeric(cells),
      logical = as.logical(cells),
      as.character(cells)
    )
  })
  list2DF(stats::setNames(values, vapply(columns, `[[`, "", "name")))
}
