"""`leaderboard`: choosing among learners without ground truth."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import pandas as pd
from sklearn.base import BaseEstimator

from causaldecide.api.evaluate import evaluate
from causaldecide.api.evaluation import Evaluation
from causaldecide.api.fitting import name_learners
from causaldecide.core.display import Alert, display
from causaldecide.core.errors import InputError, check_choice, check_level
from causaldecide.core.seeds import as_seed
from causaldecide.core.spelling import call, kind_of
from causaldecide.core.types import Folds, RandomState
from causaldecide.data.study import Study, check_study
from causaldecide.decision.costs import Costs, check_costs, cost_columns
from causaldecide.evaluation.arms import largest
from causaldecide.evaluation.judging import check_known_beforehand
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.intervals import INTERVAL_COLUMNS, Statistic
from causaldecide.learners.base import Learner, check_learner
from causaldecide.learners.held_out import cross_predict_each
from causaldecide.nuisance.scores import outcome_scores

# The sign that makes less better.
_METRICS = {"dr_loss": 1, "policy_profit": -1}


def leaderboard(
    study: Study,
    learners: Sequence[Learner] | Mapping[str, Learner],
    costs: Costs,
    *,
    by: str = "dr_loss",
    folds: Folds = 5,
    scheme: str = "auto",
    outcome_model: BaseEstimator | None = None,
    propensity_model: BaseEstimator | None = None,
    level: float = 0.95,
    random_state: RandomState = 0,
) -> Leaderboard:
    """Rank learners by held-out doubly robust loss and policy profit, with paired intervals.

    All learners get the same folds, and are judged on the same rows with the same scores. Those
    without a seed of their own also share each fold's outcome and propensity fits.

    Parameters
    ----------
    learners : list of learners, or dict of named ones
    by : "dr_loss" or "policy_profit"
        What orders the board. The loss uses every row's estimate, and so is the less noisy.
    folds, scheme
        As in `cross_predict`.
    outcome_model, propensity_model : scikit-learn classifiers, optional
        For the scores that judge, as in `outcome_scores`.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    >>> learners = {"sloped": cd.SLearner(), "flat": cd.SLearner(interactions=False)}
    >>> leaderboard(sim.study(), learners, sim.costs).best
    'sloped'
    """
    check_study(study)
    named = _named(learners)
    check_choice("by", by, _METRICS)
    check_level(level)
    check_known_beforehand(study, check_costs(costs))
    # Nuisance fits are shared under an integer seed.
    seed = as_seed(random_state)
    scores = outcome_scores(
        study.with_covariates(cost_columns(costs)),
        outcome_model=outcome_model,
        propensity_model=propensity_model,
        random_state=seed,
    )
    tables = cross_predict_each(named, study, folds=folds, scheme=scheme, random_state=seed)
    judged = evaluate(
        study, tables, costs, rankers="ecp", scores=scores, level=level, random_state=seed
    )
    return Leaderboard(named, tables, judged, by)


def _named(learners: Sequence[Learner] | Mapping[str, Learner]) -> dict[str, Learner]:
    if not isinstance(learners, Mapping | list | tuple) or len(learners) == 0:
        raise InputError(
            f"learners must be a list of learners, such as {call('RLearner')} and "
            f"{call('TLearner')}, with names or without; found {kind_of(learners)}.",
            argument="learners",
        )

    def check(learner: Learner) -> Learner:
        return check_learner(learner, "Each of learners")

    if isinstance(learners, Mapping):
        return {str(name): check(learner) for name, learner in learners.items()}
    first, *rest = map(check, learners)
    return name_learners(first, rest)


def _dr_loss(rule: Rule) -> Statistic:
    """The mean of ``(score - ite) ** 2 - score ** 2``, in which the scores' own noise cancels."""
    sample = rule.sample
    judged = (1.0 if sample.eligible is None else sample.eligible) / len(sample.offers)
    cross = sample.outcomes.statistic(-2 * judged * rule.means.effect)
    return cross.plus_known(sample.sampling.mean((judged * rule.means.effect**2).sum(axis=0)))


class Leaderboard:
    """The result of `leaderboard`.

    ``dr_loss`` is the mean squared error of a learner's effects over all arms, less that of no
    effect at all: lower is better, and below 0 is better than nothing. ``policy_profit`` is the
    profit per row of treating where ``ecp > 0``. The winner's own figures run a little high for
    having won.

    Attributes
    ----------
    best : str
        The name of the first learner.
    learners, estimates : dict
        By name, the learners as given and their held-out estimates.
    evaluation : Evaluation
        For curves, plots and other costs.
    """

    def __init__(
        self,
        learners: dict[str, Learner],
        estimates: dict[str, pd.DataFrame],
        evaluation: Evaluation,
        by: str,
    ) -> None:
        self.learners, self.estimates = learners, estimates
        self.evaluation, self.by = evaluation, by
        self._sampling = evaluation.sample.sampling
        self._statistics = {
            "dr_loss": {rule.learner: _dr_loss(rule) for rule in evaluation.rules},
            "policy_profit": {r.learner: r.statistic("policy_profit") for r in evaluation.rules},
        }
        self._order = sorted(
            learners, key=lambda k: _METRICS[by] * self._statistics[by][k].estimate
        )
        self.best = self._order[0]

    def summary(self) -> pd.DataFrame:
        """A row per metric and learner, in the board's order, with ``rank`` on that metric.

        ``contender`` is false where another learner is better beyond doubt. It allows for the
        number of rivals, so the truly best learner stays a contender at the board's level.
        """
        rows = []
        for metric, by_learner in self._statistics.items():
            signed = {name: by_learner[name].times(_METRICS[metric]) for name in self._order}
            ranks = pd.Series({k: s.estimate for k, s in signed.items()}).rank(method="min")
            for name in self._order:
                standing = {"rank": int(ranks[name]), "contender": self._unbeaten(name, signed)}
                interval = self._sampling.interval(by_learner[name])
                rows.append({"learner": name, "metric": metric} | interval | standing)
        return pd.DataFrame(rows)

    def _unbeaten(self, name: str, losses: dict[str, Statistic]) -> bool:
        excesses = [losses[name] - loss for other, loss in losses.items() if other != name]
        return not excesses or largest(self._sampling, excesses)["conf_low"] <= 0

    def compare(self) -> pd.DataFrame:
        """Paired differences, ``first`` less ``second``, for every pair in the board's order."""
        rows = [
            {"first": first, "second": second, "metric": metric}
            | self._sampling.interval(by_learner[first] - by_learner[second])
            for metric, by_learner in self._statistics.items()
            for first, second in combinations(self._order, 2)
        ]
        return pd.DataFrame(rows, columns=["first", "second", "metric", *INTERVAL_COLUMNS])

    def _repr_html_(self) -> str:
        notes = [Alert("Note", note) for note in self.evaluation.notes]
        return display(f"Leaderboard by {self.by}: {self.best} leads", self.summary(), *notes)

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False, float_format="{:.4g}".format)
        notes = [f"Note: {note}" for note in self.evaluation.notes]
        title = f"Leaderboard by {self.by} on {self.evaluation.n_rows:,} held-out rows: {self.best}"
        return "\n".join([f"{title} leads", table, *notes])
