"""The scores of a large confounded study, in which the anchor serves as the outcome model.

With a million rows, the default outcome model's misfit can bias a profit by most of a standard
error. The anchor's held-out means, which an analysis has anyway, left under a quarter of one.
"""

import numpy as np
import pandas as pd

from causaldecide.api.fitting import is_plain
from causaldecide.core.arrays import Floats
from causaldecide.data.study import Study
from causaldecide.learners import Anchor, CausalForest
from causaldecide.learners.base import Learner
from causaldecide.nuisance.cross_fitting import is_demanding, propensities
from causaldecide.nuisance.scores import Scores, scores_table


def anchor_serves(learner: Learner, study: Study) -> bool:
    """It must have seen all that the default outcome model would."""
    is_anchored = isinstance(learner, Anchor | CausalForest) and is_plain(learner)
    sees_all = not study.adjust_for and study.blocks is None and study.eligible is None
    return is_anchored and sees_all and is_demanding(study)


def held_out_means(table: pd.DataFrame, study: Study) -> Floats:
    """With axes (arm, row), from a learner's table."""
    control, treated = (
        table[name].to_numpy().reshape(len(study), -1).T
        for name in (study.family.control, study.family.treated)
    )
    return np.vstack([control[0], treated])


def scores_from(table: pd.DataFrame, study: Study, seed: int) -> pd.DataFrame:
    chances = propensities(study, random_state=seed, rough=True)
    return scores_table(study, Scores(study.y, study.arm, held_out_means(table, study), chances))
