# Each function is one request to Python.

discover <- function(x, k = NULL, samples = NULL, assay = NULL, out = NULL, seed = 0, ...) {
  title <- name_of(substitute(x))
  given <- with_columns(list(n_clusters = k, rng = seed, ...))
  inputs <- function(folder) list(data = cohort_of(x, folder, samples, assay, given$columns))
  as_result("hgaclus_study", ask("discover", given$options, inputs, out = folder_name(out), title = title))
}

hgaclus <- function(x, k, assay = NULL, seed = 0, ...) {
  as_result("hgaclus_clustering", ask("hgaclus", list(n_clusters = k, rng = seed, ...), inputs = function(folder) {
    list(data = cohort_of(x, folder, assay = assay))
  }))
}

predict.hgaclus_result <- function(object, newdata, assay = NULL, ...) {
  answer <- ask("predict", list(...), inputs = function(folder) {
    list(model = model_of(object, folder), data = cohort_of(newdata, folder, assay = assay))
  })
  if (nzchar(answer$verdict)) message(answer$verdict)
  sample_table(answer)
}

validate <- function(object, newdata, samples = NULL, assay = NULL, out = NULL, seed = 0, ...) {
  titles <- c(name_of(substitute(newdata)), name_of(substitute(object), "the reference"))
  given <- with_columns(list(rng = seed, ...))
  inputs <- function(folder) {
    model <- if (inherits(object, "hgaclus_result")) model_of(object, folder) else cohort_of(object, folder)
    list(model = model, data = cohort_of(newdata, folder, samples, assay, given$columns))
  }
  answer <- ask("validate", given$options, inputs, out = folder_name(out), title = titles[1], of = titles[2])
  as_result("hgaclus_validation", answer)
}

name_of <- function(expression, otherwise = "the cohort") {
  if (is.name(expression)) as.character(expression) else otherwise
}

# Options that name a column may also be the column itself, as in batch = sheet$plate.
with_columns <- function(options) {
  named <- options[intersect(names(options), c("time", "event", "batch", "replicates", "regress_out"))]
  is_column <- function(x) is.atomic(x) && length(x) > 1 && (!is.character(x) || anyDuplicated(x) > 0)
  columns <- Filter(is_column, named)
  options[names(columns)] <- names(columns)
  if (is.list(options$gene_sets)) options$gene_sets <- lapply(options$gene_sets, I)
  list(options = options, columns = columns)
}

folder_name <- function(out) {
  if (is.null(out)) return(NULL)
  if (!is.character(out) || length(out) != 1 || !nzchar(out)) stop("out must be a folder's name.", call. = FALSE)
  path.expand(out)
}

# The result keeps its model's bytes, so that saveRDS() saves all of it.
model_of <- function(object, folder) {
  writeBin(object$model$bytes, file.path(folder, object$model$file))
  object$model[c("file", "key", "kind", "state")]
}

ask <- function(verb, options, inputs, ...) {
  python <- find_python()
  if (length(options) && (is.null(names(options)) || !all(nzchar(names(options))))) {
    stop("Further options must be named.", call. = FALSE)
  }
  dir.create(folder <- tempfile("hgaclus"))
  on.exit(unlink(folder, recursive = TRUE))
  options <- lapply(Filter(Negate(is.null), options), function(x) if (is.null(names(x))) x else as.list(x))
  request <- c(list(verb = verb, options = options, ...), inputs(folder))
  text <- jsonlite::toJSON(request, auto_unbox = TRUE, digits = I(17), null = "null", na = "null")
  writeLines(enc2utf8(text), file.path(folder, "request.json"), useBytes = TRUE)
  stop_if_failed(run_python(python, c("-P", "-m", "hgaclus_bio.cli.for_r", folder)))

  answer <- jsonlite::read_json(file.path(folder, "answer.json"))
  for (text in answer$warnings) warning(text, call. = FALSE)
  if (!is.null(answer$error)) stop(answer$error, call. = FALSE)
  contents <- function(name) readBin(file.path(folder, name), "raw", file.size(file.path(folder, name)))
  if (!is.null(answer$model)) answer$model$bytes <- contents(answer$model$file)
  if (!is.null(answer$picture)) answer$picture$bytes <- contents(answer$picture$file)
  answer
}
