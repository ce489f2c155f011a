\name{hgaclus}
\alias{hgaclus}
\title{Cluster samples with HGACLUS}
\description{
A genetic search over medoids for the best partition into \code{k} clusters, in place of \code{cluster::pam} or
\code{kmeans}. The values are taken as they are; for subtypes, use \code{\link{discover}}. Several layers have no
common scale, so they are prepared and weighted as there.
}
\usage{hgaclus(x, k, assay = NULL, seed = 0, ...)}
\arguments{
\item{x}{A numeric matrix with genes in rows and samples in columns, dense or sparse; an \code{ExpressionSet}; a \code{SummarizedExperiment}; or a \code{MultiAssayExperiment}, whose experiments are layers on the same patients.}
\item{k}{The number of clusters.}
\item{assay}{The assay of a \code{SummarizedExperiment}, by default the first; or the experiments of a \code{MultiAssayExperiment}, by default all.}
\item{seed}{One seed gives one result.}
\item{...}{Options of \code{hgaclus_bio.tl.hgaclus}, such as \code{metric = "correlation"} or \code{objective = "distance"}.}
}
\value{An \code{\link{hgaclus_result}} of class \code{hgaclus_clustering}. Its table \code{clusters} has the medoids.}
\examples{
\dontrun{
labels(hgaclus(t(iris[1:4]), 3))
}
}
