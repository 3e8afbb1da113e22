"""`Stack`: a cross-fitted blend of the forest, its anchor's two models and boosting."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.base import clone

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.blend import fit_anchor
from causaldecide.learners.base import Learner
from causaldecide.learners.forest.causal_forest import CausalForest
from causaldecide.nuisance import cross_fitting
from causaldecide.nuisance.boosting import BoostedTrees, fit_boosting
from causaldecide.nuisance.probability import checking_rows

PRIOR_WEIGHTS = {"forest": 0.2, "shapes": 0.6, "logit": 0.15, "boosting": 0.05, "constant": 0.0}
_PRIOR_SD = 0.4
# grf's out-of-bag predictions take 8 bytes per row and tree. Past this many, the forest keeps its
# prior weight.
_MAX_OUT_OF_BAG_CELLS = 100_000_000


class Stack(Learner):
    """Blend a `CausalForest`, Bayesian shapes, a penalised logit, boosted trees and a constant.

    The weights minimise the R-loss of held-out effects (Nie and Wager, 2021). That loss is noisy,
    so they are shrunk towards fixed ones, and no member wins everything by luck. Standard errors
    are the forest's.

    Parameters
    ----------
    forest : CausalForest, optional

    Attributes
    ----------
    weights_ : dict
    forest_ : CausalForest
        The fitted forest.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 1000, n_covariates=5)
    >>> round(sum(Stack(random_state=1).fit(sim.study()).weights_.values()), 6)
    1.0
    """

    def __init__(
        self,
        forest: CausalForest | None = None,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.forest = forest
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, study: Study) -> None:
        if not isinstance(self.forest, CausalForest | None):
            raise InputError(f"forest must be a CausalForest; found {self.forest!r}.")
        forest = CausalForest() if self.forest is None else clone(self.forest)
        unset = [name for name in ("random_state", "n_jobs") if getattr(forest, name) is None]
        self.forest_ = forest.set_params(**{name: getattr(self, name) for name in unset}).fit(study)

        outcome = cross_fitting.outcome_fit(study, random_state=forest.random_state)
        chance = cross_fitting.propensity(
            study, forest.propensity_model, random_state=forest.random_state
        )
        (p10, p11), weights = outcome.held_out, study.unit_weights
        y_left, w_left = study.y - p10 - chance * (p11 - p10), study.w - chance
        self.anchor_, effects, _ = fit_anchor(study, chance, forest.random_state)
        self.constant_ = float(weights @ (y_left * w_left) / (weights @ w_left**2))
        self.boosting_, boosted = _boost(study, y_left / w_left, weights * w_left**2, outcome.fold)

        held_out = {"shapes": effects.shapes, "logit": effects.logit, "boosting": boosted}
        held_out["constant"] = np.full(len(study), self.constant_)
        effect, fixed = forest.recipe_.effect, {}
        if len(study) * effect.trees <= _MAX_OUT_OF_BAG_CELLS:
            threads = parallel.thread_count(forest.n_jobs)
            out_of_bag = forest.recipe_.out_of_bag(threads).field("predictions")
            held_out["forest"] = np.where(np.isfinite(out_of_bag), out_of_bag, effects.blend)
        else:
            fixed = {"forest": PRIOR_WEIGHTS["forest"]}
        # Scaled so that the squared residuals sum to the number of independent rows.
        scale = np.sqrt(weights * self.anchor_.logits.independent_rows / (weights @ y_left**2))
        found = _blend(held_out, scale * y_left, scale * w_left)
        rest = 1 - sum(fixed.values())
        self.weights_ = {name: fixed.get(name) or rest * found[name] for name in PRIOR_WEIGHTS}

    def _estimate(self, x: Floats, level: float) -> Means:
        forest, filled = self.forest_._estimate(x, level), self.encoder_.fill(x)
        effects = self.anchor_.predict(x)[0]
        members = {
            "forest": forest.effect,
            "shapes": effects.shapes,
            "logit": effects.logit,
            "boosting": np.mean([trees.predict(filled) for trees in self.boosting_], axis=0),
            "constant": self.constant_,
        }
        ite = sum(weight * members[name] for name, weight in self.weights_.items())
        return replace(
            forest,
            effect=ite,
            treated=forest.treated + (1 - self.anchor_.share) * (ite - forest.effect),
        )


def _boost(
    study: Study, target: Floats, weights: Floats, fold: Any
) -> tuple[list[BoostedTrees], Floats]:
    """Boosted trees on the R-loss for each fold, and their held-out effects."""
    x, held_out, fitted = study.encoder.fill(study.x), np.empty(len(study)), []
    leaf = int(np.clip(len(study) // 100, 20, 1000))
    with parallel.one_thread():
        for k in range(fold.max() + 1):
            own = weights * (fold != k)
            trees = fit_boosting(
                x, target, own, checking_rows(study), rate=0.08, leaves=4, leaf=leaf
            )[0]
            held_out[fold == k] = trees.predict(x[fold == k])
            fitted.append(trees)
    return fitted, held_out


def _blend(held_out: dict[str, Floats], y_left: Floats, w_left: Floats) -> dict[str, float]:
    """Non-negative weights that sum to 1."""
    prior = np.array([PRIOR_WEIGHTS[name] for name in held_out])
    design = np.column_stack([w_left * effect for effect in held_out.values()])
    # A heavy last row holds the sum at 1.
    heavy = 1e3 * max(np.linalg.norm(design, axis=0).max(), 1)
    rows = np.vstack([design, np.eye(len(prior)) / _PRIOR_SD, np.full(len(prior), heavy)])
    found = nnls(rows, np.r_[y_left, prior / prior.sum() / _PRIOR_SD, heavy])[0]
    return dict(zip(held_out, (found / found.sum()).tolist(), strict=True))
