"""Several arms for a method that knows two: each treated arm is compared with the control."""

from collections.abc import Callable, Sequence

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError
from causaldecide.data.study import Study
from causaldecide.decision.means import Means


def fit_pairs[T](fit: Callable[[Study], T], study: Study) -> list[T]:
    """Fit on each treated arm, together with the control rows that could have had it."""
    fitted = []
    for arm, label in enumerate(study.labels[1:], 1):
        try:
            fitted.append(fit(study.pair(arm)))
        except InputError as error:
            error.args = (f"Comparing {label!r} with the control: {error}",)
            raise
    return fitted


def join_pairs(pairs: Sequence[Means], control: Floats | None = None) -> Means:
    """Keep each pair's effect, and give all arms one control mean: by default the pairs' average.

    A treated mean moves with its control mean, and so does its interval.
    """

    def stacked(name: str) -> Floats:
        return np.vstack([getattr(pair, name) for pair in pairs])

    apart = Means(stacked("effect"), stacked("treated"))
    treated = (apart.control if control is None else control) + apart.effect
    bounds = {
        name: np.vstack([(pair.bounds or {})[name] for pair in pairs])
        + (treated - apart.treated if name.startswith("treated") else 0)
        for name in pairs[0].bounds or {}
    }
    names = ("effect_se", "treated_se", "covariance")
    errors = {name: stacked(name) for name in names if getattr(pairs[0], name) is not None}
    return Means(apart.effect, treated, **errors, bounds=bounds)
