"""Peak memory and time of `causaldecide decide` on a long file, under one budget.

python -m benchmarks.command_line --rows 20000000
python -m benchmarks.command_line --rows 200000 --out xlsx
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PART = 250_000


def prepare(folder: Path, rows: int, world: str, learner: str) -> None:
    """A model, and a CSV file of an id and five covariates with four decimals."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    import causaldecide as cd

    sim = cd.datasets.simulate(world, 10_000, n_covariates=5)
    study = sim.study()
    cd.analyze(study, sim.costs, learner=getattr(cd, learner)(), compare=[]).export(
        folder / "m.cdm"
    )
    rng = np.random.default_rng(0)
    with (folder / "in.csv").open("wb") as stream:
        for start in range(0, rows, PART):
            count = min(PART, rows - start)
            columns = {"id": start + np.arange(count)} | {
                name: rng.choice(sim.data[name].round(4), count) for name in study.covariates
            }
            csv.write_csv(pa.table(columns), stream, csv.WriteOptions(include_header=start == 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--out", default="csv", choices=["csv", "parquet", "xlsx"])
    parser.add_argument("--world", default="smooth", help="'offers' has several arms.")
    parser.add_argument("--learner", default="Anchor")
    given, more = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak counts its parent's size at the fork, so this process stays small.
        making = multiprocessing.Process(
            target=prepare, args=(folder, given.rows, given.world, given.learner)
        )
        making.start()
        making.join()
        began = time.perf_counter()
        child = subprocess.Popen([
            sys.executable, "-m", "causaldecide", "decide", folder / "m.cdm", folder / "in.csv",
            "--action", "target", "--budget", str(given.rows), "--keep", "id",
            "--out", folder / f"out.{given.out}", *more,
        ])  # fmt: skip
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("The command failed.")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{given.rows:,} rows to {given.out}: peak {peak / 1e9:.2f} GB, "
        f"{used.ru_utime + used.ru_stime:.0f} s of CPU, {time.perf_counter() - began:.0f} s in all"
    )


if __name__ == "__main__":
    main()
