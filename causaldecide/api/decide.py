"""`decide`: from an estimates table, or a user's own grf forest, to a treatment list."""

import pandas as pd

from causaldecide.api.adoption import Estimated, as_estimates
from causaldecide.core.types import ColumnName, Frame, Label, RandomState
from causaldecide.decision.costs import Costs, check_costs
from causaldecide.decision.decide import decide_table
from causaldecide.decision.limits import Capacity
from causaldecide.decision.lists import Eligible
from causaldecide.decision.stages import Options


def decide(
    estimates: Estimated,
    costs: Costs,
    *,
    ranker: str = "ecp",
    capacity: Capacity = None,
    budget: float | None = None,
    allocation: str = "optimal",
    cautious: bool = False,
    unit: ColumnName = None,
    eligible: Eligible = None,
    data: Frame | None = None,
    action: str = "target",
    arm: Label = None,
    control: Label = None,
    level: float = 0.95,
    holdout: float = 0.0,
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """Decide whom to treat, and with which arm.

    Parameters
    ----------
    estimates : DataFrame
        Any frame with ``ite``, and ``p11`` or ``mean_treated``. With several arms it has a row per
        input row and treated arm, the input's index repeated, and an ``arm`` column.
    costs : CostBenefit, or a dict of them by arm
    ranker : "ecp" or "ite"
        Treat where expected causal profit is positive, or where the effect is favourable.
    capacity : int or dict
        The most rows (or units) to treat. A dict gives it by arm, and overall under ``"total"``.
    budget : number
        The most expected spend, over all arms.
    allocation : "optimal" or "paper"
        Under a budget, solve the knapsack, or walk down the ranking. The ITE ranker always walks.
    cautious : bool
        Treat only where the interval for ``ecp`` lies above zero.
    unit : column name
        Rows that share it get the same arm. Their contact is paid once and split among them.
    eligible : column name, or a dict of them by arm
        True where a row may be treated, or may have that arm.
    data : DataFrame
        Holds ``unit``, ``eligible`` and any per-row costs, if ``estimates`` does not.
    action : "target", "treat_all" or "treat_none"
        ``"treat_all"`` gives everyone ``arm``; under a limit, as many as fit, best first.
    control : label
        What the ``arm`` column calls no treatment. Our learners' tables carry it.
    holdout : float
        The chance that a chosen row (or unit) is kept back at random, so that the campaign can be
        measured afterwards. The draws depend on ``random_state`` and on the rows given.

    Returns
    -------
    DataFrame
        A row per input row: ``ecp``, ``expected_cost``, ``rank`` and ``treat``; with uncertainty,
        ``ecp_se``, ``ecp_low``, ``ecp_high``; with units, ``unit_ecp``; with a hold-out,
        ``holdout`` and ``treat_probability``. With several arms, also ``arm``, each arm's
        ``ecp_<label>``, and ``best_arm``: the arm that ``ecp`` is about, which is the one chosen or
        else the most profitable. ``attrs["allocation"]`` has the count treated, the expected spend
        with an interval for the realised spend, and the optimiser's ``gap`` to the best possible.

    Examples
    --------
    >>> import causaldecide as cd
    >>> estimates = pd.DataFrame({"ite": [0.2, 0.2], "p11": [0.95, 0.25]})
    >>> decide(estimates, cd.CostBenefit.campaign(value=10, contact=1, incentive=3))
        ecp  expected_cost  rank  treat
    0 -1.85           3.85     2  False
    1  0.25           1.75     1   True
    """
    options = Options(
        ranker=ranker, capacity=capacity, budget=budget, allocation=allocation, cautious=cautious,
        unit=unit, eligible=eligible, action=action, arm=arm, control=control, level=level,
        holdout=holdout, random_state=random_state,
    )  # fmt: skip
    check_costs(costs)
    return decide_table(as_estimates(estimates, data=data), costs, data, options)
