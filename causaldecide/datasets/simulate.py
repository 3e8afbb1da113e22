"""Draw a study, with its truth, from a simulated world."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import check_choice, check_count
from causaldecide.core.seeds import as_seed
from causaldecide.core.types import Label
from causaldecide.data.family import AMOUNT, BINARY
from causaldecide.data.study import Study
from causaldecide.datasets.arm_worlds import ARM_WORLDS, ArmWorld
from causaldecide.datasets.worlds import WORLDS, World
from causaldecide.decision.costs import CostBenefit, Costs
from causaldecide.decision.estimates import estimate_columns, estimates_table
from causaldecide.decision.means import Means


@dataclass(frozen=True)
class Simulation:
    """Simulated rows and what is true of them.

    Attributes
    ----------
    data : DataFrame
        Covariates ``x1, x2, ...``, then ``treated``, ``outcome`` and, if clustered, ``cluster``.
        With several arms, ``treated`` holds their labels, and ``control`` is the control's.
    truth : DataFrame
        A valid estimates table, with the ``propensity`` too.
    costs : CostBenefit, or a dict of them by arm
        Costs under which some rows are worth treating and some are not.
    """

    data: pd.DataFrame
    truth: pd.DataFrame
    costs: Costs
    covariates: list[str]
    control: Label = None

    def study(self, **options: Any) -> Study:
        """Return the rows as a `Study`; ``options`` are its keyword arguments."""
        roles: dict[str, Any] = {
            "outcome": "outcome",
            "treatment": "treated",
            "covariates": self.covariates,
            "cluster": "cluster" if "cluster" in self.data else None,
        }
        if self.control is not None:
            roles |= {"control": self.control, "treated": list(self.truth["arm"].cat.categories)}
        if AMOUNT.treated in self.truth:
            roles["outcome_type"] = AMOUNT.name
        return Study(self.data, **(roles | options))


def simulate(
    world: str | World | ArmWorld = "smooth",
    n: int = 10_000,
    *,
    n_covariates: int = 12,
    random_state: int | None = 0,
) -> Simulation:
    """Simulate a campaign whose true effects are known.

    Parameters
    ----------
    world : str or World
        A key of `WORLDS`: ``"smooth"``, ``"step"``, ``"rare"`` (85% treated), ``"confounded"``,
        ``"constant"`` (no heterogeneity), ``"clustered"``, and others. Or a key of `ARM_WORLDS`:
        ``"offers"``, ``"equal_offers"`` and ``"chosen_offers"`` (confounded) have three offers;
        ``"spend"`` (1% buy), ``"offers_spend"``, ``"measurement"`` and ``"counts"`` have amounts.
    n, n_covariates : int
        Rows, and covariates (at least 5; in most worlds the rest are noise).

    Examples
    --------
    >>> simulate("step", 1000).data.shape
    (1000, 14)
    """
    if not isinstance(world, World | ArmWorld):
        known: dict[str, World | ArmWorld] = {**WORLDS, **ARM_WORLDS}
        world = known[check_choice("world", world, known)]
    n, n_covariates = check_count("n", n, 1), check_count("n_covariates", n_covariates, 5)
    rng = np.random.default_rng(as_seed(random_state))
    normal = rng.standard_normal((n_covariates, n))
    names = [f"x{j + 1}" for j in range(n_covariates)]
    if isinstance(world, ArmWorld):
        return _with_arms(world, normal, names, rng)
    return _two_arms(world, world.covariates(normal), names, rng)


def _with_arms(
    world: ArmWorld, x: Floats, names: list[str], rng: np.random.Generator
) -> Simulation:
    means, chances, n = np.array(world.surface(x)), world.propensities(x), x.shape[1]
    arm = (np.cumsum(chances, axis=0)[:-1] < rng.random(n)).sum(axis=0)
    labels, several = ["none", *world.contacts], len(world.contacts) > 1
    data = pd.DataFrame(x.T, columns=names, copy=False).assign(
        treated=pd.Categorical.from_codes(arm, labels) if several else arm.astype(np.int8),
        outcome=world.draw(means[arm, np.arange(n)], rng),
    )
    columns = estimate_columns(Means.of_arms(means), BINARY if world.binary else AMOUNT, 0.95)
    columns.pop("clipped", None)
    truth = estimates_table(columns | {"propensity": chances[1:]}, data.index, labels)
    costs = {
        k: CostBenefit.campaign(value=world.value, contact=c) for k, c in world.contacts.items()
    }
    if several:
        return Simulation(data, truth, costs, names, labels[0])
    return Simulation(data, truth, costs[labels[1]], names)


def _two_arms(world: World, x: Floats, names: list[str], rng: np.random.Generator) -> Simulation:
    n = x.shape[1]
    p11, p10, propensity = world.surface(x)
    columns = {}
    if world.cluster_size > 1:
        count = max(n // world.cluster_size, 2)
        columns["cluster"] = cluster = rng.integers(count, size=n)
        draw, shock = rng.random(count)[cluster], rng.choice([-0.8, 0.8], count)[cluster]
    else:
        draw, shock = rng.random(n), np.zeros(n)
    treated = draw < propensity
    p = np.where(treated, p11, p10)
    # The shock has mean zero on the probability scale, so p11 and p10 stay the truth.
    outcome = rng.random(n) < p + shock * p * (1 - p)
    data = pd.DataFrame(x.T, columns=names, copy=False).assign(
        treated=treated.astype(np.int8), outcome=outcome.astype(np.int8), **columns
    )
    truth = pd.DataFrame({"ite": p11 - p10, "p11": p11, "p10": p10, "propensity": propensity})
    costs: dict[str, Any] = dict(world.costs)
    return Simulation(data, truth, CostBenefit(**costs), names)
