"""What this layer reads of an `Evaluation` and an `Analysis`, whose classes lie above it."""

from typing import Protocol, runtime_checkable

import pandas as pd

from causaldecide.core.types import ColumnName
from causaldecide.core.words import Words
from causaldecide.data.study import Study
from causaldecide.decision.limits import Capacity
from causaldecide.evaluation.diagnostics.diagnose import Diagnostics
from causaldecide.evaluation.effects import Effects
from causaldecide.evaluation.judging import Request
from causaldecide.evaluation.verdict import Verdict
from causaldecide.learners.base import Learner
from causaldecide.targeting.source import Analysed, Judged, Settings


@runtime_checkable
class Evaluated(Judged, Protocol):
    """An `Evaluation`."""

    request: Request
    notes: list[str]

    def verdict(self, learner: str | None = None) -> Verdict: ...

    def arms(self, learner: str | None = None) -> pd.DataFrame: ...

    def positives_by_arm(self) -> pd.DataFrame: ...

    def break_even(self) -> pd.DataFrame: ...

    def cost_sensitivity(self, learner: str | None = None) -> pd.DataFrame: ...


class AllSettings(Settings, Protocol):
    @property
    def budget(self) -> float | None: ...

    @property
    def capacity(self) -> Capacity: ...

    @property
    def revenue(self) -> ColumnName: ...

    @property
    def random_state(self) -> int: ...


class Reported(Analysed, Protocol):
    """An `Analysis`."""

    @property
    def settings(self) -> AllSettings: ...

    @property
    def evaluation(self) -> Evaluated: ...

    @property
    def judged(self) -> Study: ...

    @property
    def test(self) -> Study | None: ...

    @property
    def learner(self) -> Learner: ...

    @property
    def words(self) -> Words: ...

    @property
    def effects(self) -> Effects: ...

    @property
    def diagnostics(self) -> Diagnostics: ...
