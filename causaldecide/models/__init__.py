"""Probability models that learners and outcome scores are built from.

The default ones keep their state in plain arrays, so that they can be saved without pickle.
"""
