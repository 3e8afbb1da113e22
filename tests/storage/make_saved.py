"""Write ``format-N.cdz``, which later versions must still read, and the decisions that it gave.

Run ``python tests/storage/make_saved.py`` when the format's number goes up, and keep older files.
"""

from pathlib import Path

import causaldecide as cd
from causaldecide.storage import FORMAT


def main():
    sim = cd.datasets.simulate("step", 600, n_covariates=5)
    frame = sim.data.round(1)
    frame["x4"] = frame["x4"].mask(frame["x4"] > 1.5)
    frame["x5"] = frame["x5"].round().clip(-1, 1).map({-1: "south", 0: "north", 1: "east"})
    study = cd.Study(frame, **sim.study().settings())
    analysis = cd.analyze(study, sim.costs, learner=cd.CausalForest(num_trees=40), budget=1000)
    path = Path(__file__).with_name(f"format-{FORMAT}.cdz")
    analysis.save(path)
    decisions = analysis.decide(frame.head(30), budget=40)
    decisions[["ecp", "ecp_se", "treat"]].to_csv(path.with_suffix(".csv"), index=False)


if __name__ == "__main__":
    main()
