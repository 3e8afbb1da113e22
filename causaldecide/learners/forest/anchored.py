"""The default recipe for `CausalForest`: the anchor, corrected by grf forests where they help."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.fitting import fit_anchor
from causaldecide.learners.anchor.held_out import held_out_means
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.sampler import Effort
from causaldecide.learners.anchor.training import Training, of_arm
from causaldecide.learners.forest.corrections import Correction, fit_correction
from causaldecide.learners.forest.growing import ForestInputs
from causaldecide.learners.forest.tasks import effect_task, level_task

# With fewer rows in an arm a tree cannot split, and with fewer clusters no gain can be shown.
_FEWEST_ROWS, _FEWEST_CLUSTERS = 40, 8
# A tree sees some thousands of rows, and adds little to an anchor that saw more than this.
MOST_ROWS_FOR_FORESTS = 150_000


@dataclass(frozen=True)
class AnchoredForests:
    """``corrections`` holds the forests that earned a weight, by their role."""

    anchor: AnchorModel
    corrections: dict[str, Correction]

    def predict(self, x: Floats, variance: bool) -> Means:
        means = self.anchor.predict(x)
        anchor = means.matrix if self.corrections else np.empty(0)
        for forest in self.corrections.values():
            means = _corrected(means, forest.predict(x, anchor), forest.moments)
        return means if variance else Means(means.effect, means.treated)

    def weight(self, role: str) -> float:
        return self.corrections[role].weight if role in self.corrections else 0.0


def _corrected(means: Means, change: Floats, moments: Floats) -> Means:
    """Apply a forest's ``change``, with axes (arm, row), and widen the errors.

    The change is the piece of the anchor's misfit that the forest could find. The piece that it
    missed is taken to be as large, and may lie anywhere: so the change's mean square over the study
    is added to each row's posterior variance. The change may itself be wrong, and adds its square.
    """
    assert means.effect_se is not None and means.treated_se is not None
    assert means.covariance is not None
    squares = np.diag(moments)[:, None] + change**2
    treated, shared = squares[1:], moments[1:, :1] + change[1:] * change[0]
    return Means(
        means.effect + change[1:] - change[0],
        means.treated + change[1:],
        np.sqrt(means.effect_se**2 + np.maximum(treated - 2 * shared + squares[0], 0)),
        np.sqrt(means.treated_se**2 + treated),
        means.covariance + treated - shared,
    )


def fit_anchored(
    given: ForestInputs, seed: int, effort: Effort
) -> tuple[AnchoredForests, Floats | None]:
    """The model and, if a forest counts in it, the means that it would give each training row had
    it not seen that row."""
    assert given.chances is not None
    study, data = given.study, Training.of(given.study, given.chances)
    model = fit_anchor(data, seed, effort, given.threads)
    too_few = np.bincount(study.arm).min() < _FEWEST_ROWS or study.n_clusters < _FEWEST_CLUSTERS
    if too_few or study.headcount > MOST_ROWS_FOR_FORESTS:
        return AnchoredForests(model, {}), None
    anchor, (for_effects, for_level) = model.means(data.x.located), model.importance
    held_out = cache(partial(held_out_means, model, data))
    corrections, change = {}, np.zeros_like(anchor)
    for task in (
        effect_task(study, given.chances, anchor, for_effects),
        level_task(study, anchor, for_level),
    ):
        if len(task.features.columns) and (
            fitted := fit_correction(given, task, anchor, held_out, of_arm(change, study.arm))
        ):
            corrections[task.role], change = fitted[0], change + fitted[1]
    return AnchoredForests(model, corrections), held_out() + change if corrections else None
