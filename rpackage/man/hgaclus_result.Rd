\name{hgaclus_result}
\alias{hgaclus_result}
\alias{labels.hgaclus_result}
\alias{plot.hgaclus_result}
\alias{print.hgaclus_result}
\alias{summary.hgaclus_result}
\title{The result of an analysis}
\description{
A list with the \code{verdict} in words; the \code{labels}; \code{samples}, a data frame with each sample's label and
confidence; every table of the report in \code{tables}; the plots' \code{captions}; the path of the \code{report}, if one
was written; and the \code{model}. It holds a copy of the data, so \code{saveRDS} keeps all that \code{predict} needs.
}
\usage{
\method{labels}{hgaclus_result}(object, ...)

\method{print}{hgaclus_result}(x, ...)

\method{summary}{hgaclus_result}(object, ...)

\method{plot}{hgaclus_result}(x, y = names(x$captions)[1], file = NULL, ...)
}
\arguments{
\item{object, x}{The result of \code{\link{discover}}, \code{\link{hgaclus}} or \code{\link{validate}}.}
\item{y}{The plot's name, such as \code{"survival"}. \code{summary} lists them.}
\item{file}{A name without an extension. The plot is then saved as PDF and SVG with editable text, and its numbers as
CSV, instead of being drawn.}
\item{...}{Not used.}
}
\value{
\code{labels} gives a factor named by sample, and \code{summary} the main tables. The others return \code{x} invisibly.
}
