"""`plot`: every plot, by name."""

import inspect
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from causaldecide.core.errors import InputError, check_choice, listing
from causaldecide.reporting import checks, curves, people, rows, style
from causaldecide.reporting.subject import Subject

KINDS: dict[str, Callable[..., None]] = {
    draw.__name__: draw
    for draw in (
        curves.profit, curves.qini, curves.positives, curves.budget, curves.costs,
        rows.boundary, rows.ecp,
        checks.calibration, checks.balance, checks.overlap, checks.p11,
        people.profile, people.segments,
    )
}  # fmt: skip


def plot(
    result: Any,
    kind: str = "profit",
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
    kind : str
        With each kind's options:

        - ``"profit"``, ``"qini"``: ``compare`` is "rankers", "learners", "all" or None.
        - ``"positives"``: ``ranker``.
        - ``"budget"``: ``budgets``, for a list the size of the study.
        - ``"costs"``: one range, such as ``contact=[5, 10, 15]``.
        - ``"boundary"``: ``estimates``, ``zoom``, ``points``.
        - ``"calibration"``: ``quantity`` is "ite" or "p11".
        - ``"balance"``, ``"profile"``: ``top``.
        - ``"segments"``: ``by``.
        - ``"ecp"``, ``"overlap"``, ``"p11"``.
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
    draw = KINDS[check_choice("kind", kind, KINDS)]
    subject, signature = Subject(result, kind, learner), inspect.signature(draw)
    try:
        signature.bind(ax, subject, **options)
    except TypeError:
        known = listing(["ax", "learner", *list(signature.parameters)[2:]])
        raise InputError(f"The {kind!r} plot takes {known}; found {listing(options)}.") from None
    with style.canvas(ax) as axes:
        draw(axes, subject, **options)
    return axes
