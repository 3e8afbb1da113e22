"""The main job, and its result."""

from causaldecide.analysis.result import Analysis
from causaldecide.analysis.run import analyze

__all__ = ["Analysis", "analyze"]
