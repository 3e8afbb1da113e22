"""`diagnose`: reasons to distrust a study or its estimates."""

from collections.abc import Mapping

from causaldecide.api.evaluate import evaluate
from causaldecide.api.evaluation import Evaluation
from causaldecide.core.types import Frame, RandomState
from causaldecide.data.study import Study, check_study
from causaldecide.decision.costs import CostBenefit
from causaldecide.evaluation.diagnostics import diagnose as checks


def diagnose(
    study: Study,
    estimates: Evaluation | Frame | Mapping[str, Frame] | None = None,
    *,
    random_state: RandomState = 0,
) -> checks.Diagnostics:
    """List the audit's findings, with tables of balance and overlap, and check any estimates.

    Parameters
    ----------
    study : Study
    estimates : DataFrame, dict of them, or Evaluation, optional
        Held-out estimates, such as those of `cross_predict`.

    Examples
    --------
    >>> import causaldecide as cd
    >>> study = cd.datasets.simulate("confounded", 3000).study(propensity="randomized")
    >>> diagnose(study).findings.iloc[0][["severity", "check"]].tolist()
    ['serious', 'assignment']
    """
    check_study(study, answered=False)
    if estimates is not None and not isinstance(estimates, Evaluation):
        counting = CostBenefit(b11=1, b10=1)
        estimates = evaluate(
            study, estimates, counting, rankers=("ite",), random_state=random_state
        )
    return checks.diagnose(study, estimates, random_state=random_state)
