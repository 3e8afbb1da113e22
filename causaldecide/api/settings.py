"""What an analysis was made with."""

import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import causaldecide
from causaldecide import bridge
from causaldecide.learners.base import Learner

_LIBRARIES = {"sklearn": "scikit-learn"} | {
    name: name
    for name in ("numpy", "pandas", "scipy", "statsmodels", "xgboost", "stochtree", "torch")
}


@dataclass(frozen=True)
class Settings:
    """The options that an analysis was made with. ``priced`` is false if it was given no costs."""

    budget: float | None
    capacity: Any
    unit: Any
    revenue: Any
    folds: Any
    random_state: int
    eligible: Any = None
    row_name: Any = None
    outcome_name: str | None = None
    currency: str | None = None
    priced: bool = True

    @property
    def names(self) -> tuple[Any, Any, Any]:
        return self.row_name, self.outcome_name, self.currency


@dataclass(frozen=True)
class Environment:
    """When the learners were fitted, their parameters, and the versions of the software."""

    date: str
    learners: dict[str, str]
    versions: dict[str, str]

    @classmethod
    def now(cls, learners: Mapping[str, Learner]) -> "Environment":
        versions = {"causaldecide": causaldecide.__version__, "Python": platform.python_version()}
        versions |= {
            name: str(getattr(sys.modules[module], "__version__", "unknown"))
            for module, name in _LIBRARIES.items()
            if module in sys.modules
        }
        if bridge.started():
            found = bridge.about()
            versions |= {"R": found["r_version"], "grf": found["grf_version"]}
        described = {name: " ".join(repr(one).split()) for name, one in learners.items()}
        return cls(datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"), described, versions)
