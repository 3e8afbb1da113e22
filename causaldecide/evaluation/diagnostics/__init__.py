"""Reasons to distrust a study or its estimates."""
