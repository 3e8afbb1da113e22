"""The paper's Figures 1 to 5, as panels of the package's own plots."""

from matplotlib.figure import Figure

from causaldecide.api.evaluation import Evaluation
from causaldecide.decision.costs import CostBenefit
from causaldecide.paper.design import BANK, SCENARIOS
from causaldecide.reporting import plot

type Evaluations = dict[tuple[str, str, str], Evaluation]
# A title, what is drawn, the kind of plot, and the learner.
type Panel = tuple[str, Evaluation | CostBenefit, str, str | None]

_TITLES = {
    1: "The cost-insensitive boundary",
    2: "The cost-sensitive boundary",
    3: f"Cumulative positives by arm: {BANK}",
    4: f"P11 by arm: {BANK}",
    5: "Cumulative positives by arm: Synthetic",
}


def draw(evaluations: Evaluations, number: int) -> Figure:
    rows = _panels(evaluations, number)
    figure = Figure((5.2 * len(rows[0]), 3.9 * len(rows)), layout="constrained")
    figure.suptitle(f"Figure {number}. {_TITLES[number]}", fontweight="bold")
    for axes, panels in zip(
        figure.subplots(len(rows), len(rows[0]), squeeze=False), rows, strict=True
    ):
        for ax, (title, result, kind, learner) in zip(axes, panels, strict=True):
            plot(result, kind, ax=ax, learner=learner).set_title(title, pad=38, fontsize=11)
    return figure


def _panels(evaluations: Evaluations, number: int) -> list[list[Panel]]:
    if number == 1:
        return [[("b11 = b10, no costs", CostBenefit(b11=1, b10=1), "boundary", None)]]
    if number == 2:
        return [[(name, costs, "boundary", None) for name, costs in reversed(SCENARIOS.items())]]
    data = "Synthetic" if number == 5 else BANK
    results = {name: evaluations[data, name, "paper"] for name in SCENARIOS}
    first = next(iter(results.values()))
    fitted = list(dict.fromkeys(rule.learner for rule in first.rules))
    learners = [name for name in fitted if name.startswith("T-")] or fitted[:2]
    if number == 4:
        return [[(learner, first, "p11", learner) for learner in learners]]
    return [
        [(f"{learner}, {name}", result, "positives", learner) for learner in learners]
        for name, result in results.items()
    ]
