"""A wide interval for an arm whose rows say less about it than the other arms do.

The prior draws such an arm towards the others. That is the best guess, but with a few arms the
posterior cannot learn how far one may stray. So the arm's draws get one more error. Its variance is
that of the arm's mean, plus the square of how far it was drawn, less what the prior allows.
"""

import numpy as np

from causaldecide.core.arrays import Floats, group_sums
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.noise import tempered_precision
from causaldecide.learners.anchor.prior import ARM_SD, FIRST_ARM
from causaldecide.learners.anchor.training import Training, of_arm


def small_arm_errors(model: AnchorModel, rows: Training, rng: np.random.Generator) -> Floats | None:
    """With axes (arm, draw) and mean 0; or None if no arm is small, or none is drawn to others."""
    weights = tempered_precision(rows, np.ones(len(rows)), rows.y - rows.y.mean())
    counts = group_sums(rows.arm, weights)
    unit = model.mean.link.slope * (1 if model.size is None else rows.y[rows.y > 0].mean())
    allowed = (ARM_SD * unit) ** 2
    # An arm is seldom drawn by two standard errors, so large arms need no second look.
    if len(model.mean.loadings) <= FIRST_ARM or 5 * rows.y.var() / counts.min() < allowed:
        return None
    residual = rows.y - of_arm(model.means(rows.x.located), rows.arm)
    sums, squares = (group_sums(rows.arm, weights * residual**k) for k in (1, 2))
    # An arm without a buyer is taken to be as noisy as the rest.
    noise = np.maximum(squares / counts, squares.sum() / counts.sum())
    # Two more events, as in Agresti and Coull's interval.
    noise += 2 * rows.family.binary / counts
    shrinkage = sums / counts - sums.sum() / counts.sum()
    excess = np.r_[0, (noise / counts + shrinkage**2)[1:] - allowed].clip(0)
    if not excess.any():
        return None
    errors = rng.standard_normal((rows.n_arms, len(model.mean.forms)))
    errors -= errors.mean(axis=1, keepdims=True)
    return errors * np.sqrt(excess / errors.var(axis=1))[:, None]
