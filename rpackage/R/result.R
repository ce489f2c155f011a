# What discover(), hgaclus() and validate() return, and its methods.

as_result <- function(class, answer) {
  samples <- sample_table(answer)
  result <- list(
    verdict = answer$verdict,
    labels = stats::setNames(samples[[1]], unlist(answer$names)),
    samples = samples,
    tables = lapply(answer$tables, unpack_frame),
    captions = unlist(answer$captions),
    report = answer$report,
    model = answer$model
  )
  structure(result, class = c(class, "hgaclus_result"))
}

sample_table <- function(answer) {
  table <- unpack_frame(answer$samples)
  rownames(table) <- make.unique(unlist(answer$names))
  table
}

labels.hgaclus_result <- function(object, ...) object$labels

print.hgaclus_result <- function(x, ...) {
  writeLines(strwrap(x$verdict))
  print(table(x$labels, dnn = NULL, useNA = "ifany"))
  if (!is.null(x$report)) writeLines(paste("Report:", x$report))
  invisible(x)
}

summary.hgaclus_result <- function(object, ...) {
  main <- c(names(object$tables)[1], "associations", "survival", "logrank", "cox")
  shown <- object$tables[intersect(main, names(object$tables))]
  summary <- list(verdict = object$verdict, tables = shown, all = names(object$tables), plots = names(object$captions))
  structure(summary, class = "summary.hgaclus_result")
}

print.summary.hgaclus_result <- function(x, ...) {
  writeLines(strwrap(x$verdict))
  for (name in names(x$tables)) {
    writeLines(c("", paste0("$tables$", name)))
    shown <- x$tables[[name]]
    if (name == "associations") shown <- utils::head(shown[c("variable", "test", "effect_size", "fdr")], 10)
    print(shown, digits = 3, row.names = FALSE)
  }
  writeLines(c("", strwrap(paste("Tables:", toString(x$all))), strwrap(paste("Plots:", toString(x$plots)))))
  invisible(x)
}

plot.hgaclus_result <- function(x, y = names(x$captions)[1], file = NULL, ...) {
  if (length(y) != 1 || !y %in% names(x$captions)) {
    stop("There is no such plot. There are: ", toString(names(x$captions)), ".", call. = FALSE)
  }
  inputs <- function(folder) list(model = model_of(x, folder))
  picture <- ask("plot", list(name = y), inputs, out = folder_name(file))$picture
  if (is.null(picture)) return(invisible(x))
  pixels <- readBin(picture$bytes, "integer", picture$width * picture$height, size = 4, endian = "little")
  raster <- structure(pixels, dim = c(picture$height, picture$width), class = "nativeRaster", channels = 4L)
  before <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(before))
  graphics::plot.new()
  graphics::plot.window(c(0, picture$width), c(0, picture$height), xaxs = "i", yaxs = "i", asp = 1)
  graphics::rasterImage(raster, 0, 0, picture$width, picture$height)
  invisible(x)
}
