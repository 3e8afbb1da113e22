"""The default recipe for `CausalForest`: grf forests that start from an `Anchor`.

A forest flattens smooth trends, and a regression misses the forms that it was not given. So the
causal forest fits the effect that the anchor leaves, on the covariates that a small pilot forest
found useful. The regression forest corrects the anchor's level,
``share * P11 + (1 - share) * P10``, and ``P11 = level + (1 - share) * ite``.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causaldecide.bridge import Forest
from causaldecide.core.arrays import Floats, Ints
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.blend import Anchor, fit_anchor
from causaldecide.learners.forest.errors import ErrorModel, ForestParts, Part
from causaldecide.learners.forest.plain import ForestInputs, split_importance

_FEWEST_KEPT, _MOST_KEPT = 4, 10


def default_options(study: Study, independent_rows: float) -> dict[str, Any]:
    """Trees see a falling fraction of larger studies, and leaves grow with rows and with rarity."""
    n, rate, share = len(study), float(study.y.mean()), float(study.w.mean())
    drawn = min(n / 2, 5000 * (n / 10_000) ** 0.55)
    rarity = np.clip(np.sqrt(0.2 / max(rate * (1 - rate), 1e-3)), 1, 2)
    # grf wants this many rows of each arm in a leaf, so a small arm already makes leaves large.
    balance = (2 * min(share, 1 - share)) ** 0.4
    echo = np.sqrt(n / independent_rows)
    return {
        "num_trees": 240,
        "sample_fraction": min(max(drawn / n, 20 / study.n_clusters), 0.5),
        "min_node_size": max(round(180 * np.sqrt(drawn / 5000) * rarity * balance * echo), 5),
        "compute_oob_predictions": False,
    }


@dataclass(frozen=True)
class AnchoredRecipe:
    """``kept`` are the columns that ``effect`` takes. ``offset`` is the part of each training
    row's effect that it was not asked to fit."""

    effect: Forest
    level: Forest
    anchor: Anchor
    kept: Ints
    importance: Floats
    offset: Floats
    errors: ErrorModel

    @classmethod
    def fit(cls, given: ForestInputs) -> "AnchoredRecipe":
        study, names, w_hat = given.study, given.study.encoder.features, given.w_hat
        assert w_hat is not None
        anchor, effects, levels = fit_anchor(study, w_hat, given.random_state)
        share, effect, level = anchor.share, effects.blend, levels.blend
        y_hat = level + (w_hat - share) * effect if given.y_hat is None else given.y_hat
        sizes = default_options(study, anchor.logits.independent_rows)
        causal = sizes | {"Y": study.y, "W": study.w, "W_hat": w_hat}

        importance = _pilot_importance(given, causal | {"Y_hat": y_hat})
        count = np.clip((importance > importance.mean()).sum(), _FEWEST_KEPT, _MOST_KEPT)
        kept = np.sort(np.argsort(-importance, kind="stable")[:count])
        causal |= {"Y_hat": y_hat + (study.w - w_hat) * effect, "mtry": -(-len(kept) // 2)}
        labels = [names[j] for j in kept]
        effect_forest = given.grow("causal_forest", study.x[:, kept], labels, shard=True, **causal)

        regression = sizes | {
            "Y": study.y - level - (study.w - share) * effect,
            "num_trees": 100,
            "mtry": int(np.sqrt(len(names))) + 1,
        }
        level_forest = given.grow("regression_forest", study.x, names, shard=True, **regression)
        overlap = min(np.mean(w_hat * (1 - w_hat)) / (share * (1 - share)), 1)
        rows = anchor.logits.independent_rows * overlap
        errors = ErrorModel.learn(effect, level, share, rows)
        return cls(effect_forest, level_forest, anchor, kept, importance, effect, errors)

    def inputs(self, x: Floats) -> tuple[Floats, Floats]:
        return x[:, self.kept], x

    def parts(self, x: Floats, threads: int) -> ForestParts:
        effect, level = (
            # In a tiny study every leaf may lack an arm, and then the anchor stands alone.
            Part(anchor, np.nan_to_num(forest.predict(own, threads, variance=False)[0]))
            for anchor, forest, own in zip(
                self.anchor.predict(x), (self.effect, self.level), self.inputs(x), strict=True
            )
        )
        return ForestParts(effect, level, self.anchor.share)

    def estimate(self, x: Floats, threads: int, variance: bool) -> Means:
        parts = self.parts(x, threads)
        return self.errors.estimates(parts) if variance else Means(parts.ite, parts.p11)

    def out_of_bag(self, threads: int) -> Forest:
        """The causal forest as grf's summaries need it: whole effects, and the plain ``Y.hat``."""
        forest = self.effect
        residual = forest.field("W.orig") - forest.field("W.hat")
        return forest.with_fields(
            {
                "predictions": forest.predict(None, threads, variance=False)[0] + self.offset,
                "causaldecide.anchored": 1.0,
                "debiased.error": np.nan,
                "excess.error": np.nan,
                "Y.hat": forest.field("Y.hat") - residual * self.offset,
            }
        )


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
