"""The estimates table: how learners write it and how decisions and evaluations read it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.errors import InputError, listing, warn
from causaldecide.data.columns import read_numbers
from causaldecide.data.frames import as_frame, column

_R_OBJECTS = ("rpy2", "causaldecide.bridge")


@dataclass(frozen=True)
class Estimates:
    """Per-row estimates, with their uncertainty if known.

    ``bounds`` holds any of ``ite_low, ite_high, p11_low, p11_high`` that are not normal intervals.
    """

    ite: Floats
    p11: Floats
    ite_se: Floats | None = None
    p11_se: Floats | None = None
    ite_p11_cov: Floats | None = None
    bounds: dict[str, Floats] | None = None

    def columns(self, level: float) -> dict[str, Any]:
        """The table's columns. ``ite`` is kept, and ``p11`` clipped to make ``p10`` valid."""
        ite = np.clip(self.ite, -1, 1)
        p11 = _feasible_p11(ite, self.p11)
        found = {"ite": ite, "p11": p11, "p10": np.clip(p11 - ite, 0, 1)}
        if self.ite_se is not None and self.p11_se is not None:
            bounds, z = self.bounds or {}, z_value(level)
            for name, se, floor in (("ite", self.ite_se, -1), ("p11", self.p11_se, 0)):
                low = bounds.get(f"{name}_low", found[name] - z * se)
                high = bounds.get(f"{name}_high", found[name] + z * se)
                found[f"{name}_se"] = se
                found[f"{name}_low"] = np.clip(low, floor, found[name])
                found[f"{name}_high"] = np.clip(high, found[name], 1)
            if self.ite_p11_cov is not None:
                found["ite_p11_cov"] = self.ite_p11_cov
        return found | {"clipped": np.abs(p11 - self.p11) > 1e-12}

    @classmethod
    def read(cls, table: pd.DataFrame, name: str = "estimates") -> "Estimates":
        """Check any table with ``ite`` and ``p11``. A row that lacks either is NaN in both."""
        if absent := [c for c in ("ite", "p11") if c not in table.columns]:
            raise InputError(
                f"{name} needs the columns 'ite' and 'p11'; it lacks {listing(absent)} "
                f"and has {listing(table.columns)}."
            )
        ite, p11, ite_se, p11_se, covariance = (
            read_numbers(column(table, c, name)) if c in table.columns else None
            for c in ("ite", "p11", "ite_se", "p11_se", "ite_p11_cov")
        )
        assert ite is not None and p11 is not None
        # A forest's raw output strays a little outside [0, 1]; percentages or log odds go far.
        for label, values, low, high in (("ite", ite, -1, 1), ("p11", p11, -0.25, 1.25)):
            if (wild := (values < low) | (values > high)).any():
                raise InputError(
                    f"Column {label!r} of {name} must be on the probability scale; {wild.sum():,} "
                    f"rows are not (found {listing(values[wild], 3)}). Convert percentages or "
                    "log odds to probabilities."
                )
        feasible = _feasible_p11(ite, p11)
        if clipped := np.count_nonzero(np.abs(feasible - p11) > 1e-6):
            warn(
                f"In {clipped:,} of {len(ite):,} rows of {name}, p11 or p11 - ite lies outside "
                "[0, 1]. There ite is kept and p11 clipped to fit. If they are many, recalibrate."
            )
        if (unknown := np.isnan(feasible)).any():
            ite = np.where(unknown, np.nan, ite)
        return cls(
            ite, p11 if np.array_equal(p11, feasible) else feasible, ite_se, p11_se, covariance
        )


def as_estimates(estimates: Any, name: str, **context: Any) -> pd.DataFrame:
    """A frame as it is, or the estimates of a ``causal_forest`` that the user fitted with grf."""
    if any(kind.__module__.startswith(_R_OBJECTS) for kind in type(estimates).__mro__):
        # Whoever holds an R object has started R already.
        from causaldecide.learners.forest.user_forest import forest_estimates

        return forest_estimates(estimates, **context)
    return as_frame(estimates, name)


def _feasible_p11(ite: Floats, p11: Floats) -> Floats:
    return np.clip(p11, np.maximum(ite, 0), np.minimum(1 + ite, 1))
