# Find the Python that has hgaclus_bio, or make one.

session <- new.env()

hgaclus_setup <- function(python = NULL, source = NULL) {
  if (!is.null(source)) python <- install_from(source, python)
  session$python <- NULL
  if (is.null(python)) return(invisible(find_python()))
  if (!has_package(python)) stop(python, " cannot import hgaclus_bio. ", how_to_install, call. = FALSE)
  session$python <- path.expand(python)
  invisible(session$python)
}

how_to_install <- "Install it with hgaclus_setup(source = \"<the folder or git URL of hgaclus_bio>\")."

find_python <- function() {
  if (is.null(session$python)) {
    beside_command <- file.path(dirname(normalizePath(Sys.which("hgaclus"), mustWork = FALSE)), "python")
    places <- c(Sys.getenv("HGACLUS_PYTHON"), own_python(), beside_command, Sys.which(c("python3", "python")))
    session$python <- unname(Find(has_package, places[file.exists(places)]))
  }
  if (is.null(session$python)) stop("No Python with hgaclus_bio was found. ", how_to_install, call. = FALSE)
  session$python
}

own_environment <- function() file.path(tools::R_user_dir("hgaclus", "data"), "python")

own_python <- function() {
  file.path(own_environment(), if (.Platform$OS.type == "windows") "Scripts/python.exe" else "bin/python")
}

has_package <- function(python) !failed(run_python(python, c("-P", "-c", "import hgaclus_bio")))

install_from <- function(source, python) {
  if (is.null(python)) {
    # 3.14 comes first, since h5py has no build for 3.15 yet.
    found <- Sys.which(c("python3.14", "python3", "python"))
    check <- c("-c", "import sys; sys.exit(sys.version_info < (3, 14))")
    python <- Find(function(each) !failed(run_python(each, check)), found[nzchar(found)])
  }
  if (is.null(python)) stop("hgaclus_bio needs Python 3.14 or newer. Install that, or pass python =.", call. = FALSE)
  if (file.exists(source)) {
    source <- normalizePath(source)
  } else if (grepl("://", source, fixed = TRUE)) {
    source <- if (grepl("^git[+]|[.](whl|gz|zip)$", source)) source else paste0("git+", source)
  } else {
    stop("source must be a folder, a wheel or a URL, and there is no ", source, ".", call. = FALSE)
  }
  message("Installing hgaclus_bio in ", own_environment(), " ...")
  stop_if_failed(run_python(python, c("-m", "venv", own_environment())))
  stop_if_failed(run_python(own_python(), c("-m", "pip", "install", "--quiet", "--upgrade", source)))
  own_python()
}

run_python <- function(python, arguments) {
  # R puts the system's libraries first, and a Python from pyenv or conda would load those in place of its own.
  if (nzchar(before <- Sys.getenv("LD_LIBRARY_PATH"))) {
    folders <- strsplit(before, ":", fixed = TRUE)[[1]]
    others <- folders[!grepl("^(/usr)?/lib", folders) & folders != R.home("lib")]
    Sys.setenv(LD_LIBRARY_PATH = paste(others, collapse = ":"))
    on.exit(Sys.setenv(LD_LIBRARY_PATH = before))
  }
  tryCatch(
    suppressWarnings(system2(path.expand(python), shQuote(arguments), stdout = TRUE, stderr = TRUE)),
    error = function(e) structure(conditionMessage(e), status = 127L)
  )
}

failed <- function(output) !is.null(attr(output, "status"))

stop_if_failed <- function(output) {
  if (!failed(output)) return(invisible())
  stop("Python stopped with status ", attr(output, "status"), ": ", paste(utils::tail(output, 3), collapse = " "),
    call. = FALSE
  )
}
