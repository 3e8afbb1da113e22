"""Simulated campaigns with known truth, and public trials."""

from causaldecide.datasets.arm_worlds import ARM_WORLDS, ArmWorld
from causaldecide.datasets.hillstrom import fetch_hillstrom
from causaldecide.datasets.madelon import simulate_madelon
from causaldecide.datasets.simulate import Simulation, simulate
from causaldecide.datasets.worlds import WORLDS, World

__all__ = [
    "ARM_WORLDS",
    "WORLDS",
    "ArmWorld",
    "Simulation",
    "World",
    "fetch_hillstrom",
    "simulate",
    "simulate_madelon",
]
