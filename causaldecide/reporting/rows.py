"""Plots of the rows' estimates. Rows are pooled, so none shows and their number costs little."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.patches import Polygon

from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.spelling import literal
from causaldecide.core.words import arm_name, capital
from causaldecide.data.family import BINARY
from causaldecide.data.frames import as_frame
from causaldecide.decision import boundary as geometry
from causaldecide.decision.costs import CostBenefit, Costs, compile_payoff
from causaldecide.decision.estimates import is_long, read_means
from causaldecide.decision.means import Means
from causaldecide.decision.payoff import Plane
from causaldecide.reporting import style, wording
from causaldecide.reporting.subject import Subject
from causaldecide.targeting.bands import FEWEST_ROWS

FEWEST_IN_CELL = 5
_MOST_POINTS = 5000
_MOST_BANDS = 3
_DENSITY = LinearSegmentedColormap.from_list("density", ["#B9DCF2", style.BLUE, "#003452"])


def boundary(
    ax: Axes, subject: Subject, estimates: Any = None, zoom: bool = True, points: bool = False
) -> None:
    """The (P11, ite) plane, as in the paper's Figures 1 and 2."""
    values, found = _plane_and_estimates(subject, estimates)
    rows_name = capital(style.short(subject.words.rows, 12))
    varying = any(np.size(entry) > 1 for entry in vars(values).values())
    values = Plane(**{name: float(np.mean(entry)) for name, entry in vars(values).items()})
    _plane(ax, values, "Break-even, on average" if varying else "Break-even")
    if found is not None and len(rows := np.flatnonzero(~np.isnan(found.effect[0]))):
        view = _view(found, rows, values) if zoom else np.array([[0.0, 1.0], [-1.0, 1.0]])
        if points:
            some = np.random.default_rng(0).permutation(rows)[:_MOST_POINTS]
            look: Any = {"s": 7, "color": style.BLUE, "alpha": 0.4, "linewidths": 0}
            ax.scatter(found.treated[0][some], found.effect[0][some], label=rows_name, **look)
        else:
            _density(ax, found.treated[0][rows], found.effect[0][rows], view)
            ax.fill([], [], color=style.BLUE, label=f"{rows_name} (darker: more)")
        _ellipses(ax, found, rows[np.argsort(values.ecp(found.effect[0], found.treated[0])[rows])])
        ax.set(xlim=view[0], ylim=view[1])
    style.finish(ax, ("Chance of outcome 1 if treated (P11)", "share"), ("Effect (ite)", "share"))
    ax.grid(False)


def _plane_and_estimates(subject: Subject, estimates: Any) -> tuple[Plane, Means | None]:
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
    found = None if table is None else read_means([table], BINARY)
    return compile_payoff(costs, labels, table).plane, found


def _plane(ax: Axes, values: Plane, label: str) -> None:
    outside = np.array([[[0, 0], [0, 1], [1, 1]], [[0, -1], [1, -1], [1, 0]]])
    for corners, name in zip(outside, ("Impossible", None), strict=True):
        ax.add_patch(Polygon(corners, color=style.FAINT, linewidth=0, label=name, zorder=0))
    ax.add_patch(Polygon(geometry.FEASIBLE_SET, fill=False, color=style.GREY, linewidth=0.6))
    if len(treated := geometry.treatment_set(values)):
        look: Any = {"color": style.ORANGE, "alpha": 0.2, "linewidth": 0, "zorder": 0}
        ax.add_patch(Polygon(treated, label="Worth treating", **look))
    line: Any = {"color": style.RED, "linewidth": 1.8, "label": label, "zorder": 4}
    if values.stake != 0:
        gamma, delta = geometry.line(values)
        ax.plot([0, 1], [gamma, gamma + delta], **line)
    elif values.slope != 0:
        ax.axvline(geometry.threshold(values), **line)
    style.zero_line(ax)
    ax.set(xlim=(0, 1), ylim=(-1, 1))


def _view(found: Means, rows: Any, values: Plane) -> Floats:
    """Round limits that hold nearly all rows, their uncertainty, and the boundary beside them."""
    view = np.quantile([found.treated[0][rows], found.effect[0][rows]], [0.002, 0.998], axis=1).T
    for ends, se in zip(view, (found.treated_se, found.effect_se), strict=True):
        ends += np.array([-2, 2]) * (0 if se is None else np.nan_to_num(np.median(se[0, rows])))
    gamma, delta = geometry.line(values)
    if np.isfinite(level := gamma + delta * view[0].mean()):
        view[1] = min(view[1, 0], level), max(view[1, 1], level)
    view += np.array([-1, 1]) * np.maximum(0.08 * np.diff(view), 0.01)
    return np.clip(view.round(2), [[0], [-1]], 1)


