"""Random edits of exported models: `load` must refuse each, or give a model that works.

    python -m benchmarks.exports [edits per file] [seed]

Each edit comes with a new digest, since the digest alone would refuse them all.
"""

import faulthandler
import resource
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.tables import markdown
from tests.storage.exports import (
    NAMES,
    edited,
    outcome,
    small_learner,
    unzipped,
    with_forests,
    zipped,
)


def analyses() -> Iterator[tuple[str, cd.Analysis, pd.DataFrame]]:
    sim = cd.datasets.simulate("offers", 1200, n_covariates=5)
    frame = sim.data.assign(
        outcome=sim.data["outcome"] * (50 + sim.data["x1"].abs()),
        x4=sim.data["x4"].mask(sim.data["x4"] > 1),
        x5=sim.data["x5"].round().clip(-1, 1).map({-1: "south", 0: "north", 1: "east"}),
    )
    settings = sim.study(propensity="randomized").settings() | {"outcome_type": None}
    study, test = cd.Study(frame[:900], **settings), frame[900:]
    costs = cd.CostBenefit.campaign(value=1, contact=2)
    chosen = {name: small_learner(name) for name in NAMES}
    for name, learner in (chosen | {"grf": cd.CausalForest(preset="grf", num_trees=30)}).items():
        yield name, cd.analyze(study, costs, learner=learner, compare=[], test=test), test
    analysis = with_forests()
    yield "with forests", analysis, analysis.test.data


def main(count: int = 300, seed: int = 0) -> None:
    warnings.simplefilter("ignore")
    rng, lines = np.random.default_rng(seed), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edited.cdm"
        for name, analysis, rows in analyses():
            members = unzipped(analysis.export(path, allow_study_values=name == "grf"))
            for _ in range(count):
                changed, edit = edited(members, rng)
                # A hang ends the run, as a crash does.
                faulthandler.dump_traceback_later(120, exit=True)
                try:
                    lines.append((name, outcome(zipped(changed, path), rows.head(60))))
                except Exception:
                    lines.append((name, "raw error"))
                    print(name, edit, traceback.format_exc(-1), sep="\n")
    faulthandler.cancel_dump_traceback_later()
    table = pd.DataFrame(lines, columns=["learner", "outcome"])
    print(markdown(pd.crosstab(table["learner"], table["outcome"], margins=True)))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
