"""Names for the types of what users pass."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causaldecide.core.files import PathLike as PathLike

_T = TypeVar("_T")


class PolarsFrame(Protocol):
    """What we use of a Polars frame, so that Polars need not be installed."""

    def to_pandas(self, **options: bool) -> pd.DataFrame: ...


Frame: TypeAlias = pd.DataFrame | PolarsFrame
ColumnName: TypeAlias = Hashable
ColumnNames: TypeAlias = ColumnName | Sequence[ColumnName]
# A value of a column, such as an arm's name.
Label: TypeAlias = Hashable
# One value for all arms, or a dict of them by arm.
ByArm: TypeAlias = _T | Mapping[Any, _T]
# A count of folds, each row's fold, or the column that holds those.
Folds: TypeAlias = int | str | ArrayLike
RandomState: TypeAlias = int | np.integer | np.random.Generator | np.random.RandomState | None
