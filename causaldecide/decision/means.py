"""`Means`: each row's mean outcome under each arm, with its uncertainty."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, take_rows
from causaldecide.data.family import Family


@dataclass(frozen=True)
class Means:
    """Arrays with axes (treated arm, row). With one treated arm, plain vectors may be given.

    The means are held as each arm's own and its ``effect`` against the control, so that equal
    effects stay exactly equal. `matrix` has them by arm. ``covariance`` is between ``effect`` and
    ``treated``. ``bounds`` holds any of ``effect_low``, ``effect_high``, ``treated_low`` and
    ``treated_high`` that are not those of a normal interval.
    """

    effect: Floats
    treated: Floats
    effect_se: Floats | None = None
    treated_se: Floats | None = None
    covariance: Floats | None = None
    bounds: dict[str, Floats] | None = None

    def __post_init__(self) -> None:
        for name, values in self._arrays().items():
            object.__setattr__(self, name, np.atleast_2d(values))

    def _arrays(self) -> dict[str, Floats]:
        named = {field.name: getattr(self, field.name) for field in fields(self)}
        return {k: v for k, v in named.items() if v is not None and k != "bounds"}

    def __len__(self) -> int:
        return self.effect.shape[1]

    @classmethod
    def of_arms(cls, matrix: Floats) -> Means:
        """From means with axes (arm, row), the control first."""
        return cls(matrix[1:] - matrix[0], matrix[1:])

    @property
    def control(self) -> Floats:
        """The mean without treatment. Where arms were estimated apart, their average opinion."""
        return (self.treated - self.effect).mean(axis=0)

    @property
    def matrix(self) -> Floats:
        """With axes (arm, row), the control first."""
        return np.vstack([self.control, self.treated])

    def take(self, rows: Ints | Bools | slice) -> Means:
        """Some rows, without their bounds."""
        changes: dict[str, Any] = {k: take_rows(v, rows) for k, v in self._arrays().items()}
        return Means(**changes)

    def within(self, family: Family) -> Means:
        """With one control mean for all arms, and every mean within the family's bounds.

        The effects decide, so they are kept wherever a control mean can be found to fit them.
        """
        effect = np.clip(self.effect, -family.width, family.width)
        if len(effect) == 1:
            return replace(self, effect=effect, treated=fit_to_bounds(effect, self.treated, family))
        lowest = family.low - np.minimum(effect.min(axis=0), 0)
        control = np.clip(self.control, lowest, family.high - np.maximum(effect.max(axis=0), 0))
        effect = np.clip(effect, family.low - control, family.high - control)
        return replace(self, effect=effect, treated=control + effect)


def fit_to_bounds(effect: Floats, treated: Floats, family: Family) -> Floats:
    """The nearest treated mean at which it and its control mean both lie within bounds."""
    return np.clip(treated, family.low + np.maximum(effect, 0), family.high + np.minimum(effect, 0))
