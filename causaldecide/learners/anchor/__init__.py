"""The Bayesian regression on which the default forest is anchored."""
