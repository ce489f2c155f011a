# R values to and from "packed" lists of bare vectors, which say their `kind`. _values.py is the other half.

# Text crosses as one run of NUL-terminated UTF-8, which is far faster than string by string.
pack_text <- function(x) writeBin(as_utf8(as.character(x)), raw(), useBytes = TRUE)

unpack_text <- function(bytes) as_utf8(readBin(bytes, "character", sum(bytes == as.raw(0))))

pack_items <- function(items) stats::setNames(lapply(items, pack), seq_along(items))

pack <- function(x) {
  if (methods::is(x, "Rle")) x <- S4Vectors::decode(x)
  if (methods::is(x, "sparseMatrix")) return(pack_sparse(x))
  if (is.data.frame(x) || methods::is(x, "DataFrame")) return(pack_frame(x))
  if (is_matrix_like(x)) x <- tryCatch(as.matrix(x), error = function(e) x)
  if (inherits(x, c("Date", "POSIXt"))) return(pack_time(x))
  if (is.factor(x)) return(pack_factor(x))
  if (is_named_list(x)) list(kind = "list", names = pack_text(names(x)), items = pack_items(x)) else pack_vector(x)
}

is_matrix_like <- function(x) isS4(x) && length(dim(x)) == 2 && !methods::is(x, "Annotated")

is_named_list <- function(x) is.list(x) && !is.object(x) && length(setdiff(names(x), "")) == length(x)

pack_sparse <- function(x) {
  x <- methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
  list(kind = "sparse", dim = x@Dim, i = x@i, p = x@p, x = pack(x@x))
}

pack_frame <- function(x) {
  rows <- if (is.null(rownames(x))) seq_len(nrow(x)) else rownames(x)
  columns <- lapply(seq_along(x), function(j) x[[j]])
  list(kind = "frame", rows = pack_text(rows), names = pack_text(names(x)), items = pack_items(columns))
}

pack_time <- function(x) {
  text <- if (inherits(x, "Date")) format(x) else format(as.POSIXct(x), "%Y-%m-%d %H:%M:%S", tz = "UTC")
  c(pack(text), list(is_time = TRUE))
}

pack_factor <- function(x) {
  plain <- factor(x, levels(x), ordered = is.ordered(x))
  list(
    kind = "factor", codes = as.integer(plain), levels = pack_text(levels(plain)), ordered = is.ordered(plain),
    level_type = attr(x, "level_type")
  )
}

pack_vector <- function(x) {
  # bit64 keeps its integers in the bits of doubles.
  if (!typeof(x) %in% c("double", "integer", "logical", "character") || inherits(x, "integer64")) {
    return(list(kind = "other"))
  }
  values <- as.vector(unclass(x))
  if (is.character(x)) {
    return(list(kind = "character", values = pack_text(values), missing = is.na(values), dim = dim(x)))
  }
  list(kind = typeof(x), values = unname(values), dim = unname(dim(x)))
}

unpack <- function(packed) {
  items <- function() stats::setNames(lapply(packed$items, unpack), unpack_text(packed$names))
  shaped <- function(x) `dim<-`(x, packed$dim)
  switch(packed$kind,
    double = ,
    integer = shaped(packed$values),
    logical = shaped(as.logical(packed$values)),
    character = shaped(replace(unpack_text(packed$values), as.logical(packed$missing), NA)),
    date = .Date(unpack(packed$days)),
    time = .POSIXct(unpack(packed$seconds), "UTC"),
    factor = structure(
      packed$codes,
      levels = unpack_text(packed$levels), class = c(if (packed$ordered) "ordered", "factor"),
      level_type = packed$level_type
    ),
    sparse = {
      require_package("Matrix")
      class <- methods::getClass("dgCMatrix", where = asNamespace("Matrix"))
      methods::new(class, Dim = packed$dim, i = packed$i, p = packed$p, x = unpack(packed$x))
    },
    frame = structure(items(), row.names = unpack_text(packed$rows), class = "data.frame"),
    list = if (length(packed$items)) items() else list()
  )
}
