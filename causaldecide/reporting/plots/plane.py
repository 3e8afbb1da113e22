"""The (P11, ite) plane, as in the paper's Figures 1 and 2."""

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.spelling import literal
from causaldecide.core.types import Frame
from causaldecide.core.words import capital
from causaldecide.data.family import BINARY
from causaldecide.data.frames import as_frame
from causaldecide.decision import boundary as geometry
from causaldecide.decision.costs import CostBenefit, Costs, compile_payoff
from causaldecide.decision.estimates import is_long, read_means
from causaldecide.decision.means import Means
from causaldecide.decision.payoff import Plane
from causaldecide.reporting.plots.chart import (
    BLUE,
    FAINT,
    INK,
    ORANGE,
    RED,
    Axis,
    Chart,
    Look,
    short,
)
from causaldecide.reporting.plots.subject import Subject

# A cell of fewer rows could point at someone.
FEWEST_IN_CELL = 5
# More dots only darken the same places.
_MOST_DOTS = 5000


def boundary(
    subject: Subject, estimates: Frame | None = None, zoom: bool = True, points: bool = False
) -> Chart:
    by_row, means = _plane_and_estimates(subject, estimates)
    plane = Plane(**{name: float(np.mean(entry)) for name, entry in vars(by_row).items()})
    varying = any(np.size(entry) > 1 for entry in vars(by_row).values())
    if means is not None:
        rows = np.flatnonzero(~np.isnan(means.effect[0]))
        means = means.take(rows) if len(rows) else None
    view = _view(means, plane) if zoom and means is not None else np.array([[0.0, 1], [-1, 1]])
    chart = Chart(
        Axis("Chance of outcome 1 if treated (P11)", True, tuple(view[0])),
        Axis("Effect (ite)", True, tuple(view[1])),
    )
    _add_regions(chart, plane, "Break-even, on average" if varying else "Break-even")
    if means is None:
        return chart
    p11, ite, label = means.treated[0], means.effect[0], capital(short(subject.words.rows, 12))
    if points:
        some = np.random.default_rng(0).permutation(len(ite))[:_MOST_DOTS]
        chart.add("dots", label, Look(BLUE, opacity=0.4), x=p11[some], y=ite[some])
    else:
        counts, *edges = np.histogram2d(p11, ite, int(np.clip(np.sqrt(len(ite) / 8), 8, 80)), view)
        x, y = np.meshgrid(*((ends[1:] + ends[:-1]) / 2 for ends in edges))
        shown = np.where(counts < FEWEST_IN_CELL, np.nan, counts).T.ravel()
        label += " (darker: more)"
        chart.add("cells", label, Look(BLUE), x=x.ravel(), y=y.ravel(), count=shown)
    _add_ellipses(chart, means, np.argsort(plane.ecp(ite, p11)))
    return chart


def _plane_and_estimates(subject: Subject, estimates: Frame | None) -> tuple[Plane, Means | None]:
    costs: Costs
    if isinstance(subject.result, CostBenefit):
        costs, labels = subject.result, None
    else:
        subject.require_costs()
        subject.require_binary("ecp")
        costs, labels = subject.sample.costs, subject.sample.offers
        if len(labels) > 1:
            raise subject.refusal(
                f"is for one treated arm, and there are {len(labels)}. Try {literal('arms')}"
            )
        if estimates is None:
            return subject.sample.payoff.plane, subject.estimates
    table = None if estimates is None else as_frame(estimates, "estimates")
    if table is not None and is_long(table):
        raise subject.refusal("is for one treated arm. Give it the estimates of one")
    means = None if table is None else read_means([table], BINARY)
    return compile_payoff(costs, labels, table).plane, means


def _add_regions(chart: Chart, plane: Plane, label: str) -> None:
    impossible = Look(FAINT, opacity=1)
    chart.add("area", "Impossible", impossible, x=[0, 0, 1], y=[0, 1, 1])
    chart.add("area", None, impossible, x=[0, 1, 1], y=[-1, -1, 0])
    if len(treated := geometry.treatment_set(plane)):
        look = Look(ORANGE, opacity=0.2)
        chart.add("area", "Worth treating", look, x=treated[:, 0], y=treated[:, 1])
    if plane.stake != 0:
        gamma, delta = geometry.line(plane)
        chart.add("line", label, Look(RED), x=[0, 1], y=gamma + delta * np.arange(2))
    elif plane.slope != 0:
        chart.add("mark", label, Look(RED), x=geometry.threshold(plane))


def _view(means: Means, plane: Plane) -> Floats:
    """Round limits that hold nearly all rows, their uncertainty, and the boundary beside them."""
    view = np.quantile([means.treated[0], means.effect[0]], [0.002, 0.998], axis=1).T
    for ends, se in zip(view, (means.treated_se, means.effect_se), strict=True):
        ends += np.array([-2, 2]) * (0 if se is None else np.nan_to_num(np.median(se[0])))
    gamma, delta = geometry.line(plane)
    if np.isfinite(level := gamma + delta * view[0].mean()):
        view[1] = min(view[1, 0], level), max(view[1, 1], level)
    view += np.array([-1, 1]) * np.maximum(0.08 * np.diff(view), 0.01)
    return np.clip(view.round(2), [[0], [-1]], 1)


def _add_ellipses(chart: Chart, means: Means, ranked: Ints) -> None:
    """A typical row's 95% region in the bottom, middle and top fifth by profit."""
    if means.effect_se is None or means.treated_se is None or len(ranked) < 5:
        return
    turn, radius = np.linspace(0, 2 * np.pi, 60), np.sqrt(-2 * np.log(0.05))
    for number, rows in enumerate(np.array_split(ranked, 5)[::2]):
        across, up = (np.median(se[0, rows]) for se in (means.treated_se, means.effect_se))
        covariance = 0 if means.covariance is None else np.median(means.covariance[0, rows])
        lag = np.arccos(np.clip(covariance / max(across * up, 1e-300), -1, 1))
        chart.add(
            "line", None if number else "A typical 95% region", Look(INK, size=0.9),
            x=means.treated[0, rows].mean() + radius * across * np.cos(turn),
            y=means.effect[0, rows].mean() + radius * up * np.cos(turn - lag),
        )  # fmt: skip
