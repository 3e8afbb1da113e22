"""The worlds of the coverage study, and the true value of every metric in them.

Truth is computed on a quasi-random population, by code that shares nothing with `evaluate`.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit, ndtri
from scipy.stats import qmc

from causaldecide.core.arrays import Floats
from causaldecide.datasets import WORLDS, World

COVARIATES = 5
SHARES = np.linspace(0, 1, 101)


def _flat(x: Floats) -> tuple[Floats, Floats, float]:
    p10 = expit(-0.8 + 0.6 * x[0] - 0.4 * x[1])
    return (p10 + 0.12) / 1.2, p10, 0.5


def _four_kinds(normal: Floats) -> Floats:
    return np.sign(normal) * (np.arange(len(normal)) < 2)[:, None]


COVERAGE_WORLDS: dict[str, World] = {
    "flat": World(_flat),
    "peak": WORLDS["smooth"],
    "loss": replace(WORLDS["constant"], costs={"b11": 100, "b10": 120, "c11": 10, "c01": 10}),
    "rare": replace(WORLDS["rare"], costs={"b11": 100, "b10": 100, "c11": 6, "c01": 1}),
    "confounded": WORLDS["confounded"],
    "clustered": WORLDS["clustered"],
    "tied": replace(WORLDS["smooth"], covariates=_four_kinds),
}


def fixed_estimates(world: World, x: Floats) -> tuple[Floats, Floats]:
    """``ite`` and ``p11`` of an imperfect model that no outcome has shaped."""
    p11, p10, _ = world.surface(x)
    p11, p10 = (expit(np.log(p / (1 - p)) + shift) for p, shift in ((p11, 0.3 * x[4]), (p10, 0)))
    return p11 - p10, p11


def own_rule(x: Floats) -> Any:
    return x[1] > 0


def order_value(x: Floats) -> Floats:
    """Mean revenue of a positive outcome."""
    return 90 * np.exp(0.2 * x[0])


@dataclass(frozen=True)
class Population:
    """Per row: covariates, and the true gains from treating."""

    x: Floats
    costs: dict[str, float]
    effect: Floats
    profit: Floats
    spend: Floats
    money: Floats

    def ecp(self, ite: Floats, p11: Floats) -> Floats:
        return self.costs["b11"] * p11 - self.costs["b10"] * (p11 - ite) - self.cost(p11)

    def cost(self, p11: Floats) -> Floats:
        return self.costs["c11"] * p11 + self.costs["c01"] * (1 - p11)


@cache
def population(name: str, power: int) -> Population:
    world = COVERAGE_WORLDS[name]
    x = world.covariates(ndtri(qmc.Sobol(COVARIATES, seed=0).random_base2(power)).T)
    p11, p10, _ = world.surface(x)
    effect = p11 - p10
    rows = Population(x, dict(world.costs), effect, effect, effect, effect)
    spend = rows.cost(p11)
    money = effect * order_value(x) - spend
    return replace(rows, profit=rows.ecp(effect, p11), spend=spend, money=money)


class TrueCurves:
    """Cumulative means down a ranking, with ties shared out evenly."""

    def __init__(self, score: Floats) -> None:
        self.group = np.unique(-score, return_inverse=True)[1]
        self.shares = self.cumulative(np.ones(len(score)))

    def cumulative(self, values: Floats) -> Floats:
        return np.r_[0, np.cumsum(np.bincount(self.group, values))] / len(values)

    def at(self, shares: Any, values: Floats) -> Any:
        return np.interp(shares, self.shares, self.cumulative(values))

    def area(self, values: Floats) -> float:
        return float(np.trapezoid(self.cumulative(values), self.shares))


def rule_truth(rows: Population, ite: Floats, p11: Floats, ranker: str) -> dict[str, Any]:
    """Everything that averages over folds. ``fine`` is the curve in steps of 0.001."""
    score = rows.ecp(ite, p11) if ranker == "ecp" else ite
    curves, treat = TrueCurves(score), score > 0
    ap = curves.area(rows.profit)
    return {
        "ap": ap,
        "ap_over_random": ap - rows.profit.mean() / 2,
        "qini": curves.area(rows.effect) - rows.effect.mean() / 2,
        "policy_profit": (rows.profit * treat).mean(),
        "fine": curves.at(np.linspace(0, 1, 1001), rows.profit),
        "money_ap": curves.area(rows.money),
        "money_policy": (rows.money * treat).mean(),
    }


def limited_truth(
    rows: Population, ite: Floats, p11: Floats, share: float, budget: float
) -> dict[str, float]:
    ecp, cost = rows.ecp(ite, p11), rows.cost(p11)
    curves = TrueCurves(ecp / cost)
    affordable = np.interp(budget, curves.cumulative(cost), curves.shares)
    reach = min(affordable, (ecp > 0).mean())
    profit, spend = curves.at(reach, rows.profit), curves.at(reach, rows.spend)
    return {
        "capacity": TrueCurves(ecp).at(min(share, (ecp > 0).mean()), rows.profit),
        "budget": profit,
        "over_random": profit - spend / rows.spend.mean() * rows.profit.mean(),
    }
