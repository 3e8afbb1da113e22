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

    def predict(self, x: Floats, threads: int, variance: bool) -> Means:
        means = self.anchor.predict(x)
        if self.corrections:
            anchor = means.matrix
            changes = [one.predict(x, anchor, threads) for one in self.corrections.values()]
            means = _corrected(means, np.array(changes))
        return means if variance else Means(means.effect, means.treated)

    def weight(self, role: str) -> float:
        return self.corrections[role].weight if role in self.corrections else 0.0

    def held_out_anchor(self, study: Study, chances: Floats) -> Floats:
        """The anchor's means for the study's rows, each as if its outcome had been left out."""
        return held_out_means(self.anchor, Training.of(study, chances))


def _corrected(means: Means, changes: Floats) -> Means:
    """``changes`` has axes (forest, arm, row)."""
    assert means.effect_se is not None and means.treated_se is not None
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


def fit_anchored(given: ForestInputs, seed: int) -> tuple[AnchoredForests, Floats | None]:
    """The model, and the forests' out-of-bag changes to the means of the study's own rows."""
    study = given.study
    model = fit_anchor(Training.of(study, given.chances), seed, threads=given.threads)
    if np.bincount(study.arm).min() < _FEWEST_ROWS or study.n_clusters < _FEWEST_CLUSTERS:
        return AnchoredForests(model, {}), None
    anchor = model.predict(study.x).matrix
    rows, corrections, change = np.arange(len(study)), {}, np.zeros_like(anchor)
    readings = (anchor[1:] - anchor[0]).mean(axis=0), anchor[0]
    for make, importance, reading in zip(
        (effect_task, level_task), model.importance, readings, strict=True
    ):
        task = make(given, _columns(study, importance, reading), anchor)
        residual = study.y - (anchor + change)[study.arm, rows]
        if found := fit_correction(given, task, anchor, residual):
            corrections[task.role], change = found[0], change + found[1]
    return AnchoredForests(model, corrections), change if corrections else None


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
