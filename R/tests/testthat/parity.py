"""The analyses of setup.R in a Python of its own, whose forests run through rpy2."""

import sys
import warnings
from pathlib import Path

import pandas as pd

import causaldecide as cd

warnings.simplefilter("ignore", cd.StatisticalWarning)
folder = Path(sys.argv[1])
frame = pd.read_csv(folder / "frame.csv", float_precision="round_trip")
covariates = list(frame.columns.drop(["outcome", "treated"]))
study = cd.Study(frame, outcome="outcome", treatment="treated", covariates=covariates)
costs = cd.datasets.simulate("smooth", 10).costs
learner = cd.CausalForest(num_trees=50)
analysis = cd.analyze(study, costs, learner=learner, compare=cd.TLearner(), folds=3)
analysis.save(folder / "from_python")
tables = {
    "estimates": analysis.learner.predict(frame),
    "held_out": analysis.held_out["CausalForest"],
    "summary": analysis.summary(),
    "curve": analysis.evaluation.curve(),
    "decisions": analysis.decide(frame, budget=3000),
    "decisions_from_r": cd.load(folder / "from_r").decide(frame, budget=3000),
    "held_back": analysis.decide(frame, "treat_all", holdout=0.3),
    "plan": cd.plan(
        0.1, 0.02, cd.CostBenefit.campaign(value=100, contact=1.5), population=200_000
    ).summary(),
}

shop = pd.read_csv(folder / "shop.csv", float_precision="round_trip")
contacts = {"text": 2, "letter": 4, "call": 9}
shop["treated"] = pd.Categorical(shop["treated"], ["none", *contacts])
study = cd.Study(
    shop, outcome="spend", treatment="treated", covariates=["x1", "x2", "x3", "x4", "x5"],
    control="none", treated=list(contacts), propensity=dict.fromkeys(contacts, 0.25),
)  # fmt: skip
costs = {arm: cd.CostBenefit.campaign(value=0.5, contact=cost) for arm, cost in contacts.items()}
analysis = cd.analyze(
    study, costs, learner=cd.Anchor(effort="light"), compare=[], folds=3, budget=2000,
    eligible={"call": "has_phone"},
)  # fmt: skip
analysis.export(folder / "from_python.cdm")
options = {"action": "target", "capacity": {"call": 50}, "holdout": 0.3}
listed = analysis.decide(shop, **options)
tables |= {
    "shop_summary": analysis.summary(),
    "shop_estimates": analysis.predict(shop),
    "shop_curve": analysis.evaluation.spend_curve(),
    "shop_list": listed,
    "shop_list_from_r": cd.load(folder / "from_r.cdm").decide(shop, **options),
    "shop_explained": analysis.explain(shop),
    "shop_measured": cd.measure(listed, shop, costs, outcome="spend").summary(),
}
for name, table in tables.items():
    table = table.astype(dict.fromkeys(table.select_dtypes("float32"), float))
    table.to_csv(folder / f"{name}.csv", index=False)
