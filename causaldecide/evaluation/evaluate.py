"""`evaluate`: check that estimates may be judged on a study, and judge them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.api.evaluation import Evaluation
from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, check_choice, check_count, check_level
from causaldecide.core.seeds import as_seed
from causaldecide.data import provenance
from causaldecide.data.columns import read_complete_numbers
from causaldecide.data.folds import MAX_FOLDS, count_split
from causaldecide.data.frames import column, is_polars
from causaldecide.data.study import Study, check_study
from causaldecide.decision.costs import CostBenefit, check_costs
from causaldecide.decision.means import Estimates, as_estimates
from causaldecide.decision.rankers import RANKERS
from causaldecide.evaluation.leaks import refuse_leak
from causaldecide.evaluation.rules import OWN_RULE, Rule
from causaldecide.evaluation.sample import Sample
from causaldecide.inference.intervals import Sampling
from causaldecide.nuisance.scores import METHODS, Scores, expected_revenue, outcome_scores

MAX_DRAWS = 100_000


def evaluate(
    study: Study,
    estimates: Any,
    costs: CostBenefit,
    *,
    rankers: Sequence[str] = ("ite", "ecp"),
    policies: Mapping[str, Any] | None = None,
    method: str = "dr",
    scores: Any = None,
    unit: Any = None,
    revenue: Any = None,
    draws: int = 1000,
    level: float = 0.95,
    random_state: Any = 0,
) -> Evaluation:
    """Judge held-out estimates by the profit that acting on them would bring.

    Parameters
    ----------
    estimates : DataFrame, or dict of named ones
        From `cross_predict`, or a fitted learner's predictions for a separate study. The rows
        that all tables score are used.
    policies : dict
        Your own rules by name: a boolean or a score per row, or the name of such a column. A
        score ranks the rows, and treats those above 0.
    method : "dr" or "paper"
        Doubly robust scores, or the paper's estimator, which assumes random assignment.
    scores : DataFrame
        From `outcome_scores`, to reuse them or to choose their models.
    unit : column name
        Rows that are treated together, as in `decide`. Shares then count units.
    revenue : column name
        Money observed after treatment. Profit is then that money less the costs; the benefits in
        ``costs`` only choose and rank the rows.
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
        raise InputError("policies must be a dict of named rules, such as {'today': mask}.")
    if not (named and rankers) and not policies:
        raise InputError("There is nothing to judge: give estimates and a ranker, or policies.")
    if clash := set(named) & set(policies or ()):
        raise InputError(f"{clash.pop()!r} names both estimates and a policy. Rename one.")

    tables, found, notes = {}, {}, []
    for name, table in named.items():
        what = f"the estimates table {name!r}"
        frame = as_estimates(table, what, study=study, random_state=seed)
        tables[name] = study.align(table if is_polars(table) else frame, what)
        found[name] = Estimates.read(tables[name], what)
        notes += frame.attrs.get("made", []) + provenance.verify(study, tables[name], what)
    rows = _scored_rows(study, list(found.values()))
    check_cost_columns(study, costs)

    # Per-row values may be related to the outcome and to who was treated, so the models see them.
    modelled = study.with_covariates(costs.columns)
    own_scores = scores is None
    if own_scores and method == "dr":
        scores = outcome_scores(modelled, folds=min(5, study.n_clusters), random_state=seed)
    sampling, units = _sampling(study, rows, unit, level, draws, seed)
    row_scores = None if method == "paper" else Scores.read(study, study.align(scores, "scores"))
    if row_scores is None or not row_scores.adjusted:
        row_scores = Scores.unadjusted(study.y[rows], study.w[rows], sampling.weights)
    else:
        row_scores = row_scores.take(rows)
    money = None
    if revenue is not None:
        observed = study.numbers(revenue, "revenue")
        expected = expected_revenue(modelled, revenue, seed) if row_scores.adjusted else None
        money = np.vstack([observed, np.zeros((2, len(study))) if expected is None else expected])
        money = money[:, rows]
    sample = Sample(study, rows, row_scores, sampling, costs, units, money)

    rules = []
    for name, own in found.items():
        fold = _folds(sample, tables[name], name, unit)
        rules += [Rule(str(name), r, sample, own.ite[rows], own.p11[rows], fold) for r in rankers]
    for name, policy in (policies or {}).items():
        score = _policy_score(sample, name, policy)
        rules.append(Rule(str(name), OWN_RULE, sample, score, row_scores.mu11))
    again = partial(
        evaluate, study, tables, rankers=rankers, policies=policies, method=method, unit=unit,
        revenue=revenue, draws=draws, level=level, random_state=seed,
    )  # fmt: skip
    return Evaluation(
        sample, rules, {str(k): v for k, v in tables.items()}, notes, scores, own_scores, again
    )


