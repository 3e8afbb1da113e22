import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import causaldecide as cd

COSTS = cd.CostBenefit.campaign(value=100, contact=10)


@pytest.fixture(scope="session")
def shop():
    """Treating earns 30 for the over-40s in the north, and loses 10 elsewhere."""
    rng, n = np.random.default_rng(1), 6000
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 70, n),
            "region": rng.choice(["north", "south", "Ms Rare"], n, p=[0.6, 0.395, 0.005]),
            "income": np.where(rng.random(n) < 0.2, np.nan, rng.lognormal(10, 1, n)),
            "member": rng.integers(2, size=n),
            "home": np.arange(n) // 2,
            "weight": rng.uniform(1, 4, n),
            "w": rng.integers(2, size=n),
        }
    )
    frame["effect"] = 0.4 * ((frame["age"] > 40) & (frame["region"] == "north"))
    frame["y"] = (rng.random(n) < 0.2 + frame["w"] * frame["effect"]).astype(int)
    return frame


@pytest.fixture(scope="session")
def analyse(make_study):
    def build(frame, covariates=("age", "region", "income", "member"), weights=None, **options):
        study = make_study(frame, list(covariates), propensity=0.5, weights=weights)
        return cd.analyze(
            study, **{"costs": COSTS, "learner": cd.TLearner(), "compare": []} | options
        )

    return build


@pytest.fixture(scope="session")
def analysis(shop, analyse):
    return analyse(shop, weights="weight")


@pytest.fixture(scope="session")
def offers():
    """The cheap offer adds 3 for VIPs and the young, and costs 1. The dear one adds 10 for VIPs,
    and costs 4."""
    rng, n = np.random.default_rng(3), 3000
    frame = pd.DataFrame(rng.integers(2, size=(n, 2)), columns=["vip", "young"])
    frame["offer"] = rng.choice(["none", "cheap", "dear"], n)
    cheap = 3 * (frame["offer"] == "cheap") * (frame["vip"] | frame["young"])
    frame["y"] = cheap + 10 * (frame["offer"] == "dear") * frame["vip"] + rng.normal(size=n)
    study = cd.Study(
        frame, outcome="y", treatment="offer", control="none", covariates=["vip", "young"],
        propensity="randomized",
    )  # fmt: skip
    prices = {"cheap": 1, "dear": 4}
    costs = {arm: cd.CostBenefit.campaign(value=1, contact=fee) for arm, fee in prices.items()}
    learner = cd.TLearner(DecisionTreeRegressor())
    return lambda costs=costs, **options: cd.analyze(
        study, costs, learner=learner, compare=[], **options
    )
