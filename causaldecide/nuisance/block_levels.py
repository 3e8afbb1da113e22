"""Each block's own level of the outcome, added to a model's held-out means."""

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.data.blocks import Blocks
from causaldecide.data.study import Study

# In smaller blocks, a level learnt from the other rows would tie their scores together.
_FEWEST_ROWS = 10


def with_block_levels(study: Study, blocks: Blocks, means: Floats, fold: Ints) -> Floats:
    """Move all arms of a row alike, so that its effects stay as they are. Axes are (arm, row).

    Where a block has every arm this only lessens noise. Where it lacks one, its level would pass
    for an effect, so all of it is taken out, as measured on the block's own rows.
    """
    residual = study.y - means[study.arm, np.arange(len(study))]
    shift, weights = np.zeros(len(study)), study.unit_weights
    if study.clusters is None:
        for groups in blocks.groups:
            shift += _from_other_folds(groups, residual - shift, fold)
    for groups in blocks.groups:
        present = np.array([group_sums(groups, in_arm) > 0 for in_arm in study.in_arm])
        level = group_sums(groups, weights * (residual - shift)) / group_sums(groups, weights)
        shift += (level * ~present.all(axis=0))[groups]
    family = study.family
    return means + np.clip(shift, family.low - means.min(axis=0), family.high - means.max(axis=0))


def _from_other_folds(groups: Ints, residual: Floats, fold: Ints) -> Floats:
    """The mean residual of a row's group in the other folds, shrunk as for a random effect."""
    sizes, sums = np.bincount(groups), group_sums(groups, residual)
    squares = residual @ residual
    within = (squares - sums @ (sums / sizes)) / max(len(groups) - len(sizes), 1)
    between = squares / len(groups) - within
    if between <= 0 or within <= 0:
        return np.zeros(len(groups))
    cells = groups.astype(np.int64) * (int(fold.max()) + 1) + fold
    count = sizes[groups] - np.bincount(cells)[cells]
    total = sums[groups] - group_sums(cells, residual)[cells]
    return (sizes[groups] >= _FEWEST_ROWS) * total / (count + within / between)
