# Files from saveRDS() and save(). Either way, their objects are held as a named list.

# Whether the file starts as save() or saveRDS() starts one, or is too short to tell.
is_from_r <- function(path) {
  connection <- gzfile(path, "rb")
  on.exit(close(connection))
  start <- suppressWarnings(tryCatch(readBin(connection, "raw", 2), error = function(e) raw()))
  length(start) < 2 || list(start) %in% lapply(c("RD", "X\n", "A\n", "B\n"), charToRaw)
}

load_objects <- function(path) {
  if (!file.exists(path)) stop(path, ": no such file.")
  tryCatch(
    {
      connection <- gzfile(path, "rb")
      on.exit(close(connection))
      if (identical(readBin(connection, "raw", 2), charToRaw("RD"))) {
        objects <- new.env()
        mget(load(path, objects), objects)
      } else {
        list(x = readRDS(path))
      }
    },
    error = function(e) {
      fault <- if (is_from_r(path)) "truncated or damaged" else "not from R"
      stop("the file is ", fault, " (", conditionMessage(e), ").")
    }
  )
}

is_table <- function(x) is.data.frame(x) || (is.matrix(x) && is.numeric(x)) || methods::is(x, "Matrix")

# The saved objects and the S4 members of saved lists, or only the one called `name`; each as a container if possible.
candidates <- function(objects, name) {
  lists <- Filter(is_plain_list, objects)
  members <- lapply(names(lists), function(outer) {
    inner <- lists[[outer]]
    stats::setNames(inner, paste0(outer, "$", filled_names(inner, "item")))
  })
  objects <- c(objects, Filter(isS4, do.call(c, members)))
  if (!is.null(name) && name %in% names(objects)) objects <- objects[name]
  lapply(objects, as_container)
}

# The name of the object with the most numbers, a Bioconductor container if there is one.
choose_object <- function(objects) {
  if (length(layered <- Filter(is_multiassay, objects))) return(names(layered)[1])
  usable <- Filter(is_container, objects)
  if (!length(usable)) usable <- Filter(is_table, objects)
  if (!length(usable)) {
    stop(
      "it holds a ", paste(vapply(objects, function(x) class(x)[1], ""), collapse = ", a "),
      ", and no ExpressionSet, SummarizedExperiment, SingleCellExperiment, numeric matrix or data frame.",
      " Save the part with the values, as in saveRDS(x$counts, 'counts.rds') for tximport's list."
    )
  }
  size <- function(x) as.double(nrow(x)) * if (is.data.frame(x)) sum(vapply(x, is.numeric, NA)) else ncol(x)
  names(which.max(vapply(usable, size, 0)))
}

take_apart_saved <- function(path) {
  objects <- candidates(load_objects(path), NULL)
  take_apart(objects[[choose_object(objects)]])
}

# The chosen object, as layers, the parts of a container, or a table. _saved.py reads the reply.
read_saved <- function(path, name) {
  objects <- load_objects(path)
  usable <- candidates(objects, name)
  chosen <- choose_object(usable)
  x <- usable[[chosen]]
  names <- union(names(Filter(Negate(is_plain_list), objects)), names(Filter(Negate(is_plain_list), usable)))
  kind <- if (chosen %in% names(objects) && isS4(x)) class_name(objects[[chosen]]) else class(x)[1]
  found <- list(name = chosen, names = names, class = kind, objects = list2env(objects))
  if (is_multiassay(x)) return(c(found, take_layers_apart(x)))
  if (is_container(x)) return(c(found, list(parts = take_apart(x))))
  names_of <- function(side) pack_text(if (is.null(dimnames(x)[[side]])) seq_len(dim(x)[side]) else dimnames(x)[[side]])
  frames <- Filter(is.data.frame, objects[names(objects) != chosen])
  c(found, list(table = pack(x), rows = names_of(1), columns = names_of(2), frames = pack(frames)))
}

# Give the samples new columns, and change nothing else. A matrix has no place for them but an attribute.
add_columns <- function(objects, name, columns, samples_in_rows) {
  if (exists(name, objects, inherits = FALSE)) {
    objects[[name]] <- with_columns(objects[[name]], unpack(columns), samples_in_rows)
  } else {
    outer <- owner(objects, name)
    at <- match(substring(name, nchar(outer) + 2), filled_names(objects[[outer]], "item"))
    objects[[outer]][[at]] <- with_columns(objects[[outer]][[at]], unpack(columns), samples_in_rows)
  }
  NULL
}

# The saved object that is, or holds, the one of this name.
owner <- function(objects, name) if (exists(name, objects, inherits = FALSE)) name else sub("[$].*", "", name)

with_columns <- function(original, columns, samples_in_rows) {
  x <- as_container(original)
  if (is_multiassay(x)) {
    x <- add_patient_columns(x, columns)
  } else if (methods::is(x, "SummarizedExperiment")) {
    for (column in names(columns)) SummarizedExperiment::colData(x)[[column]] <- .subset2(columns, column)
  } else if (is_container(x) || (is.data.frame(x) && samples_in_rows)) {
    for (column in names(columns)) x[[column]] <- .subset2(columns, column)
  } else {
    attr(x, "hgaclus") <- structure(columns, row.names = make.unique(attr(columns, "row.names")))
  }
  with_samples_of(original, x)
}

as_saved_objects <- function(x) list2env(list(x = x))

write_saved <- function(objects, name, path, as_rds) {
  if (as_rds) {
    saveRDS(objects[[owner(objects, name)]], path)
  } else {
    save(list = ls(objects, all.names = TRUE), envir = objects, file = path)
  }
  NULL
}
