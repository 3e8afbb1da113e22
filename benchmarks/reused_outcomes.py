"""Whether intervals hold for a user's own grf forest, and for the paper's widened folds.

    python -m benchmarks.reused_outcomes [RUNS]

In the "constant" world no ranking beats a random one, so every true Qini is zero.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.tables import markdown
from causaldecide.bridge import Forest
from causaldecide.paper.design import WIDENED_LEVEL

ROWS, TREES = 1000, 100


def one_run(seed: int) -> dict[str, bool]:
    sim = cd.datasets.simulate("constant", ROWS, n_covariates=5, random_state=seed)
    study, counting = sim.study(propensity="randomized"), cd.CostBenefit(b11=1, b10=1)
    forest = Forest.fit(
        "causal_forest", sim.covariates, X=study.x, Y=study.y, W=study.w, W_hat=0.5,
        num_trees=TREES, seed=1000 * seed, num_threads=1,
    )  # fmt: skip
    in_sample, out_of_bag = (
        pd.DataFrame({"ite": forest.predict(x, 1, False)[0][0] / 2, "p11": 0.5})
        for x in (study.x, None)
    )
    pooled = cd.cross_predict(cd.TLearner(), study, scheme="kfold")
    cases = {
        "Forest, in-sample predictions": (in_sample, "dr", 0.95),
        "Forest, out-of-bag predictions": (out_of_bag, "dr", 0.95),
        "Forest, as `evaluate` takes it": (forest, "dr", 0.95),
        "The paper's folds, nominal": (pooled, "paper", 0.95),
        "The paper's folds, widened": (pooled, "paper", WIDENED_LEVEL),
    }
    covered = {}
    for name, (estimates, method, level) in cases.items():
        result = cd.evaluate(study, estimates, counting, rankers="ite", method=method, level=level)
        interval = result.sample.sampling.interval(result.rule().statistic("qini"))
        covered[name] = interval["conf_low"] <= 0 <= interval["conf_high"]
    return covered


def main(runs: int = 400) -> None:
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    share = pd.DataFrame(map(one_run, range(runs))).mean().rename_axis("estimates")
    error = np.sqrt(share * (1 - share) / runs)
    print(markdown(pd.DataFrame({"coverage": share, "Monte Carlo error": error}), "{:.3f}"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
