"""Learners on R's grf."""
