"""`evaluate`: check that estimates may be judged on a study, and judge them."""

from collections.abc import Mapping, Sequence

from causaldecide.api.adoption import Estimated, as_estimates
from causaldecide.api.evaluation import Evaluation
from causaldecide.core.errors import InputError, check_choice, check_count, check_level
from causaldecide.core.seeds import as_seed
from causaldecide.core.types import ColumnName, Frame, RandomState
from causaldecide.data.study import Study, check_study
from causaldecide.decision.costs import Costs, check_costs
from causaldecide.decision.lists import Eligible
from causaldecide.decision.rankers import RANKERS
from causaldecide.evaluation.judging import HeldOut, OwnPolicy, Request, check_known_beforehand
from causaldecide.nuisance.scores import METHODS

# A guard on memory: the multipliers take 4 kB a draw.
MAX_DRAWS = 100_000


def evaluate(
    study: Study,
    estimates: Estimated | Mapping[str, Estimated],
    costs: Costs,
    *,
    rankers: Sequence[str] = ("ite", "ecp"),
    policies: Mapping[str, OwnPolicy] | None = None,
    method: str = "dr",
    scores: Frame | None = None,
    unit: ColumnName = None,
    revenue: ColumnName = None,
    eligible: Eligible = None,
    draws: int = 1000,
    level: float = 0.95,
    random_state: RandomState = 0,
) -> Evaluation:
    """Judge held-out estimates by the profit that acting on them would bring.

    Parameters
    ----------
    estimates : DataFrame, or dict of named ones
        From `cross_predict`, or a fitted learner's predictions for a separate study. The rows
        that all tables score are used.
    costs : CostBenefit, or a dict of them by arm
    policies : dict
        Your own rules by name: a boolean or a score per row, or the name of such a column. A
        score ranks the rows, and treats those above 0. With several arms, the label of each row's
        arm, or one label for all.
    method : "dr" or "paper"
        Doubly robust scores, or the paper's estimator, which assumes random assignment.
    scores : DataFrame
        From `outcome_scores`, to reuse them or to choose their models.
    unit : column name
        Rows that are treated together, as in `decide`. Shares then count units.
    revenue : column name
        Money observed after treatment. Profit is then that money less the costs; the benefits in
        ``costs`` only choose and rank the rows.
    eligible : column name, or a dict of them by arm
        As in `decide`. A row whose declared chance of an arm is 0 is never given it.
    draws : int
        Bootstrap draws.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000)
    >>> study = sim.study()
    >>> result = evaluate(study, cd.cross_predict(cd.TLearner(), study), sim.costs)
    >>> result.n_rows
    3200
    """
    check_study(study)
    check_costs(costs)
    check_choice("method", method, METHODS)
    rankers = [rankers] if isinstance(rankers, str) else list(dict.fromkeys(rankers))
    for ranker in rankers:
        check_choice("rankers", ranker, RANKERS)
    draws, level = check_count("draws", draws, 100, MAX_DRAWS), check_level(level)
    seed = as_seed(random_state)
    named = estimates if isinstance(estimates, Mapping) else {"model": estimates}
    if policies is not None and not isinstance(policies, Mapping):
        raise InputError("policies must give each of your rules a name.", argument="policies")
    if not (named and rankers) and not policies:
        raise InputError("There is nothing to judge: give estimates and a ranker, or policies.")
    if clash := set(named) & set(policies or ()):
        raise InputError(f"{clash.pop()!r} names both estimates and a policy. Rename one.")

    held_out = {}
    for name, given in named.items():
        table = as_estimates(given, study=study, random_state=seed)
        held_out[str(name)] = HeldOut.read(study, table, f"the estimates table {name!r}")
    check_known_beforehand(study, costs, eligible)
    request = Request(
        study=study, estimates=held_out, costs=costs, rankers=rankers, policies=policies or {},
        method=method, scores=scores, unit=unit, revenue=revenue, eligible=eligible, draws=draws,
        level=level, seed=seed,
    )  # fmt: skip
    return Evaluation(request)
