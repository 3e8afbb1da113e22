"""What formats 1 and 2 did not store, worked out as the programs that wrote them did."""

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.data.folds import make_folds
from causaldecide.data.study import Study


def revenue_means(study: Study, revenue: Floats, outcome_means: Floats, seed: int) -> Floats:
    """Each row's held-out mean revenue, with axes (arm, row), on which the saved figures rest.

    Within each arm it is a ridge regression on the mean outcome, alone and times each covariate.
    The constants are part of the format.
    """
    x, fold = study.encoder.fill(study.x), make_folds(study, None, seed)
    x = np.clip((x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-12), -4, 4)
    penalty = np.diag(np.r_[1e-6, 1e-2, np.full(x.shape[1], 100.0)])
    means = np.empty(outcome_means.shape)
    for arm, mean in enumerate(outcome_means):
        relative = mean / max(np.abs(mean).mean(), 1e-300)
        design = np.column_stack([np.ones(len(x)), mean, x * relative[:, None]])
        for held_out in fold == np.unique(fold)[:, None]:
            weighted = design.T * (study.unit_weights * (study.arm == arm) * ~held_out)
            slopes = np.linalg.solve(weighted @ design + penalty, weighted @ revenue)
            means[arm, held_out] = design[held_out] @ slopes
    return means
