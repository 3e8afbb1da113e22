"""Causal trees, their boosting, and causal MARS."""
