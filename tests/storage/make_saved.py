"""Write files of the present format, which later versions must still read, and what they gave.

Run ``python tests/storage/make_saved.py`` when the format's number goes up, and keep older files.
"""

import json
from pathlib import Path

import pandas as pd

import causaldecide as cd
from causaldecide.storage.archive import FORMAT
from causaldecide.storage.kinds import KINDS


def large(world):
    """A study in bundles, whose file holds its fold models in place of their tables."""
    data = cd.datasets.simulate(world, 200_000, n_covariates=5).data
    table = (data[["x1", "x2", "treated", "outcome"]] > 0).astype(int).value_counts().reset_index()
    roles = {"outcome": "outcome", "treatment": "treated", "covariates": ["x1", "x2"]}
    return cd.Study(table, counts="count", **roles)


def main():
    folder, lists = Path(__file__).with_name(f"format-{FORMAT}"), {}
    folder.mkdir(exist_ok=True)
    learners = {"step": None, "offers": cd.TLearner(), "counts": cd.DRLearner(), "confounded": None}
    for world, learner in learners.items():
        sim = cd.datasets.simulate(world, 600, n_covariates=5)
        frame = sim.data.round(1)
        frame["x4"] = frame["x4"].mask(frame["x4"] > 1.5)
        frame["x5"] = frame["x5"].round().clip(-1, 1).map({-1: "south", 0: "north", 1: "east"})
        frame.loc[100:105, "x5"] = list("uvwxyz")
        study = cd.Study(frame, **sim.study().settings())
        if world == "confounded":
            study = large(world)
            frame = study.data
        analysis = cd.analyze(study, sim.costs, learner=learner, compare=[], budget=1000)
        analysis.save(folder / f"{world}.cdz")
        analysis.export(folder / f"{world}.cdm")
        decisions = analysis.decide(frame.head(30), "target", budget=40)
        lists[world] = decisions[["ecp", "treat"]].assign(
            forecast=decisions.attrs["profit"]["conf_low"],
            held_out=next(iter(analysis.held_out.values()))["ite"].iloc[:30].to_numpy(),
            score=analysis.evaluation.sample.scores.effect()[:30],
        )
    pd.concat(lists, names=["file", "row"]).to_csv(folder / "decisions.csv")
    fields = {tag: " ".join(kind.attributes) for tag, kind in KINDS.items()}
    (folder / "fields.json").write_text(json.dumps(fields, indent=1) + "\n")


if __name__ == "__main__":
    main()
