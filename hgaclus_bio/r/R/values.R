# R values to and from "packed" lists of bare vectors, which say their `kind`. _values.py is the other half.

# Text crosses as one run of NUL-terminated UTF-8, which is far faster than string by string.
pack_text <- function(x) writeBin(as_utf8(as.character(x)), raw(), useBytes = TRUE)

unpack_text <- function(bytes) as_utf8(readBin(bytes, "character", sum(bytes == as.raw(0))))

pack_items <- function(items) stats::setNames(lapply(items, pack), seq_along(items))

pack <- function(x) {
  if (methods::is(x, "Rle")) x <- S4Vectors::decode(x)
  if (methods::is(x, "sparseMatrix")) {
    x <- methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
    return(list(kind = "sparse", dim = x@Dim, i = x@i, p = x@p, x = pack(x@x)))
  }
  if (is.data.frame(x) || methods::is(x, "DataFrame")) {
    rows <- if (is.null(rownames(x))) seq_len(nrow(x)) else rownames(x)
    columns <- lapply(seq_along(x), function(j) x[[j]])
    return(list(kind = "frame", rows = pack_text(rows), names = pack_text(names(x)), items = pack_items(columns)))
  }
  if (isS4(x) && length(dim(x)) == 2 && !methods::is(x, "Annotated")) x <- tryCatch(as.matrix(x), error = function(e) x)
  if (inherits(x, c("Date", "POSIXt"))) {
    text <- if (inherits(x, "Date")) format(x) else format(as.POSIXct(x), "%Y-%m-%d %H:%M:%S", tz = "UTC")
    return(c(pack(text), list(is_time = TRUE)))
  }
  if (is.factor(x)) {
    x <- factor(x, levels(x), ordered = is.ordered(x)) |> `attr<-`("level_type", attr(x, "level_type"))
    return(list(
      kind = "factor", codes = as.integer(x), levels = pack_text(levels(x)), ordered = is.ordered(x),
      level_type = attr(x, "level_type")
    ))
  }
  if (is.list(x) && !is.object(x) && (!length(x) || (!is.null(names(x)) && all(nzchar(names(x))) && !anyDuplicated(names(x))))) {
    return(list(kind = "list", names = pack_text(names(x)), items = pack_items(x)))
  }
  # bit64 keeps its integers in the bits of doubles.
  if (!typeof(x) %in% c("double", "integer", "logical", "character") || inherits(x, "integer64")) {
    return(list(kind = "other"))
  }
  values <- as.vector(unclass(x))
  if (is.character(x)) return(list(kind = "character", values = pack_text(values), missing = is.na(values), dim = dim(x)))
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
      need("Matrix")
      class <- methods::getClass("dgCMatrix", where = asNamespace("Matrix"))
      methods::new(class, Dim = packed$dim, i = packed$i, p = packed$p, x = unpack(packed$x))
    },
    frame = structure(items(), row.names = unpack_text(packed$rows), class = "data.frame"),
    list = if (length(packed$items)) items() else list()
  )
}
