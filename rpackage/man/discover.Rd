\name{discover}
\alias{discover}
\title{Find subtypes, and all that goes with them}
\description{
Prepares the values, splits the cohort, grades each split as distinct or graded, and rates each sample. It then finds
markers, pathways and a gene panel, and tests the annotations and survival. This is \code{hgaclus_bio.discover} in
Python, and gives the same result.
}
\usage{discover(x, k = NULL, samples = NULL, assay = NULL, out = NULL, seed = 0, ...)}
\arguments{
\item{x}{A numeric matrix with genes in rows and samples in columns, dense or sparse; an \code{ExpressionSet}; a \code{SummarizedExperiment}; or a \code{MultiAssayExperiment}, whose experiments are layers on the same patients. Counts, intensities and logarithms are recognised.}
\item{k}{The number of subtypes. By default the data decide, and may find none.}
\item{samples}{A data frame of further annotations, with the sample names as its row names or in a column.}
\item{assay}{The assay of a \code{SummarizedExperiment}, by default the first; or the experiments of a \code{MultiAssayExperiment}, by default all.}
\item{out}{A folder for the report, its tables and its figures. By default nothing is written.}
\item{seed}{One seed gives one result. R's own random state is not used.}
\item{...}{Options of the Python function, such as \code{time}, \code{event}, \code{time_unit} and \code{covariates} for
survival; \code{batch}, which like \code{time} and \code{event} is a column's name or its values; \code{names} for the subtypes; \code{evidence = "distinct"}; or \code{gene_sets}, a GMT file
or a named list.}
}
\value{An \code{\link{hgaclus_result}} of class \code{hgaclus_study}.}
\seealso{\code{\link{hgaclus_setup}}, \code{\link{validate}}, \code{\link{predict.hgaclus_result}}}
\examples{
\dontrun{
x <- matrix(rnorm(300 * 40), 300, dimnames = list(paste0("g", 1:300), paste0("s", 1:40)))
x[1:40, 1:20] <- x[1:40, 1:20] + 3
study <- discover(x, out = tempfile())
labels(study)
}
}
