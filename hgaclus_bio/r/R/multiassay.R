# A MultiAssayExperiment, taken apart into one experiment for each layer, with a column for each patient.

is_multiassay <- function(x) is_s4_of(x, "MultiAssayExperiment")

take_layers_apart <- function(x) {
  experiments <- as.list(MultiAssayExperiment::experiments(x))
  usable <- Filter(function(each) (is_container(each) || is_table(each)) && ncol(each) > 0, experiments)
  if (!length(usable)) stop("The MultiAssayExperiment has no matrix, ExpressionSet or SummarizedExperiment.")
  map <- MultiAssayExperiment::sampleMap(x)
  layer <- function(name) {
    experiment <- usable[[name]]
    if (!is_container(experiment)) experiment <- SummarizedExperiment::SummarizedExperiment(list(X = experiment))
    # In the order of their names, which puts a TCGA patient's tumour before the normal tissue.
    own <- map[map$assay == name, ]
    own <- own[order(own$colname, method = "radix"), ]
    first <- !duplicated(own$primary)
    list(
      parts = take_apart(experiment[, own$colname[first]]),
      patients = pack_text(own$primary[first]),
      repeats = pack_text(own$colname[!first])
    )
  }
  list(
    layers = stats::setNames(lapply(names(usable), layer), gsub("/", "_", names(usable), fixed = TRUE)),
    patients = pack(MultiAssayExperiment::colData(x)),
    left_out = setdiff(names(experiments), names(usable))
  )
}

# `columns` has a row for each patient that has any layer.
add_patient_columns <- function(x, columns) {
  rows <- match(rownames(MultiAssayExperiment::colData(x)), attr(columns, "row.names"))
  for (column in names(columns)) MultiAssayExperiment::colData(x)[[column]] <- .subset2(columns, column)[rows]
  x
}
