"""Sizing a first trial or a hold-out, by power and by profit (Feit and Berman, 2019)."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.words import Words, percent
from causaldecide.inference.cumulants import Values

# More than there are people.
_LARGEST = 10**10
# Curves change fastest at small sizes.
_STEPS = np.linspace(0, 1, 150) ** 3


@dataclass(frozen=True, repr=False, eq=False)
class Sizing:
    """How large a trial should be.

    Attributes
    ----------
    size : int
        The size that is advised. It is 0 if no trial is worth its cost, or none will do.
    table : DataFrame
        A row for each ``goal`` that can be met.
    curve : DataFrame
        The same columns, over a range of sizes.
    sized : str
        The column of both that ``size`` is about.
    """

    headline: str
    details: list[str]
    size: int
    table: pd.DataFrame
    curve: pd.DataFrame
    sized: str
    words: Words


@dataclass(frozen=True)
class Contrast:
    """A ``difference`` per row between two arms. Pairs are for the treated arm, then the control.

    ``worth`` is that of one unit of outcome. An amount has an ``sd``, and without one the ``means``
    are rates.
    """

    difference: float
    worth: tuple[float, float]
    means: tuple[Values, Values]
    sd: float | None

    def variance(self, *rows: Values) -> Values:
        noise = [mean * (1 - mean) if self.sd is None else self.sd**2 for mean in self.means]
        return sum(w * w * v / n for w, v, n in zip(self.worth, noise, rows, strict=True))

    def power(self, treated: Values, control: Values, level: float) -> Values:
        """Of a two-sided score test, counting only a result on the right side.

        Such a test takes its variance from the nearest means that make the difference 0.
        """
        pulls = self.worth[0] / treated, -self.worth[1] / control
        step = self.difference / (pulls[0] * self.worth[0] - pulls[1] * self.worth[1])
        first, second = (
            np.clip(m - step * p, 0, 1) for m, p in zip(self.means, pulls, strict=True)
        )
        bar = z_value(level) * np.sqrt(
            replace(self, means=(first, second)).variance(treated, control)
        )
        return ndtr((abs(self.difference) - bar) / np.sqrt(self.variance(treated, control)))


@dataclass(frozen=True)
class Design:
    """What is assumed. ``causaldecide.plan`` describes the fields.

    A size ``n`` counts all rows of a trial, or the rows kept back in a hold-out.
    """

    effect: Contrast
    profit: Contrast
    profit_sd: float
    design_effect: float
    treated_share: float
    population: int | None
    later: int | None
    cost_per_row: float
    fixed_cost: float
    level: float

    @property
    def holdout(self) -> bool:
        return self.later is not None

    def arms(self, n: Values) -> tuple[Values, Values]:
        """The treated and the control rows."""
        if self.holdout and self.population is not None:
            return self.population - n, n
        return n * self.treated_share, n * (1 - self.treated_share)

    def _effective(self, n: Values) -> list[Values]:
        return [rows / self.design_effect for rows in self.arms(n)]

    def power(self, n: Values) -> Values:
        """The chance of a significant effect."""
        treated, control = self._effective(n)
        return self.effect.power(treated, control, self.level)

    def chance_settled(self, n: Values) -> Values:
        """The chance that the interval for profit lies wholly on the right side of 0."""
        treated, control = self._effective(n)
        return self.profit.power(treated, control, self.level)

    def gain(self, n: Values) -> Values:
        """Expected profit of testing and then choosing, less that of choosing without a test."""
        mean, prior = self.profit.difference, self.profit_sd**2
        # The standard deviation of what will be believed once the result is in.
        sd = prior / np.sqrt(prior + self.profit.variance(*self._effective(n)))
        gap = abs(mean) / sd
        learnt = sd * (np.exp(-gap * gap / 2) / math.sqrt(2 * math.pi) - gap * ndtr(-gap))
        if self.later is not None:
            earned = self.later * learnt - n * mean
        else:
            rest = (self.population or 0) - n
            earned = rest * learnt + n * (self.treated_share * mean - max(mean, 0))
        return earned - self.cost_per_row * n - self.fixed_cost

    @property
    def most_telling(self) -> int:
        """The size beyond which power cannot rise."""
        if not self.holdout or self.population is None:
            return _LARGEST
        treated, control = (self.effect.variance(*n) ** 0.5 for n in [(1, np.inf), (np.inf, 1)])
        return int(np.clip(self.population * control / (treated + control), 2, self.population - 2))

    def table(self, sizes: ArrayLike, priced: bool) -> pd.DataFrame:
        n = np.asarray(sizes, dtype=np.float64)
        treated, control = self.arms(n)
        rows, control = np.round(treated + control), np.round(control)
        table = pd.DataFrame({"rows": rows, "treated": rows - control, "control": control})
        table = table.astype(np.int64).assign(power=self.power(n))
        if priced:
            table["chance_settled"] = self.chance_settled(n)
        if self.population is not None:
            table["gain"] = np.where(n <= self.population, self.gain(n), np.nan)
        return table


def sizes_up_to(most: float, points: int) -> Floats:
    return np.unique(np.geomspace(2, max(most, 2), points).round())


def _smallest_with(chance: Callable[[int], Values], wanted: float, most: int) -> int | None:
    size = 2 + bisect_left(range(2, most + 1), True, key=lambda n: bool(chance(n) >= wanted))
    return size if size <= most else None


def _most_profitable(design: Design, most: int) -> int | None:
    """The gain may dip before it rises, so the search starts from a grid."""
    sizes = sizes_up_to(most, 400)
    for _ in range(4):
        best = int(np.argmax(design.gain(sizes)))
        size, around = sizes[best], sizes[max(best - 1, 0) : best + 2]
        sizes = np.unique(np.linspace(around[0], around[-1], 400).round())
    return int(size) if design.gain(size) > 0 else None


def size_trial(design: Design, power: float, priced: bool, words: Words) -> Sizing:
    """``priced`` says whether profit is more than the effect itself."""
    most = design.most_telling
    goals = {"power": _smallest_with(design.power, power, most)}
    if priced:
        goals["break_even"] = _smallest_with(design.chance_settled, power, most)
    if design.population is not None:
        goals["profit"] = _most_profitable(design, design.population - 2)
    met = {goal: size for goal, size in goals.items() if size is not None}
    table = design.table(list(met.values()), priced)
    table.insert(0, "goal", list(met))
    leading = "profit" if priced and "profit" in goals else "power"
    texts = {goal: _sentence(design, goal, size, power, words) for goal, size in goals.items()}
    largest = min(2 * max(met.values(), default=most), (design.population or _LARGEST) - 2)
    curve = design.table(np.unique((2 + (largest - 2) * _STEPS).round()), priced)
    sized = "control" if design.holdout else "rows"
    return Sizing(
        texts.pop(leading), [*texts.values()], goals[leading] or 0, table, curve, sized, words
    )


def _sentence(design: Design, goal: str, size: int | None, power: float, words: Words) -> str:
    kind = "hold-out" if design.holdout else "trial"
    aim = {
        "power": f"a chance of {percent(power)} to detect the effect",
        "break_even": f"a chance of {percent(power)} to show on which side of break-even it lies",
        "profit": f"the most {words.profit}",
    }[goal]
    if size is None:
        if goal == "profit":
            return f"No {kind} is expected to be worthwhile."
        return f"No {kind} {'from this campaign' if design.holdout else 'of any size'} has {aim}."
    treated, control = (round(float(rows)) for rows in design.arms(size))
    text = f"For {aim}, test on {words.count(size)}, of whom {size - control:,} are treated."
    if design.holdout:
        text = f"For {aim}, keep back {control:,} of the {words.count(treated + control)}."
    if goal == "profit":
        gain = float(design.gain(size))
        return (
            f"{text} Against having no {kind}, expect to gain {words.worth(gain)}. "
            f"Its chance to detect the effect is {percent(float(design.power(size)))}."
        )
    return text + " That is more than there are." * (size > (design.population or size))
