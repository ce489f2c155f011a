# R's own clustering and scores. `data` has the `values` of n rows, row after row, and a `metric`.

rows_of <- function(data) matrix(data$values, nrow = data$n, byrow = TRUE)

# Coordinates whose sums of squares the VRC compares.
coordinates <- function(data) {
  x <- rows_of(data)
  if (data$metric == "spearman") x <- t(apply(x, 1, rank))
  if (data$metric %in% c("spearman", "correlation")) x <- x - rowMeans(x)
  if (data$metric %in% c("spearman", "correlation", "cosine")) x <- x / sqrt(rowSums(x^2))
  x
}

distances <- function(data) {
  switch(data$metric,
    precomputed = stats::as.dist(rows_of(data)),
    euclidean = euclidean(rows_of(data)),
    manhattan = manhattan(rows_of(data)),
    euclidean(coordinates(data))^2 / 2 # For rows of unit length this is 1 - r.
  )
}

# stats::dist walks along rows, which R stores far apart. On such a matrix it mostly waits for memory.
outgrows_cache <- function(x) ncol(x) > 256 && length(x) > 2^20

index_blocks <- function(length, size) split(seq_len(length), (seq_len(length) - 1) %/% size)

manhattan <- function(x) {
  if (!outgrows_cache(x)) return(stats::dist(x, "manhattan"))
  total <- 0
  for (genes in index_blocks(ncol(x), 64)) total <- total + stats::dist(x[, genes, drop = FALSE], "manhattan")
  total
}

euclidean <- function(x) {
  if (!outgrows_cache(x)) return(stats::dist(x))
  n <- nrow(x)
  # The origin is the most central row, not the mean, so that whole numbers stay whole and their ties exact.
  stored <- t(x)
  columns <- stored - stored[, which.min(colSums((stored - colMeans(x))^2))]
  norms <- colSums(columns^2)
  parts <- lapply(index_blocks(n - 1, 128), function(rows) {
    later <- (rows[1] + 1):n
    sizes <- outer(norms[later], norms[rows], "+")
    squares <- sizes - 2 * t(t(columns[, rows, drop = FALSE]) %*% columns[, later, drop = FALSE])
    below <- lower.tri(squares, diag = TRUE)
    # Inner products lose the digits of a close pair, so those are taken from differences.
    close <- below & squares < 1e-3 * sizes
    for (i in which(colSums(close) > 0)) {
      squares[close[, i], i] <- colSums((stored[, later[close[, i]], drop = FALSE] - stored[, rows[i]])^2)
    }
    sqrt(squares[below])
  })
  structure(unlist(parts, use.names = FALSE), Size = n, Diag = FALSE, Upper = FALSE, class = "dist")
}

fit_pam <- function(data, k, d = distances(data)) {
  require_package("cluster")
  fit <- cluster::pam(d, k, keep.diss = FALSE)
  list(labels = as.vector(fit$clustering), medoids = fit$id.med, sums = as.vector(fit$objective) * data$n)
}

fit_kmeans <- function(data, k, n_init, seed) {
  before <- globalenv()$.Random.seed
  on.exit(if (is.null(before)) rm(".Random.seed", envir = globalenv()) else assign(".Random.seed", before, globalenv()))
  set.seed(seed, kind = "Mersenne-Twister", sample.kind = "Rejection")
  as.vector(stats::kmeans(coordinates(data), k, iter.max = 300, nstart = n_init)$cluster)
}

vrc <- function(data, labels) {
  if (data$metric == "manhattan") return(NaN)
  x <- if (data$metric == "precomputed") rows_of(data)^2 else coordinates(data)
  squares <- function(rows) {
    if (data$metric == "precomputed") return(sum(x[rows, rows]) / (2 * length(rows)))
    members <- x[rows, , drop = FALSE]
    sum((t(members) - colMeans(members))^2)
  }
  groups <- split(seq_along(labels), labels)
  within <- sum(vapply(groups, squares, 0))
  (squares(seq_along(labels)) - within) / (length(groups) - 1) / (within / (data$n - length(groups)))
}

crosscheck <- function(data, labels) {
  d <- distances(data)
  both <- list(labels, fit_pam(data, max(labels), d)$labels)
  list(
    pam = both[[2]],
    vrc = vapply(both, function(labels) vrc(data, labels), 0),
    silhouette = vapply(both, function(labels) mean(cluster::silhouette(labels, d)[, "sil_width"]), 0)
  )
}
