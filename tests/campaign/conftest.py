import numpy as np
import pandas as pd
import pytest

import causaldecide as cd


def draw_shop(n, seed):
    """Customers with their ``true`` effects, which are best in the north and for big spenders."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "history": rng.lognormal(4, 1, n).round(2),
            "recency": rng.integers(1, 13, n),
            "region": rng.choice(["north", "south", "west"], n, p=[0.5, 0.35, 0.15]),
            "noise": rng.normal(size=n),
            "worth": rng.uniform(60, 140, n).round(1),
            "home": np.arange(n) // 2,
            "mail": rng.integers(2, size=n),
        }
    )
    untreated = 0.3 + 0.01 * frame.recency
    lift = 0.06 * np.log(frame.history / 55).clip(-2, 2) + 0.15 * (frame.region == "north")
    frame["true"] = lift + 0.08 - 0.015 * frame.recency
    frame["buy"] = (rng.random(n) < untreated + frame.mail * frame.true).astype(int)
    return frame


@pytest.fixture(scope="session")
def shop():
    return draw_shop


@pytest.fixture(scope="session")
def analyse_shop():
    def run(frame, costs, **options):
        covariates = ["history", "recency", "region", "noise"]
        study = cd.Study(
            frame, outcome="buy", treatment="mail", covariates=covariates, propensity=0.5
        )
        return cd.analyze(study, costs, **{"learner": cd.TLearner(), "compare": []} | options)

    return run


@pytest.fixture(scope="session")
def shop_analysis(analyse_shop):
    return analyse_shop(draw_shop(12_000, 0), cd.CostBenefit.campaign(value="worth", contact=5))


@pytest.fixture(scope="session")
def model(shop_analysis):
    return shop_analysis.model


@pytest.fixture(scope="session")
def new():
    return draw_shop(3000, 1)


@pytest.fixture(scope="session")
def offers():
    """A simulation with three offers, and a model of it."""
    sim = cd.datasets.simulate("offers", 8000, n_covariates=5)
    return sim, cd.analyze(sim.study(), sim.costs, learner=cd.TLearner(), compare=[]).model
