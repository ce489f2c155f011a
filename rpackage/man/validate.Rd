\name{validate}
\alias{validate}
\alias{predict.hgaclus_result}
\title{Take subtypes to another cohort}
\description{
\code{predict} places new samples, from any platform, on the genes that both cohorts share. \code{validate} also tests
whether each subtype exists there, and how it relates to the annotations and survival.
}
\usage{
validate(object, newdata, samples = NULL, assay = NULL, out = NULL, seed = 0, ...)

\method{predict}{hgaclus_result}(object, newdata, assay = NULL, ...)
}
\arguments{
\item{object}{The result of \code{\link{discover}} or \code{\link{hgaclus}}. \code{validate} also takes a container with
a column of known classes, which \code{key} names.}
\item{newdata}{A numeric matrix with genes in rows and samples in columns, dense or sparse; an \code{ExpressionSet}; a \code{SummarizedExperiment}; or a \code{MultiAssayExperiment}, whose experiments are layers on the same patients.}
\item{samples}{A data frame of further annotations, with the sample names as its row names or in a column.}
\item{assay}{The assay of a \code{SummarizedExperiment}, by default the first; or the experiments of a \code{MultiAssayExperiment}, by default all.}
\item{out}{A folder for the report. By default nothing is written.}
\item{seed}{Of the random splits that the tests compare with.}
\item{...}{Options of the Python functions, such as \code{key}, \code{time} and \code{event}.}
}
\value{
\code{predict}: a data frame with each sample's label and, for subtypes, its confidence, its runner-up and whether it is
an outlier. \code{validate}: an \code{\link{hgaclus_result}} of class \code{hgaclus_validation}.
}
\examples{
\dontrun{
x <- matrix(rnorm(300 * 40), 300, dimnames = list(paste0("g", 1:300), paste0("s", 1:40)))
x[1:40, 1:20] <- x[1:40, 1:20] + 3
study <- discover(x[, c(TRUE, FALSE)])
predict(study, x[, c(FALSE, TRUE)])
validate(study, x[, c(FALSE, TRUE)])
}
}
