"""Whether rows could have been in every arm, judged from their estimated chances."""

import numpy as np

from causaldecide.core.arrays import Bools, Floats
from causaldecide.data.assignment import overlap_limits
from causaldecide.data.study import Study

NO_OVERLAP_SHARE = 0.1
_FEWEST_TO_JUDGE = 100
_LEFT_OFF_SHARE = 0.08


def poor_overlap(study: Study, chance: Floats) -> Bools:
    """In a study of two arms, the rows whose chance of treatment is near 0 or 1."""
    return (np.array([1 - chance, chance]) < overlap_limits(study)[:, None]).any(axis=0)


def is_predictable(study: Study) -> bool:  # TEMPORARY
    return False


def refuse_no_overlap(study: Study, chances: Floats) -> None:  # TEMPORARY
    pass


def rule_like(study: Study, treated: Floats) -> None:  # TEMPORARY
    pass
