"""The X-, R- and DR-learners against EconML's, on the same base models and one thread.

Usage: ``make peers``, then ``python -m benchmarks.meta_peers [--rows 20000]``.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.tables import OUTPUT, markdown

HERE = Path(__file__).parent
PYTHONS = {"causaldecide": Path(sys.executable), "econml": HERE.parent / ".peers/bin/python"}


def distance(first: Any, second: Any) -> float:
    return float(np.sqrt(np.mean((first - second) ** 2)))


def run(library: str, problem: Path) -> Any:
    result = OUTPUT / f"meta-{library}.npz"
    command = [PYTHONS[library], "-PWignore", HERE / "meta_contenders.py", library, problem, result]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(command, check=True, env=os.environ | threads)
    return dict(np.load(result))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    sim = cd.datasets.simulate("confounded", parser.parse_args().rows, random_state=1)
    new = cd.datasets.simulate("confounded", 2000, random_state=2)
    study, truth = sim.study(), new.truth["ite"].to_numpy()
    OUTPUT.mkdir(exist_ok=True)
    problem = OUTPUT / "meta-problem.npz"
    np.savez(problem, x=study.x, y=study.y, w=study.w, new=new.study().x)
    ours, theirs = (run(library, problem) for library in PYTHONS)
    rows = {
        key: {
            "ours to EconML": distance(ours[key], theirs[key]),
            "EconML to itself": distance(theirs[key], np.roll(theirs[key], 1, axis=0)),
            "our error": distance(ours[key], truth),
            "EconML's error": distance(theirs[key], truth),
            "our seconds": ours[f"{key} seconds"][0],
            "EconML's seconds": theirs[f"{key} seconds"][0],
            "the same without P11": theirs[f"{key} seconds"][1],
        }
        for key in ours
        if not key.endswith("seconds")
    }
    print(markdown(pd.DataFrame(rows).T.rename_axis("learner and base models"), "{:.3f}"))


if __name__ == "__main__":
    main()
