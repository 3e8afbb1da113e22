"""What the default forests start from: a penalised logit, and Bayesian shapes.

The logit gives each row's level, ``share * P11 + (1 - share) * P10``, and a first effect. One
`Shapes` model is fitted to the effect's doubly robust scores, and one to what the level leaves.
"""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import joblib
import numpy as np

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats
from causaldecide.core.seeds import derive_seeds
from causaldecide.data.study import Study
from causaldecide.learners.anchor import cells, pictures
from causaldecide.learners.anchor.sampler import Problem
from causaldecide.learners.anchor.shapes import Shapes
from causaldecide.nuisance import cross_fitting
from causaldecide.nuisance.probability import DefaultModels

_PRIOR_TRUST, _PRIOR_SD = 0.8, 0.35


@dataclass(frozen=True)
class Opinions:
    """One quantity as the logit and the shapes see it. ``trust`` is the shapes' part of the blend.

    New rows also get the logit's jackknife variance over folds, and the shapes' posterior variance.
    """

    logit: Floats
    shapes: Floats
    trust: float
    logit_variance: Any = None
    shapes_variance: Any = None

    @property
    def blend(self) -> Floats:
        return self.logit + self.trust * (self.shapes - self.logit)


@dataclass(frozen=True)
class Anchor:
    """``spread`` is the study's mean of ``level * (1 - level)``."""

    logits: DefaultModels
    quantiles: Floats
    effect: Shapes
    effect_trust: float
    level: Shapes
    level_trust: float
    share: float
    spread: float

    def predict(self, x: Floats) -> tuple[Opinions, Opinions]:
        """Of the effect and of the level."""
        with parallel.one_thread():
            by_fold = np.array(_effect_and_level(self.logits.predict(x).swapaxes(0, 1), self.share))
            (effect, level), jackknife = by_fold.mean(1), (len(self.logits) - 1) * by_fold.var(1)
            ranks = cells.rank(self.quantiles, _columns(self.logits, x))
            slope = level * (1 - level) / self.spread
            shaped, effect_variance = self.effect.predict(ranks, slope)
            shift, level_variance = self.level.predict(ranks, slope)
        return (
            Opinions(effect, shaped, self.effect_trust, jackknife[0], effect_variance),
            Opinions(level, level + shift, self.level_trust, jackknife[1], level_variance),
        )


Fitted = tuple[Anchor, Opinions, Opinions]


def fit_anchor(study: Study, chance: Floats, random_state: Any) -> Fitted:
    """The anchor, and its held-out opinions of the training rows' effects and levels."""
    seed = int(random_state) if isinstance(random_state, Integral) else 0
    return study.remember(("anchor", joblib.hash(chance), seed), lambda: _fit(study, chance, seed))


def _fit(study: Study, chance: Floats, seed: int) -> Fitted:
    outcome = cross_fitting.outcome_fit(study, random_state=seed)
    logits, y, w = outcome.models, study.y, study.w
    assert isinstance(logits, DefaultModels)
    share, rows = float(np.average(w, weights=study.row_weights)), logits.independent_rows
    effect, level = _effect_and_level(outcome.held_out, share)
    columns = _columns(logits, study.x)
    quantiles = cells.learn_quantiles(columns)
    ranks = cells.rank(quantiles, columns)
    spread = max(float(np.mean(level * (1 - level))), 1e-6)
    slope = level * (1 - level) / spread
    # A rate estimated near 0 or 1 must not give its row all the weight.
    precision = study.unit_weights * rows / len(study) / (spread * (0.85 * slope + 0.15))

    overlap, seeds = chance * (1 - chance), derive_seeds(seed, 2)
    scores = effect + (y - level - (w - share) * effect) * (w - chance) / overlap
    problem = Problem(ranks, quantiles, scores, effect, precision * overlap, slope, rows)
    with parallel.one_thread():
        of_effect = Shapes.fit(problem, pictures.whole(), chains=3, seed=seeds[0])
        effects = _judge(of_effect, problem, study)
        left = y - level - (w - share) * effects.blend
        problem = replace(problem, target=left, guess=0 * left, precision=precision)
        of_level = Shapes.fit(problem, pictures.beyond_additive(), chains=2, seed=seeds[1])
        shifts = _judge(of_level, problem, study)
    models = of_effect, effects.trust, of_level, shifts.trust
    levels = Opinions(level, level + shifts.shapes, shifts.trust)
    return Anchor(logits, quantiles, *models, share, spread), effects, levels


def _judge(shapes: Shapes, problem: Problem, study: Study) -> Opinions:
    """Weigh the shapes against the logit's guess by held-out loss, shrunk towards a prior."""
    held_out = shapes.left_out(problem, study.clusters)
    gap = held_out - problem.guess
    weighted = problem.precision * gap
    evidence = weighted @ (problem.target - problem.guess) + _PRIOR_TRUST / _PRIOR_SD**2
    trust = np.clip(evidence / (weighted @ gap + 1 / _PRIOR_SD**2), 0, 1)
    return Opinions(problem.guess, held_out, float(trust))


def _columns(logits: DefaultModels, x: Floats) -> Floats:
    """Those that vary, or else any one."""
    varying = logits.basis.columns
    return logits.encoder.fill(x)[:, varying if len(varying) else [0]]


def _effect_and_level(by_arm: Floats, share: float) -> tuple[Floats, Floats]:
    return by_arm[1] - by_arm[0], share * by_arm[1] + (1 - share) * by_arm[0]
