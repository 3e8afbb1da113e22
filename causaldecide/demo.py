"""Analyse a simulated campaign and write its report: ``python -m causaldecide.demo``."""

import causaldecide as cd


def main() -> None:
    simulation = cd.datasets.simulate("smooth", 10_000)
    print("These data are simulated: a campaign whose true effects are known.\n")
    study = simulation.study(propensity="randomized")
    print(study, simulation.costs, sep="\n\n", end="\n\n", flush=True)
    analysis = cd.analyze(study, simulation.costs)
    print(analysis, end="\n\n", flush=True)
    print("The report is in", analysis.report("demo.html", title="A simulated campaign"))


if __name__ == "__main__":
    main()
