"""`plot`: every plot, by name."""

import inspect
from collections.abc import Callable

from matplotlib.axes import Axes

from causaldecide.core.errors import check_choice, listing
from causaldecide.reporting.plots import checks, curves, people, plane, rows, spending
from causaldecide.reporting.plots.chart import Chart
from causaldecide.reporting.plots.drawing import draw
from causaldecide.reporting.plots.subject import Plottable, Subject

KINDS: dict[str, Callable[..., Chart]] = {
    make.__name__: make
    for make in (
        curves.profit, curves.qini, curves.positives,
        spending.spend, spending.budget, spending.costs, spending.arms,
        plane.boundary, rows.ecp, rows.ite,
        checks.calibration, checks.balance, checks.overlap, checks.p11,
        people.profile, people.segments, people.effects, people.subgroups,
    )
}  # fmt: skip


def _leading_kind(result: Plottable) -> str:
    """The plot that shows the advice or, without costs, the effects."""
    subject = Subject(result, "profit")
    if not subject.priced:
        return "effects"
    several = len(subject.sample.offers) > 1
    budgeted = subject.limit_arguments.get("budget_per_row")
    return "spend" if several and budgeted and subject.spends else "profit"


def chart(
    result: Plottable, kind: str | None = None, learner: str | None = None, **options: object
) -> Chart:
    """What `plot` draws."""
    kind = _leading_kind(result) if kind is None else kind
    make, subject = KINDS[check_choice("kind", kind, KINDS)], Subject(result, kind, learner)
    signature = inspect.signature(make)
    try:
        signature.bind(subject, **options)
    except TypeError:
        known = listing(["learner", *list(signature.parameters)[1:]])
        raise subject.refusal(f"takes {known}; found {listing(options)}") from None
    return make(subject, **options)


def plot(
    result: Plottable,
    kind: str | None = None,
    *,
    ax: Axes | None = None,
    learner: str | None = None,
    **options: object,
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
    return draw(chart(result, kind, learner, **options), ax)
