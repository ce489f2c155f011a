library(testthat)
library(hgaclus)

test_check("hgaclus")
