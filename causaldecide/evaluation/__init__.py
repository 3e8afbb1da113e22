"""Judging estimates on held-out rows."""
