# How Python calls R. These files are evaluated in a private environment, whose parent is base.

# Return the value, or the error, with the warnings; R itself prints nothing.
guarded <- function(f, arguments) {
  warnings <- character()
  outcome <- function(value, error = NULL, package_is_missing = FALSE) {
    list(value = value, error = error, package_is_missing = package_is_missing, warnings = unique(warnings))
  }
  tryCatch(
    withCallingHandlers(
      outcome(do.call(f, arguments, quote = TRUE)),
      warning = function(w) {
        warnings <<- c(warnings, as_utf8(conditionMessage(w)))
        invokeRestart("muffleWarning")
      },
      message = function(m) invokeRestart("muffleMessage")
    ),
    error = function(e) outcome(NULL, as_utf8(conditionMessage(e)), inherits(e, "missingPackage"))
  )
}

require_package <- function(package) {
  if (!requireNamespace(package, quietly = TRUE)) {
    is_on_cran <- package %in% c("cluster", "Matrix")
    source <- if (is_on_cran) c("install.packages", "cran") else c("BiocManager::install", "bioc")
    text <- sprintf(
      "This needs the R package %s. Install it in R with %s('%s'), or on Debian and Ubuntu with `apt install r-%s-%s`.",
      package, source[1], package, source[2], tolower(package)
    )
    stop(errorCondition(text, class = "missingPackage"))
  }
}

r_version <- function() R.version.string

# Text of no declared encoding is UTF-8 if it can be, whatever the locale, and else Latin-1.
as_utf8 <- function(x) {
  latin <- Encoding(x) == "latin1" | !validUTF8(x)
  x[latin] <- iconv(x[latin], "latin1", "UTF-8")
  if (length(x)) Encoding(x) <- "UTF-8"
  x
}
