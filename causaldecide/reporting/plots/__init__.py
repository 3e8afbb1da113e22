"""Each plot is made as a `Chart` of tables, which matplotlib draws here and ggplot2 in R."""
