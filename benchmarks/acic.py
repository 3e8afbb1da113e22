"""Sixteen settings of the 2016 Atlantic Causal Inference Conference's data challenge.

The covariates are real; treatment and outcomes were simulated by Dorie, Hill, Shalit, Scott and
Cervone (2019). ``y`` is their amount, and ``event`` a logistic version of it. The two files are not
part of the project: `load` reads them from a folder. No default may be tuned on `HELD_OUT`.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats

TUNING = [4, 29, 31, 44, 55, 57, 61, 73]
HELD_OUT = [27, 30, 42, 46, 56, 59, 70, 77]
_TRUTH = {"y": ["mu0", "mu1"], "event": ["p0", "p1"]}


@dataclass(frozen=True)
class Setting:
    """``data`` has the covariates, ``w`` and ``y``. The true ``means`` have axes (arm, row)."""

    data: pd.DataFrame
    covariates: list[str]
    means: Floats

    def score(self, effect: Floats, se: Floats | None = None) -> dict[str, float]:
        """Judge estimates for the setting's own rows, when treating costs the mean effect."""
        truth = self.means[1] - self.means[0]
        gain, error = truth - truth.mean(), effect - truth
        found = {
            "lost": 1 - gain[effect > truth.mean()].sum() / gain.clip(0).sum(),
            "RMSE / SD": np.sqrt(np.mean(error**2)) / truth.std(),
        }
        if se is not None:
            found |= {"coverage": np.mean(np.abs(error) <= 1.96 * se), "width": 3.92 * se.mean()}
        return found


@cache
def _read(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(folder / f"acic2016_{name}.csv.gz")


def load(folder: Path, setting: int, outcome: str) -> Setting:
    """One setting, with the outcome ``"y"`` or ``"event"``."""
    covariates, worlds = _read(folder, "covariates"), _read(folder, "worlds")
    own = worlds[worlds["setting"] == setting].reset_index(drop=True)
    data = covariates.assign(w=own["w"], y=own[outcome])
    return Setting(data, list(covariates), own[_TRUTH[outcome]].to_numpy().T)
