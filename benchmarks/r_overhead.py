"""What calling from R adds to analyze, decide, explain and measure.

    make r-library
    R_LIBS=build/r/library python -m benchmarks.r_overhead

Each language runs in a fresh process, on the same simulated rows and with the default learner. The
first pass, ``start``, is a tiny analysis: it shows what loading the package and the other language
costs. Run the command twice after an install, since the first run also compiles.
"""

import subprocess
import sys

import pandas as pd

from benchmarks.tables import markdown

# Rows of the study, and of the file that is decided for, explained and measured.
SIZES = [(2_000, 2_000), (20_000, 100_000)]

PYTHON = """
import statistics, sys, time, warnings
warnings.simplefilter("ignore")

def timed(step, rows, job, repeats=3):
    took = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        took.append(time.perf_counter() - start)
    print(step, rows, statistics.median(took))
    return result

def analysis_of(rows):
    import causaldecide as cd
    sim = cd.datasets.simulate("step", rows)
    analysis = cd.analyze(sim.study(), sim.costs)
    analysis.summary(), analysis.decide(sim.data.head(100))
    return analysis

timed("start", 500, lambda: analysis_of(500), 1)
import causaldecide as cd
for rows, more in zip(*[map(int, sys.argv[1:])] * 2):
    analysis = timed("analyze", rows, lambda: analysis_of(rows), 1)
    new = cd.datasets.simulate("step", more, random_state=1).data
    listed = timed("decide", more, lambda: analysis.decide(new, "target", holdout=0.2))
    timed("explain", more, lambda: analysis.explain(new))
    timed("measure", more, lambda: cd.measure(listed, new, analysis.costs, outcome="outcome"))
"""
R = """
options(warn = -1)
timed <- function(step, rows, job, repeats = 3) {
  took <- numeric(repeats)
  for (i in seq_len(repeats)) took[i] <- system.time(result <- job(), gcFirst = FALSE)[[3]]
  writeLines(paste(step, as.integer(rows), median(took)))
  invisible(result)
}
analysis_of <- function(rows) {
  library(causaldecide)
  sim <- simulate_campaign("step", rows)
  analysis <- analyze(sim$study(), sim$costs)
  list(summary(analysis), decide(analysis, head(sim$data, 100)))
  analysis
}
timed("start", 500, function() analysis_of(500), 1)
for (size in asplit(matrix(as.integer(commandArgs(TRUE)), 2), 2)) {
  analysis <- timed("analyze", size[1], function() analysis_of(size[1]), 1)
  new <- simulate_campaign("step", size[2], random_state = 1)$data
  listed <- timed("decide", size[2], function() decide(analysis, new, "target", holdout = 0.2))
  timed("explain", size[2], function() explain(analysis, new))
  timed("measure", size[2], function() measure(listed, new, analysis$costs, "outcome"))
}
"""
COMMANDS = {"Python": [sys.executable, "-c", PYTHON], "R": ["Rscript", "-e", R]}


def main(*sizes: str) -> None:
    """``sizes``, if given, are pairs of counts in place of `SIZES`."""
    given = sizes or [str(count) for pair in SIZES for count in pair]
    seconds = {}
    for language, command in COMMANDS.items():
        lines = map(str.split, subprocess.check_output([*command, *given], text=True).splitlines())
        seconds[language] = {(step, int(rows)): float(took) for step, rows, took in lines}
    table = pd.DataFrame(seconds).rename_axis(["step", "rows"])
    print("Wall seconds")
    print(markdown(table.assign(**{"R adds": table["R"] - table["Python"]})))


if __name__ == "__main__":
    main(*sys.argv[1:])
