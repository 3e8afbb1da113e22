"""Meta-learners: a regression on a per-row signal of the effect."""
