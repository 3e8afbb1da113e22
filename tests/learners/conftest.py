import importlib.util
import os

import pytest

from causaldecide import learners

EXPORTED = {
    name: kind
    for name in learners.__all__
    if isinstance(kind := getattr(learners, name), type)
    and issubclass(kind, learners.Learner)
    and kind is not learners.Learner
}
VARIANTS = {
    "CausalTree-transformed": {"criterion": "transformed"},
    "DragonNet-plain": {"propensity_head": False},
}
LIBRARIES = {
    "BART": "stochtree",
    "BayesianCausalForest": "stochtree",
    "DragonNet": "torch",
    "ResidualNet": "torch",
}
CHAINS = {"num_trees": 12, "num_draws": 60, "num_burnin": 15, "thin": 1, "num_chains": 2}
QUICK = {
    "BART": CHAINS | {"num_trees": 20, "num_burnin": 30},
    "BayesianCausalForest": CHAINS | {"num_effect_trees": 8},
    "Anchor": {"effort": "light"},
    "CausalBoosting": {"learning_rate": 0.3, "num_trees": 15},
    "CausalMARS": {"num_bags": 8, "max_terms": 6},
    "DragonNet": {"max_epochs": 4, "learning_rate": 0.03, "hidden": (16,)},
    "ResidualNet": {"max_epochs": 4, "learning_rate": 0.03, "hidden": (16,)},
}


@pytest.fixture(scope="session")
def build():
    """A seeded learner by name, at small settings unless ``quick`` is false."""

    def make(name, quick=True, **options):
        kind = name.partition("-")[0]
        library = LIBRARIES.get(kind)
        if library and not importlib.util.find_spec(library):
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"{library} is not installed; run make extras.")
        small = QUICK.get(kind, {}) if quick else {}
        return EXPORTED[kind](**{"random_state": 1} | small | VARIANTS.get(name, {}) | options)

    return make


@pytest.fixture(scope="module", params=[*EXPORTED, *VARIANTS])
def name(request):
    """Every exported learner, and the variants that are methods of their own."""
    return request.param
