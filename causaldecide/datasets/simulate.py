"""Draw a study, with its truth, from a simulated world."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.errors import check_choice, check_count
from causaldecide.data.study import Study
from causaldecide.datasets.worlds import WORLDS, World
from causaldecide.decision.costs import CostBenefit


@dataclass(frozen=True)
class Simulation:
    """Simulated rows and what is true of them.

    Attributes
    ----------
    data : DataFrame
        Covariates ``x1, x2, ...``, then ``treated``, ``outcome`` and, if clustered, ``cluster``.
    truth : DataFrame
        ``ite``, ``p11``, ``p10`` and ``propensity``: a valid estimates table.
    costs : CostBenefit
        Costs under which some rows are worth treating and some are not.
    """

    data: pd.DataFrame
    truth: pd.DataFrame
    costs: CostBenefit
    covariates: list[str]

    def study(self, **options: Any) -> Study:
        """Return the rows as a `Study`; ``options`` are its keyword arguments."""
        roles: dict[str, Any] = {
            "outcome": "outcome",
            "treatment": "treated",
            "covariates": self.covariates,
            "cluster": "cluster" if "cluster" in self.data else None,
        }
        return Study(self.data, **(roles | options))


def simulate(
    world: str | World = "smooth",
    n: int = 10_000,
    *,
    n_covariates: int = 12,
    random_state: int | None = 0,
) -> Simulation:
    """Simulate a campaign whose probabilities are known.

    Parameters
    ----------
    world : str or World
        A key of `WORLDS`: ``"smooth"``, ``"step"``, ``"rare"`` (85% treated), ``"confounded"``,
        ``"constant"`` (no heterogeneity), ``"clustered"``, and others.
    n, n_covariates : int
        Rows, and covariates (at least 5; in most worlds the rest are noise).

    Examples
    --------
    >>> simulate("step", 1000).data.shape
    (1000, 14)
    """
    if not isinstance(world, World):
        world = WORLDS[check_choice("world", world, WORLDS)]
    n, n_covariates = check_count("n", n, 1), check_count("n_covariates", n_covariates, 5)
    rng = np.random.default_rng(random_state)
    x = world.covariates(rng.standard_normal((n_covariates, n)))
    p11, p10, propensity = world.surface(x)
    columns = {}
    shock: Any
    if world.cluster_size > 1:
        count = max(n // world.cluster_size, 2)
        columns["cluster"] = cluster = rng.integers(count, size=n)
        draw, shock = rng.random(count)[cluster], np.take(rng.choice([-0.8, 0.8], count), cluster)
    else:
        draw, shock = rng.random(n), np.zeros(n)
    treated = draw < propensity
    p = np.where(treated, p11, p10)
    # The shock has mean zero on the probability scale, so p11 and p10 stay the truth.
    outcome = rng.random(n) < p + shock * p * (1 - p)
    names = [f"x{j + 1}" for j in range(n_covariates)]
    data = pd.DataFrame(x.T, columns=names, copy=False).assign(
        treated=treated.astype(np.int8), outcome=outcome.astype(np.int8), **columns
    )
    truth = pd.DataFrame({"ite": p11 - p10, "p11": p11, "p10": p10, "propensity": propensity})
    return Simulation(data, truth, CostBenefit(**world.costs), names)
