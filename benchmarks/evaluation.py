"""`evaluate` beside the peers' bootstraps: 100,000 rows, 1,000 draws, scores given.

The peers give one metric for one ranking. We give six for each of two, with their curves.
"""

import subprocess
import time

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.estimators import HERE
from benchmarks.tables import OUTPUT, markdown

RATE = """function(scores, priority) {
  system.time(grf::rank_average_treatment_effect.fit(scores, priority, "QINI", R = 1000))[[3]]
}"""


def main() -> None:
    sim = cd.datasets.simulate("pocket", 100_000)
    study = sim.study()
    scores, times = cd.outcome_scores(study), []
    for _ in range(7):
        start = time.perf_counter()
        cd.evaluate(study, sim.truth, sim.costs, scores=scores).summary()
        times.append(time.perf_counter() - start)
    seconds = {"evaluate and summary": float(np.median(times))}

    effect, ite = (scores["s11"] - scores["s10"]).to_numpy(), sim.truth["ite"].to_numpy()
    OUTPUT.mkdir(exist_ok=True)
    np.savez(path := OUTPUT / "evaluation.npz", score=effect, ite=ite, y=study.y, w=study.w)
    python = HERE.parent / ".peers" / "bin" / "python"
    command = [python, "-P", "-W", "ignore", HERE / "evaluation_peers.py", path]
    for line in subprocess.check_output(command, text=True).splitlines():
        seconds[line.split(",")[0]] = float(line.split(",")[1])
    cd.bridge.backend()
    from rpy2 import robjects

    seconds["grf RATE"] = robjects.r(RATE)(*map(robjects.FloatVector, (effect, ite)))[0]
    table = pd.DataFrame({"seconds": seconds}).rename_axis("100,000 rows")
    print(markdown(table.assign(**{"times ours": table["seconds"] / table["seconds"].iloc[0]})))


if __name__ == "__main__":
    main()
