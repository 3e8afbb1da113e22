"""Bayesian tree ensembles, on stochtree."""
