"""`plot`: every plot, by name."""

import inspect
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from causaldecide.core.errors import check_choice, listing
from causaldecide.reporting import checks, curves, people, rows, spending, style
from causaldecide.reporting.subject import Subject

KINDS: dict[str, Callable[..., None]] = {
    draw.__name__: draw
    for draw in (
        curves.profit, curves.qini, curves.positives,
        spending.spend, spending.budget, spending.costs, spending.arms,
        rows.boundary, rows.ecp, rows.ite,
        checks.calibration, checks.balance, checks.overlap, checks.p11,
        people.profile, people.segments, people.effects, people.subgroups,
    )
}  # fmt: skip


def leading_kind(result: Any) -> str:
    """The plot that shows the advice or, without costs, the effects."""
    subject = Subject(result, "profit")
    if not subject.priced:
        return "effects"
    if not subject.is_analysis or len(subject.sample.offers) == 1 or not subject.words.money:
        return "profit"
    spends = subject.sample.payoff.spend(subject.rule.means).any()
    return "spend" if spends and subject.limit_arguments["budget_per_row"] else "profit"


def plot(
    result: Any,
    kind: str | None = None,
    *,
    ax: Axes | None = None,
    learner: str | None = None,
    **options: Any,
) -> Axes:
    """Draw a plot on ``ax``, or on a new pyplot figure, and return the axes.

    Parameters
    ----------
    result : Analysis or Evaluation
        The diagnostic plots also take `Diagnostics`, and ``"boundary"`` a `CostBenefit`.
    kind : str, optional
        By default ``"profit"``; ``"spend"`` for several arms under a budget, and ``"effects"``
        without costs. A plot that does not apply is refused. The options of each kind:

        - ``"profit"``, ``"qini"``: ``compare`` is "rankers", "learners", "all" or None.
        - ``"positives"``: ``ranker``.
        - ``"budget"``: ``budgets``, for a list the size of the study.
        - ``"costs"``: one range, such as ``contact=[5, 10, 15]``.
        - ``"boundary"``: ``estimates``, ``zoom``, ``points``.
        - ``"calibration"``: ``quantity`` is "ite" or "p11".
        - ``"balance"``, ``"profile"``: ``top``.
        - ``"segments"``, ``"subgroups"``: ``by``.
        - ``"spend"``, ``"arms"``, ``"effects"``, ``"ecp"``, ``"ite"``, ``"overlap"``, ``"p11"``.
    learner : str, optional
        By default the first.

    Examples
    --------
    >>> import causaldecide as cd
    >>> from matplotlib.figure import Figure
    >>> costs = cd.CostBenefit(b11=120, b10=100, c11=10, c01=10)
    >>> plot(costs, "boundary", ax=Figure().subplots()).get_ylabel()
    'Effect (ite)'
    """
    kind = leading_kind(result) if kind is None else kind
    draw = KINDS[check_choice("kind", kind, KINDS)]
    subject, signature = Subject(result, kind, learner), inspect.signature(draw)
    try:
        signature.bind(ax, subject, **options)
    except TypeError:
        known = listing(["ax", "learner", *list(signature.parameters)[2:]])
        raise subject.refusal(f"takes {known}; found {listing(options)}") from None
    with style.canvas(ax) as axes:
        draw(axes, subject, **options)
    return axes
