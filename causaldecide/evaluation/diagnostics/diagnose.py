"""Running every check on a study and its held-out estimates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats
from causaldecide.core.display import Alert, display
from causaldecide.core.errors import warn
from causaldecide.core.types import RandomState
from causaldecide.core.words import Words
from causaldecide.data.family import BINARY
from causaldecide.data.study import Study
from causaldecide.evaluation.diagnostics import calibration, design_checks, findings
from causaldecide.evaluation.diagnostics.findings import FEW_CLUSTERS as FEW_CLUSTERS
from causaldecide.evaluation.diagnostics.findings import IMBALANCE as IMBALANCE
from causaldecide.evaluation.rules import Rule
from causaldecide.nuisance import cross_fitting
from causaldecide.nuisance.scores import Scores

_SEVERITIES = ("serious", "caution", "note")


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """Each attribute is a data frame, or None if it needs estimates and none were given.

    With several arms, the tables that compare a treated arm with the control have a column ``arm``.

    Attributes
    ----------
    findings
        ``severity`` (serious, caution or note), ``check`` and ``message``, worst first.
    balance, assignment
        Standardised differences between the arms, and the test of random assignment.
    overlap, propensity_by_arm
        Events, effective rows and the propensity's range and histogram, by arm.
    p11_by_arm
        The histogram by arm of the mean outcome if treated (the paper's Figure 4). In a trial the
        arms agree.
    calibration, heterogeneity
        Predicted against observed means and effects by group, and the test that effects vary.
    """

    findings: pd.DataFrame
    balance: pd.DataFrame
    assignment: pd.DataFrame
    overlap: pd.DataFrame
    propensity_by_arm: pd.DataFrame
    p11_by_arm: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    heterogeneity: pd.DataFrame | None = None

    def messages(self, *severities: str) -> list[str]:
        return self.findings.loc[self.findings["severity"].isin(severities), "message"].tolist()

    def warn(self) -> None:
        """Raise the serious findings as warnings."""
        for message in self.messages("serious"):
            warn(message)

    def _repr_html_(self) -> str:
        words = dict(zip(_SEVERITIES, ("Warning", "Caution", "Note"), strict=True))
        alerts: list[Alert | str] = [
            Alert(words[row.severity], row.message) for row in self.findings.itertuples()
        ]
        return display("Diagnostics", *(alerts or ["No check found a problem."]), self.overlap)

    def __repr__(self) -> str:
        lines = [
            f"{row.severity.capitalize()}: {row.message}" for row in self.findings.itertuples()
        ]
        return "\n".join(["Diagnostics", *(lines or ["No check found a problem."])])


def diagnose(study: Study, evaluation: Any = None, *, random_state: RandomState = 0) -> Diagnostics:
    """Check a study, and the learners of an `Evaluation` of it if one is given."""
    chances = _chances(study, evaluation, random_state)
    treated = chances[1:].sum(axis=0)
    rules = [] if evaluation is None else evaluation.rules
    learned = list({rule.learner: rule for rule in rules if rule.learned}.values())

    def of_learners(check: Callable[[Rule], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(map(check, learned), ignore_index=True)

    checks: dict[str, Callable[[], pd.DataFrame]] = {
        "calibration": partial(of_learners, calibration.calibration),
        "heterogeneity": partial(of_learners, calibration.heterogeneity),
        "p11_by_arm": partial(of_learners, calibration.treated_mean_by_arm),
    } if learned else {}  # fmt: skip
    checks |= {
        "balance": partial(design_checks.balance, study, chances),
        "assignment": partial(design_checks.assignment, study),
        "overlap": partial(design_checks.overlap, study, chances),
        "propensity_by_arm": partial(
            design_checks.histogram_by_arm, study, treated, study.arm, study.unit_weights, BINARY
        ),
    }
    done = parallel.side_by_side(list(checks.values()), len(study), "Checking")
    tables = dict(zip(checks, done, strict=True))
    words = Words() if evaluation is None else evaluation.words
    remarks = [
        *findings.of_audit(study),
        *findings.of_confounding(study, tables),
        *findings.of_size(study, tables["overlap"], words),
    ]
    if learned:
        remarks += findings.of_estimates(learned[0].learner, tables, words)
    remarks.sort(key=lambda remark: _SEVERITIES.index(remark.severity))
    return Diagnostics(pd.DataFrame(remarks, columns=findings.Remark._fields), **tables)


def _chances(study: Study, evaluation: Any, random_state: RandomState) -> Floats:
    if evaluation is None or evaluation.scores is None:
        return cross_fitting.propensities(study, random_state=random_state)
    scored = evaluation.sample.study
    if scored is study and len(evaluation.sample) == len(study):
        return evaluation.sample.scores.propensity
    return Scores.read(study, study.align(evaluation.scores, "scores")).propensity
