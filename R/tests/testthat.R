library(testthat)
library(causaldecide)

test_check("causaldecide")
