"""What an analysis was made with."""

import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import causaldecide
from causaldecide import bridge
from causaldecide.core.types import ByArm, ColumnName, Folds
from causaldecide.decision.limits import Capacity
from causaldecide.evaluation.sample import Names
from causaldecide.learners.base import Learner

_LIBRARIES = {"sklearn": "scikit-learn"} | {
    name: name
    for name in ("numpy", "pandas", "scipy", "statsmodels", "xgboost", "stochtree", "torch")
}


@dataclass(frozen=True)
class Settings:
    """The options that an analysis was made with. ``priced`` is false if it was given no costs."""

    budget: float | None
    capacity: Capacity
    unit: ColumnName
    revenue: ColumnName
    folds: Folds
    random_state: int
    eligible: ByArm[ColumnName] = None
    row_name: str | tuple[str, str] | None = None
    outcome_name: str | None = None
    currency: str | None = None
    priced: bool = True

    @property
    def names(self) -> Names:
        return self.row_name, self.outcome_name, self.currency


@dataclass(frozen=True)
class Environment:
    """When the learners were fitted, their parameters, and the versions of the software."""

    date: str
    learners: dict[str, str]
    versions: dict[str, str]

    @classmethod
    def now(cls, learners: Mapping[str, Learner]) -> Environment:
        versions = {"causaldecide": causaldecide.__version__, "Python": platform.python_version()}
        versions |= {
            name: str(getattr(sys.modules[module], "__version__", "unknown"))
            for module, name in _LIBRARIES.items()
            if module in sys.modules
        }
        if bridge.started():
            about_r = bridge.about()
            versions |= {"R": about_r["r_version"], "grf": about_r["grf_version"]}
        described = {name: " ".join(repr(learner).split()) for name, learner in learners.items()}
        return cls(datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"), described, versions)
