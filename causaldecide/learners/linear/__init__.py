"""The S- and T-learners, on statsmodels or on the user's estimator."""
