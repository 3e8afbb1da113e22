import os
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from tests.storage.exports import small_learner, with_forests

_EXTRAS = {
    "BART": "stochtree",
    "BayesianCausalForest": "stochtree",
    "DragonNet": "torch",
    "ResidualNet": "torch",
}


@pytest.fixture(scope="session")
def customers():
    """Three arms, an amount, gaps, 150 addresses that occur once, and a few far larger values."""
    rng, n = np.random.default_rng(0), 1200
    income = rng.lognormal(10.5, 0.6, n)
    income[:4] = 1_234_567.89, 2_718_281.83, 3_141_592.65, 912_837.46
    email = rng.choice(["none given", "shared inbox"], n).astype(object)
    email[4:154] = [f"person{k}@example.org" for k in range(150)]
    email[154:158] = "family@example.org"
    age, arm = rng.uniform(18, 90, n), rng.choice(["control", "mail", "call"], n)
    chance = 0.15 + 0.3 * (income > 40_000) + 0.4 * (arm == "mail") * (age > 50)
    spend = (rng.random(n) < chance) * rng.lognormal(4, 0.5, n)
    spend[160:162] = 777.123456, 1_618.033989
    age[rng.random(n) < 0.1] = np.nan
    worth = rng.uniform(0.8, 1.2, n)
    return pd.DataFrame(
        {"income": income, "age": age, "email": email, "arm": arm, "spend": spend, "worth": worth}
    )


@pytest.fixture(scope="session")
def exported(customers, tmp_path_factory):
    """A learner's analysis of the customers, and its export. A test sample spares the folds."""
    folder, costs = (
        tmp_path_factory.mktemp("exports"),
        cd.CostBenefit.campaign(value="worth", contact=5),
    )
    with warnings.catch_warnings(action="ignore"):
        study = cd.Study(
            customers[:900], outcome="spend", treatment="arm", control="control",
            covariates=["income", "age", "email"], propensity="randomized",
        )  # fmt: skip

    @cache
    def export(name):
        if name in _EXTRAS and "CI" not in os.environ:
            pytest.importorskip(_EXTRAS[name])
        if name == "forests":
            analysis = with_forests()
        else:
            options = {"learner": small_learner(name), "compare": [], "test": customers[900:]}
            analysis = cd.analyze(study, costs, budget=200, **options)
        return analysis, analysis.export(folder / f"{name}.cdm")

    return export
