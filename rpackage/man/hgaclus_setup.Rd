\name{hgaclus_setup}
\alias{hgaclus_setup}
\title{Find or install the Python package}
\description{
The analysis is done by the Python package \code{hgaclus_bio}. It is looked for in the environment variable
\code{HGACLUS_PYTHON}, in the environment that this function installs, beside the command \code{hgaclus}, and in
\code{python3} and \code{python}, in that order. The other functions look there too, so one installation is enough.
}
\usage{hgaclus_setup(python = NULL, source = NULL)}
\arguments{
\item{python}{The Python to use for the rest of this session; with \code{source}, the one to install with.}
\item{source}{The folder, wheel or git URL of \code{hgaclus_bio}. It is installed with its dependencies in an
environment of its own, under \code{tools::R_user_dir("hgaclus")}. That needs Python 3.14 or newer.}
}
\value{The path of the Python, invisibly.}
\examples{
\dontrun{
hgaclus_setup(source = "~/hgaclus_bio")
}
}
