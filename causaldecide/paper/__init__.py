"""The experiment of Olaya, Verbeke, Van Belle and Guerry (2021), with intervals added."""

from causaldecide.paper.experiment import reproduce
from causaldecide.paper.results import Reproduction

__all__ = ["Reproduction", "reproduce"]
