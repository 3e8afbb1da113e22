"""The analysis of setup.R in a Python of its own, whose forests run through rpy2."""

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
}
for name, table in tables.items():
    table.to_csv(folder / f"{name}.csv", index=False)