def _density(ax: Axes, p11: Floats, ite: Floats, view: Floats) -> None:
    bins = int(np.clip(np.sqrt(len(ite) / 8), 8, 80))
    counts = np.histogram2d(p11, ite, bins, view)[0].T
    (left, right), (bottom, top) = view
    ax.imshow(
        np.ma.masked_less(counts, FEWEST_IN_CELL), _DENSITY, PowerNorm(0.6, 0, counts.max() + 1),
        aspect="auto", interpolation="none", origin="lower", extent=(left, right, bottom, top),
        alpha=0.85, zorder=2,
    )  # fmt: skip


def _ellipses(ax: Axes, found: Means, ranked: Any) -> None:
    """A typical row's 95% region in the bottom, middle and top fifth by profit."""
    if found.effect_se is None or found.treated_se is None or len(ranked) < 5:
        return
    turn, radius = np.linspace(0, 2 * np.pi, 60), np.sqrt(-2 * np.log(0.05))
    for number, rows in enumerate(np.array_split(ranked, 5)[::2]):
        across, up = (np.median(se[0, rows]) for se in (found.treated_se, found.effect_se))
        covariance = 0 if found.covariance is None else np.median(found.covariance[0, rows])
        lag = np.arccos(np.clip(covariance / max(across * up, 1e-300), -1, 1))
        ax.plot(
            found.treated[0][rows].mean() + radius * across * np.cos(turn),
            found.effect[0][rows].mean() + radius * up * np.cos(turn - lag),
            color=style.INK, linewidth=0.9, zorder=3,
            label=None if number else "A typical 95% region",
        )  # fmt: skip


def ecp(ax: Axes, subject: Subject) -> None:
    """Each arm's expected causal profit in order, with the mean interval of each slice of rows."""
    subject.require_costs()
    payoff, found, words = subject.sample.payoff, subject.estimates, subject.words
    _in_order(ax, subject, payoff.ecp(found), payoff.ecp_se(found), words.per)
    heading = wording.with_currency(f"Expected {words.measure} {words.per_rows} treated", words)
    style.finish(ax, (capital(f"{words.rows}, best first"), "share"), (heading, "number"))


def ite(ax: Axes, subject: Subject) -> None:
    """Like `ecp`, for each arm's predicted effect."""
    found, words = subject.estimates, subject.words
    _in_order(ax, subject, found.effect, found.effect_se, wording.effect_scale(words))
    order = capital(f"{words.rows}, highest predicted effect first")
    style.finish(ax, (order, "share"), (wording.effect_heading(words), "number"))


def _in_order(ax: Axes, subject: Subject, values: Floats, errors: Any, times: float) -> None:
    """Each arm is sorted apart. Intervals are drawn only where they would not hide each other."""
    sample = subject.sample
    several, z = len(values) > 1, z_value(sample.sampling.level)
    for arm, own in enumerate(values):
        order = np.argsort(-own)
        order = order if sample.eligible is None else order[sample.eligible[arm, order]]
        weights, look = sample.sampling.weights[order], style.series(arm)
        edges, middle = _slices(times * own[order], weights)
        name = style.short(arm_name(sample.offers[arm]), 27) if several else "Estimate"
        ax.stairs(middle, edges, baseline=None, label=name, zorder=3, **look)
        if errors is not None and len(values) <= _MOST_BANDS:
            reach = _slices(times * z * errors[arm, order], weights)[1]
            ax.stairs(
                middle + reach, edges, baseline=middle - reach, fill=True, color=look["color"],
                alpha=0.16, label=None if arm else f"{subject.interval_name} interval of each",
            )  # fmt: skip
    ax.use_sticky_edges = False
    style.zero_line(ax)


def _slices(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The edges, as shares, and the means of up to 100 runs of neighbouring rows."""
    count = int(np.clip(len(values) // FEWEST_ROWS, 1, 100))
    starts = np.arange(count) * len(values) // count
    sizes = np.add.reduceat(weights, starts)
    return np.r_[0, np.cumsum(sizes)], np.add.reduceat(weights * values, starts) / sizes