def check_cost_columns(study: Study, costs: CostBenefit) -> None:
    for name in costs.columns:
        refuse_leak(study, study.numbers(name, "cost"), f"The cost column {name!r}")
    costs.values(study.data, study.encoder.missing)


def _scored_rows(study: Study, found: list[Estimates]) -> Any:
    scored = np.ones(len(study), dtype=bool)
    for own in found:
        scored &= ~np.isnan(own.ite)
    treated = int(study.w[scored].sum())
    if min(treated, scored.sum() - treated) < 2:
        raise InputError(
            f"The estimates score {treated:,} treated and {scored.sum() - treated:,} control rows "
            f"of the study's {len(study):,}. Judging them needs rows of both arms."
        )
    return slice(None) if scored.all() else scored


def _sampling(
    study: Study, rows: Any, unit: Any, level: float, draws: int, seed: int
) -> tuple[Sampling, Ints | None]:
    clusters = None if study.clusters is None else pd.factorize(study.clusters[rows])[0]
    units = None
    if unit is not None:
        everyone = study.groups(unit, "unit")
        scored = np.zeros(len(study), dtype=np.int8)
        scored[rows] = 1
        if split := count_split(everyone, scored):
            raise _split_error(split, "units", unit)
        units = pd.factorize(everyone[rows])[0]
        if clusters is None:
            clusters = units
        elif split := count_split(units, clusters):
            raise InputError(
                f"{split:,} units of {unit!r} span several clusters of {study.cluster!r}. "
                "Name as cluster= a column that keeps each unit whole."
            )
    if clusters is not None and clusters.max() < 1:
        raise InputError("The scored rows all lie in one cluster, so no interval can be given.")
    weights = study.unit_weights[rows]
    return Sampling(weights / weights.sum(), clusters, level, draws, seed), units


def _split_error(count: int, groups: str, name: Any) -> InputError:
    return InputError(
        f"The folds split {count:,} {groups} of {name!r}, so models have seen outcomes from the "
        f"{groups} they are judged on. Build the Study with cluster={name!r} and cross-predict "
        "again."
    )


def _folds(sample: Sample, table: pd.DataFrame, name: Any, unit: Any) -> Ints | None:
    """Scores of different folds need not share a scale, so each fold is ranked apart."""
    if "fold" not in table.columns:
        return None
    fold, labels = pd.factorize(column(table, "fold", "fold").to_numpy()[sample.rows], sort=True)
    if (fold < 0).any() or len(labels) > MAX_FOLDS:
        raise InputError(
            f"Column 'fold' of the estimates {name!r} must give every scored row one of at most "
            f"{MAX_FOLDS} labels; found {len(labels):,} labels and {(fold < 0).sum():,} missing."
        )
    clusters, named = sample.sampling.clusters, sample.study.cluster
    if clusters is not None and (split := count_split(clusters, fold)):
        raise _split_error(split, *(("units", unit) if named is None else ("clusters", named)))
    return fold.astype(np.int8)


def _policy_score(sample: Sample, name: Any, policy: Any) -> Floats:
    study, what = sample.study, f"The policy {name!r}"
    if isinstance(policy, bool | np.bool_):
        return np.full(len(sample), float(policy))
    values = column(study.data, policy, "policy") if isinstance(policy, str) else policy
    values = study.align(values, f"the policy {name!r}")
    if not isinstance(values, pd.Series):
        raise InputError(f"{what} must be one column: a boolean or a score for each row.")
    score = read_complete_numbers(values.iloc[sample.rows].rename(name), "policy")
    refuse_leak(study, score, what, sample.rows)
    return score
