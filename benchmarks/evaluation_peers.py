"""Time EconML's and CausalML's bootstrapped uplift summaries. Runs in the peers' environment."""

import sys
import time

import numpy as np
import pandas as pd
from causalml.metrics import qini_score
from econml.validate.utils import calc_uplift

if __name__ == "__main__":
    d = dict(np.load(sys.argv[1]))
    start = time.perf_counter()
    calc_uplift(d["ite"], d["ite"], d["score"], np.linspace(5, 95, 50), "qini", n_bootstrap=1000)
    print(f"EconML calc_uplift,{time.perf_counter() - start}")
    frame = pd.DataFrame({name: d[name] for name in ("y", "w", "ite")})
    start = time.perf_counter()
    qini_score(frame, return_ci=True, n_bootstrap=1000)
    print(f"CausalML qini_score,{time.perf_counter() - start}")
