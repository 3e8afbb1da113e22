"""How much the verdict depends on the split into folds."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from causaldecide.api.evaluation import Evaluation
from causaldecide.api.fitting import fit_and_predict, judge_held_out
from causaldecide.api.settings import Settings
from causaldecide.core import parallel
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, check_count
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.spelling import argument
from causaldecide.data.study import Study
from causaldecide.evaluation.verdict import Verdict
from causaldecide.learners.base import Learner


def repeated_splits(
    first: Evaluation,
    learner: Learner,
    study: Study,
    test: Study | None,
    settings: Settings,
    limits: dict[str, Any],
    repeats: int,
) -> pd.DataFrame:
    """See `Analysis.stability`."""
    if test is None and np.ndim(settings.folds) + isinstance(settings.folds, str) > 0:
        raise InputError(f"Repeated splits need {argument('folds')} to be a count, not labels.")
    seeds = derive_seeds(settings.random_state, check_count("repeats", repeats, 2, 100) - 1)
    unseeded = {first.rule().learner: clone(learner).set_params(random_state=None)}
    verdict = first.verdict(None, **limits)
    rows = [_split_row(settings.random_state, verdict, verdict)]
    for seed in parallel.progress(seeds, len(seeds), "Repeated splits"):
        with parallel.counting(0, "Fitting") as steps:
            tables = fit_and_predict(unseeded, study, test, settings.folds, seed, steps).held_out
        evaluation = judge_held_out(first.sample.study, tables, first.costs, settings, first.scores)
        rows.append(_split_row(seed, evaluation.verdict(None, **limits), verdict))
    return pd.DataFrame(rows)


def _lists(verdict: Verdict) -> Floats:
    """The targeting rule's held-out list for the study's rows, with NaN where it has none."""
    sample = verdict.comparison.rule.sample
    policy = np.full((len(sample.offers), len(sample.study)), np.nan)
    policy[:, sample.rows] = verdict.policy
    return policy


def _split_row(seed: int, verdict: Verdict, first: Verdict) -> dict[str, Any]:
    lists = np.array([_lists(verdict), _lists(first)])
    now, before = lists[:, :, ~np.isnan(lists).any(axis=(0, 1))]
    either = np.maximum(now, before).sum()
    return {
        "random_state": seed,
        "action": verdict.action,
        "chance_best": verdict.chance_best,
        "recommendation": verdict.recommendation,
        "share": verdict.share,
        **verdict.profit,
        "advantage": verdict.advantage["estimate"],
        "advantage_low": verdict.advantage["conf_low"],
        "advantage_high": verdict.advantage["conf_high"],
        "agreement": 1 - np.abs(now - before).max(axis=0).mean(),
        "list_overlap": np.minimum(now, before).sum() / either if either else 1.0,
    }
