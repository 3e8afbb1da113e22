"""Does one row carry a result?"""

import numpy as np

from causaldecide.core import spelling
from causaldecide.core.errors import warn
from causaldecide.data.finding import Finding
from causaldecide.data.observations import Observations

# With this share of the outcome's variance, one row alone widens its arm's interval by half.
_LARGEST_SHARE = 1 / 3
# Among fewer values, one that holds such a share is nothing unusual.
_FEWEST_VALUES = 30


def note_outlier(study: Observations) -> None:
    squares = (
        study.unit_weights * (study.y - np.average(study.y, weights=study.unit_weights))
    ) ** 2
    row = int(np.abs(study.y).argmax())
    share = squares[row] / squares.sum()
    if study.family.binary or share < _LARGEST_SHARE or np.count_nonzero(study.y) < _FEWEST_VALUES:
        return
    message = (
        f"Row {spelling.row(study.index[row])} has {study.outcome!r} of {study.y[row]:,.10g}, "
        f"where the next largest is {np.abs(np.delete(study.y, row)).max():,.6g}, and alone makes "
        f"{share:.0%} of the outcome's variance. The default models do not let it choose the list, "
        "but held-out profit counts it in full, so the intervals are wide."
    )
    remedy = "Correct it if it is an error."
    finding = study.record(Finding("outlier", study.outcome, message, remedy, "noted"))
    if finding.status == "noted":
        warn(finding.text)
