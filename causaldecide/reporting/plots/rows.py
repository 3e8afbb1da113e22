"""Plots of the rows' estimates in order. Rows are pooled, so that none shows."""

import numpy as np

from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.words import capital
from causaldecide.reporting import wording
from causaldecide.reporting.plots.chart import Axis, Chart, arm_label, corners, series
from causaldecide.reporting.plots.subject import Subject
from causaldecide.targeting.bands import FEWEST_ROWS

# More would hide each other.
_MOST_BANDS = 3


def ecp(subject: Subject) -> Chart:
    """Each arm's expected causal profit in order, with the mean interval of each slice of rows."""
    subject.require_costs()
    payoff, means, words = subject.sample.payoff, subject.estimates, subject.words
    heading = wording.with_currency(f"Expected {words.measure} {words.per_rows} treated", words)
    chart = Chart(Axis(capital(f"{words.rows}, best first"), percent=True), Axis(heading))
    return _in_order(chart, subject, payoff.ecp(means), payoff.ecp_se(means), words.per)


def ite(subject: Subject) -> Chart:
    """Like `ecp`, for each arm's predicted effect."""
    means, words = subject.estimates, subject.words
    order = Axis(capital(f"{words.rows}, highest predicted effect first"), percent=True)
    chart = Chart(order, Axis(wording.effect_heading(words)))
    return _in_order(chart, subject, means.effect, means.effect_se, wording.effect_scale(words))


def _in_order(
    chart: Chart, subject: Subject, values: Floats, errors: Floats | None, times: float
) -> Chart:
    """Each arm is sorted apart."""
    sample, z = subject.sample, z_value(subject.sample.sampling.level)
    for arm, by_row in enumerate(values):
        order = np.argsort(-by_row)
        order = order if sample.eligible is None else order[sample.eligible[arm, order]]
        weights = sample.sampling.weights[order]
        x, middle = _staircase(times * by_row[order], weights)
        label = arm_label(sample.offers[arm]) if len(values) > 1 else "Estimate"
        chart.add("line", label, series(arm), x=x, y=middle)
        if errors is not None and len(values) <= _MOST_BANDS:
            margin = _staircase(times * z * errors[arm, order], weights)[1]
            legend = None if arm else f"{subject.level} interval of each"
            chart.add("band", legend, series(arm), x=x, low=middle - margin, high=middle + margin)
    return chart


def _staircase(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The means of up to 100 runs of neighbouring rows, against the share of rows."""
    count = int(np.clip(len(values) // FEWEST_ROWS, 1, 100))
    starts = np.arange(count) * len(values) // count
    sizes = np.add.reduceat(weights, starts)
    means = np.add.reduceat(weights * values, starts) / sizes
    return corners(np.r_[0, np.cumsum(sizes)]), means.repeat(2)
