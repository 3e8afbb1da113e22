"""The default recipe for `CausalForest`: the anchor, corrected by grf forests where they help."""

from dataclasses import dataclass, replace

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.fitting import fit_anchor
from causaldecide.learners.anchor.held_out import held_out_means
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.training import Training
from causaldecide.learners.forest.corrections import (
    Correction,
    effect_task,
    fit_correction,
    level_task,
    of_own_arm,
)
from causaldecide.learners.forest.growing import ForestInputs

_COVARIATES, _COLUMNS_PER_COVARIATE = 6, 3
# With fewer rows in an arm a tree cannot split, and with fewer clusters no gain can be shown.
_FEWEST_ROWS, _FEWEST_CLUSTERS = 40, 8


@dataclass(frozen=True)
class AnchoredForests:
    """``corrections`` holds the forests that earned a weight, by their role."""

    anchor: AnchorModel
    corrections: dict[str, Correction]

    def predict(self, x: Floats, variance: bool) -> Means:
        means = self.anchor.predict(x)
        if self.corrections:
            anchor = means.matrix
            changes = [one.predict(x, anchor) for one in self.corrections.values()]
            means = _corrected(means, np.array(changes))
        return means if variance else Means(means.effect, means.treated)

    def weight(self, role: str) -> float:
        return self.corrections[role].weight if role in self.corrections else 0.0


def _corrected(means: Means, changes: Floats) -> Means:
    """Apply ``changes``, with axes (forest, arm, row), and widen the errors.

    A change is a piece of the anchor's misfit that a forest could find. The piece that it missed
    is taken to be as large, so each change's square is added to the posterior variance.
    """
    assert means.effect_se is not None and means.treated_se is not None
    assert means.covariance is not None
    treated, effect = changes[:, 1:], changes[:, 1:] - changes[:, :1]
    return replace(
        means,
        effect=means.effect + effect.sum(axis=0),
        treated=means.treated + treated.sum(axis=0),
        effect_se=np.sqrt(means.effect_se**2 + (effect**2).sum(axis=0)),
        treated_se=np.sqrt(means.treated_se**2 + (treated**2).sum(axis=0)),
        covariance=means.covariance + (effect * treated).sum(axis=0),
        bounds=None,
    )


def fit_anchored(given: ForestInputs, seed: int) -> tuple[AnchoredForests, Floats]:
    """The model, and the means that it would give each training row had it not seen that row."""
    study, data = given.study, Training.of(given.study, given.chances)
    model = fit_anchor(data, seed, threads=given.threads)
    held_out = held_out_means(model, data)
    if np.bincount(study.arm).min() < _FEWEST_ROWS or study.n_clusters < _FEWEST_CLUSTERS:
        return AnchoredForests(model, {}), held_out
    anchor, (for_effects, for_level) = model.predict(study.x).matrix, model.importance
    effect = (anchor[1:] - anchor[0]).mean(axis=0)
    # In-sample means flatter the anchor. The held-out ones are an approximation that can overshoot,
    # and would then flatter the forests. Halfway between, doubt goes to the anchor.
    judged = (anchor + held_out) / 2
    corrections, change = {}, np.zeros_like(anchor)
    for task in (
        effect_task(given, _columns(study, for_effects, effect), anchor),
        level_task(given, _columns(study, for_level, anchor[0]), anchor),
    ):
        if found := fit_correction(given, task, anchor, judged, of_own_arm(study, change)):
            corrections[task.role], change = found[0], change + found[1]
    return AnchoredForests(model, corrections), held_out + change


def _columns(study: Study, importance: Floats, estimate: Floats) -> Ints:
    """The encoded columns of the most important covariates. Of a category's many columns, those
    that go most with the anchor's ``estimate``."""
    blocks, chosen = [np.r_[at] for _, at in study.encoder.blocks()], []
    for k in np.argsort(-importance[: len(blocks)], kind="stable")[:_COVARIATES]:
        own = blocks[k]
        if len(own) > _COLUMNS_PER_COVARIATE:
            flags = np.nan_to_num(study.x[:, own])
            strength = ((estimate - estimate.mean()) @ flags) ** 2 / (1 + flags.sum(axis=0))
            own = own[np.argsort(-strength, kind="stable")[:_COLUMNS_PER_COVARIATE]]
        chosen += own.tolist()
    return np.array(sorted(chosen), dtype=np.int64)
