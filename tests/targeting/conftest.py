import numpy as np
import pandas as pd
import pytest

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
