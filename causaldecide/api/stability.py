"""How much the verdict depends on the split into folds."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from causaldecide.api.evaluate import evaluate
from causaldecide.api.fitting import fit_and_predict
from causaldecide.core import parallel
from causaldecide.core.errors import InputError, check_count
from causaldecide.core.seeds import derive_seeds

if TYPE_CHECKING:
    from causaldecide.api.analysis import Analysis


def repeated_splits(first: "Analysis", repeats: int) -> pd.DataFrame:
    """See `Analysis.stability`."""
    own, name = first.settings, next(iter(first.held_out))
    if first.test is None and np.ndim(own.folds) + isinstance(own.folds, str) > 0:
        raise InputError("Repeated splits need folds to be a count, not labels.")
    seeds = derive_seeds(own.random_state, check_count("repeats", repeats, 2, 100) - 1)
    unseeded = clone(first.learner).set_params(random_state=None)
    rows = [_split_row(own.random_state, first, first)]
    for seed in parallel.progress(seeds, len(seeds), "Repeated splits"):
        tables = fit_and_predict({name: unseeded}, first.study, first.test, own, seed)[1]
        result = evaluate(
            first.judged, tables, first.costs, rankers=("ecp",), scores=first.evaluation.scores,
            unit=own.unit, revenue=own.revenue, random_state=own.random_state,
        )  # fmt: skip
        rows.append(_split_row(seed, replace(first, held_out=tables, evaluation=result), first))
    return pd.DataFrame(rows)


def _split_row(seed: int, split: "Analysis", first: "Analysis") -> dict[str, Any]:
    lists = np.full((2, len(first.judged)), np.nan)
    for treated, analysis in zip(lists, (split, first), strict=True):
        treated[analysis.evaluation.sample.rows] = analysis.verdict.exposure
    one, other = lists[:, ~np.isnan(lists).any(axis=0)]
    either = np.maximum(one, other).sum()
    verdict = split.verdict
    return {
        "random_state": seed,
        "recommendation": verdict.recommendation,
        "share": verdict.share,
        **verdict.profit,
        "advantage": verdict.advantage["estimate"],
        "advantage_low": verdict.advantage["conf_low"],
        "advantage_high": verdict.advantage["conf_high"],
        "agreement": 1 - np.abs(one - other).mean(),
        "list_overlap": np.minimum(one, other).sum() / either if either else 1.0,
    }
