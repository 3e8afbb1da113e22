"""Names for the types of what users pass."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causaldecide.core.files import PathLike as PathLike


class PolarsFrame(Protocol):
    """What we use of a Polars frame, so that Polars need not be installed."""

    def to_pandas(self, **options: bool) -> pd.DataFrame: ...


type Frame = pd.DataFrame | PolarsFrame
type ColumnName = Hashable
type ColumnNames = ColumnName | Sequence[ColumnName]
# A value of a column, such as an arm's name.
type Label = Hashable
# One value for all arms, or a dict of them by arm.
type ByArm[T] = T | Mapping[Any, T]
# A count of folds, each row's fold, or the column that holds those.
type Folds = int | str | ArrayLike
type RandomState = int | np.integer | np.random.Generator | np.random.RandomState | None
