"""Draw the README's picture from simulated data: ``python docs/images/overview.py``."""

from pathlib import Path

from matplotlib.figure import Figure

import causaldecide as cd


def main() -> None:
    sim = cd.datasets.simulate("smooth", 10_000)
    analysis = cd.analyze(sim.study(propensity="randomized"), sim.costs, compare=[])
    figure = Figure((10.5, 4.3), layout="constrained")
    for ax, kind in zip(figure.subplots(1, 2), ("boundary", "profit"), strict=True):
        analysis.plot(kind, ax=ax)
    figure.suptitle(analysis.verdict.headline, fontweight="bold", wrap=True)
    figure.supxlabel("Simulated data, judged on held-out rows", fontsize=9, color="#707070")
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=140)


if __name__ == "__main__":
    main()
