"""Saving an analysis to one file, and loading it."""

from causaldecide.storage.saved import FORMAT, load, save

__all__ = ["FORMAT", "load", "save"]
