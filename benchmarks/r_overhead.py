"""What calling from R adds to an analysis of Hillstrom's trial.

    make r-library
    R_LIBS=build/r/library python -m benchmarks.r_overhead ../shared/data/hillstrom.csv.gz

Each language builds the study, analyzes it, and fetches the summary and the decisions, in a fresh
process. The first pass includes loading the package and starting the other language.
"""

import subprocess
import sys

import pandas as pd

from benchmarks.tables import markdown

PYTHON = """
import sys, time, warnings, pandas
warnings.simplefilter("ignore")
frame = pandas.read_csv(sys.argv[1])
for _ in range(2):
    cpu, wall = time.process_time(), time.perf_counter()
    import causaldecide as cd
    study = cd.Study(
        frame, outcome="visit", treatment="segment", treated="Womens E-Mail", control="No E-Mail",
        covariates=["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"])
    analysis = cd.analyze(study, cd.CostBenefit(b11=120, b10=100, c11=10, c01=10))
    analysis.summary(), analysis.decide(frame)
    print(time.process_time() - cpu, time.perf_counter() - wall)
"""
R = """
frame <- read.csv(commandArgs(TRUE))
for (pass in 1:2) {
  took <- system.time(gcFirst = FALSE, suppressWarnings({
    library(causaldecide)
    trial <- study(
      frame, "visit", "segment", treated = "Womens E-Mail", control = "No E-Mail",
      covariates = c("recency", "history", "mens", "womens", "zip_code", "newbie", "channel"))
    analysis <- analyze(trial, cost_benefit(b11 = 120, b10 = 100, c11 = 10, c01 = 10))
    list(summary(analysis), decide(analysis, frame))
  }))
  writeLines(paste(sum(took[-3]), took[[3]]))
}
"""
COMMANDS = {"Python": [sys.executable, "-c", PYTHON], "R": ["Rscript", "-e", R]}


def main(path: str, repeats: str = "3") -> None:
    rows = []
    for _ in range(int(repeats)):
        for language, command in COMMANDS.items():
            lines = subprocess.check_output([*command, path], text=True).splitlines()
            for name, line in zip(("first", "later"), lines, strict=True):
                rows.append([name, language, *map(float, line.split())])
    times = pd.DataFrame(rows, columns=["pass", "language", "CPU seconds", "wall seconds"])
    table = times.groupby(["pass", "language"]).median().rename_axis(columns="clock").stack()
    table = table.unstack("language")
    print(markdown(table.assign(**{"R adds, %": 100 * (table["R"] / table["Python"] - 1)})))


if __name__ == "__main__":
    main(*sys.argv[1:])
