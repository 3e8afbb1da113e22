"""The default recipe for `CausalForest`: grf forests that start from a penalised logit.

A forest flattens smooth trends, and a logit misses pockets and steps. So the causal forest fits
what is left after most of the logit's effect, the anchor, is taken out. It may split on the anchor
and on the covariates that a small pilot forest found useful. The regression forest corrects the
logit's level, ``share * P11 + (1 - share) * P10``, and ``P11 = level + (1 - share) * ite``.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causaldecide import nuisance, parallel
from causaldecide.arrays import Floats, Ints
from causaldecide.bridge import Forest
from causaldecide.estimates import Estimates
from causaldecide.learners.forest_errors import ErrorModel, ForestParts
from causaldecide.learners.forest_plain import ForestInputs, split_importance
from causaldecide.models.probability import DefaultModels
from causaldecide.study import Study

ANCHOR_WEIGHT = 0.65
_FEWEST_KEPT, _MOST_KEPT = 4, 10


def default_options(study: Study) -> dict[str, Any]:
    """Trees see a falling fraction of larger studies, and leaves grow with rows and with rarity."""
    n, rate, share = len(study), float(study.y.mean()), float(study.w.mean())
    drawn = min(n / 2, 5000 * (n / 10_000) ** 0.55)
    rarity = np.clip(np.sqrt(0.2 / max(rate * (1 - rate), 1e-3)), 1, 2)
    # grf wants this many rows of each arm in a leaf, so a small arm already makes leaves large.
    balance = (2 * min(share, 1 - share)) ** 0.4
    return {
        "num_trees": 240,
        "sample_fraction": min(max(drawn / n, 20 / study.n_clusters), 0.5),
        "min_node_size": max(round(90 * np.sqrt(drawn / 5000) * rarity * balance), 5),
        "compute_oob_predictions": False,
    }


@dataclass(frozen=True)
class AnchoredRecipe:
    """``kept`` are the columns that ``effect`` takes after the anchor. ``offset`` is the part of
    each training row's effect that it was not asked to fit."""

    effect: Forest
    level: Forest
    anchor: DefaultModels
    kept: Ints
    importance: Floats
    share: float
    offset: Floats
    errors: ErrorModel

    @classmethod
    def fit(cls, given: ForestInputs) -> "AnchoredRecipe":
        study, names, w_hat = given.study, given.study.encoder.features, given.w_hat
        share = float(np.average(study.w, weights=study.row_weights))
        outcome = nuisance.outcome_fit(study, random_state=given.random_state)
        assert isinstance(outcome.models, DefaultModels) and w_hat is not None
        level, effect = _level_and_effect(outcome.held_out, share)
        y_hat = level + (w_hat - share) * effect if given.y_hat is None else given.y_hat
        sizes = default_options(study)
        causal = sizes | {"Y": study.y, "W": study.w, "W_hat": w_hat}

        importance = _pilot_importance(given, causal | {"Y_hat": y_hat})
        count = np.clip((importance > importance.mean()).sum(), _FEWEST_KEPT, _MOST_KEPT)
        kept = np.sort(np.argsort(-importance, kind="stable")[:count])
        index = effect
        if len(pd.unique(study.row_hashes)) * sizes["min_node_size"] < len(study):
            # With few kinds of row, held-out anchors would differ by fold alone, and splitting on
            # that would waste the other folds.
            index = _level_and_effect(outcome.predict(study.x), share)[1]
        offset = ANCHOR_WEIGHT * effect
        causal["Y_hat"] = y_hat + (study.w - w_hat) * offset
        labels = ["(anchor)", *(names[j] for j in kept)]
        x = _beside(index, study.x, kept)
        effect_forest = given.grow("causal_forest", x, labels, shard=True, **causal)

        regression = sizes | {
            "Y": study.y - level - (study.w - share) * effect,
            "num_trees": 100,
            "min_node_size": 2 * sizes["min_node_size"],
            "mtry": int(np.sqrt(len(names))) + 1,
        }
        level_forest = given.grow("regression_forest", study.x, names, shard=True, **regression)
        overlap = min(np.mean(w_hat * (1 - w_hat)) / (share * (1 - share)), 1)
        p11, p10 = outcome.held_out
        rows = outcome.models.independent_rows * overlap
        products = float(np.mean([logit.effect_products for logit in outcome.models.logits]))
        errors = ErrorModel.learn(p11, p10, share, rows, products)
        forests = effect_forest, level_forest
        return cls(*forests, outcome.models, kept, importance, share, offset, errors)

    def _by_fold(self, x: Floats) -> tuple[Floats, Floats]:
        with parallel.one_thread():
            return _level_and_effect(self.anchor.predict(x).transpose(1, 0, 2), self.share)

    def inputs(self, x: Floats) -> tuple[Floats, Floats]:
        return _beside(self._by_fold(x)[1].mean(axis=0), x, self.kept), x

    def parts(self, x: Floats, threads: int, variance: bool) -> ForestParts:
        levels, effects = self._by_fold(x)
        anchor = effects.mean(axis=0)
        rest, effect_variance = self.effect.predict(
            _beside(anchor, x, self.kept), threads, variance
        )
        shift, level_variance = self.level.predict(x, threads, variance)
        # In a tiny study every leaf may lack an arm, and then the anchor stands alone.
        ite = np.where(np.isfinite(rest), rest + ANCHOR_WEIGHT * anchor, anchor)
        level = levels.mean(axis=0) + np.nan_to_num(shift)
        return ForestParts(ite, level, effects, levels, effect_variance, level_variance, self.share)

    def estimate(self, x: Floats, threads: int, variance: bool) -> Estimates:
        parts = self.parts(x, threads, variance)
        return self.errors.estimates(parts) if variance else Estimates(parts.ite, parts.p11)

    def out_of_bag(self, threads: int) -> Forest:
        """The causal forest as grf's summaries need it: whole effects, and the plain ``Y.hat``."""
        forest = self.effect
        residual = forest.field("W.orig") - forest.field("W.hat")
        return forest.with_fields(
            {
                "predictions": forest.predict(None, threads, variance=False)[0] + self.offset,
                "debiased.error": np.nan,
                "excess.error": np.nan,
                "Y.hat": forest.field("Y.hat") - residual * self.offset,
            }
        )


def _level_and_effect(by_arm: Floats, share: float) -> tuple[Floats, Floats]:
    return share * by_arm[0] + (1 - share) * by_arm[1], by_arm[0] - by_arm[1]


def _beside(index: Floats, x: Floats, columns: Ints) -> Floats:
    # Rounded, so that a last-bit difference between batches cannot cross a split.
    return np.column_stack([index.round(9), x[:, columns]])


def _pilot_importance(given: ForestInputs, own: dict[str, Any]) -> Floats:
    """grf's importance in a small, shallow forest on all covariates."""
    x, names = given.study.x, given.study.encoder.features
    shallow = {
        "num_trees": 50,
        "ci_group_size": 1,
        "min_node_size": max(round(len(x) * own["sample_fraction"] / 50), 5),
        "seed": given.seeds["pilot"],
    }
    return split_importance(
        replace(given, options={}).grow("causal_forest", x, names, **own | shallow)
    )
