"""Whether rows could have been in every arm, judged from their estimated chances."""

import numpy as np

from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument
from causaldecide.data import campaigns
from causaldecide.data.assignment import overlap_limits
from causaldecide.data.fences import standardise
from causaldecide.data.study import Study

NO_OVERLAP_SHARE = 0.1
_FEWEST_TO_JUDGE = 100
_LEFT_OFF_SHARE = 0.08


def poor_overlap(study: Study, chance: Floats) -> Bools:
    """In a study of two arms, the rows whose chance of treatment is near 0 or 1."""
    return (np.array([1 - chance, chance]) < overlap_limits(study)[:, None]).any(axis=0)


def is_predictable(study: Study) -> bool:
    """Whether a line in the covariates tells more than a little about a row's arm."""

    def test() -> bool:
        rows = slice(None, None, -(-len(study) // 20_000))
        x, arms = study.encoder.fill(study.x[rows]), np.eye(study.n_arms)[study.arm[rows]]
        x, arms = standardise(x)[0], arms - arms.mean(axis=0)
        slopes = x.T @ arms
        explained = (slopes * np.linalg.solve(x.T @ x + np.eye(x.shape[1]), slopes)).sum(axis=0)
        return bool((explained >= (0.02 + 2 * x.shape[1] / len(x)) * (arms**2).sum(axis=0)).any())

    return len(study) >= _FEWEST_TO_JUDGE and study.remember("predictable", test)


def refuse_no_overlap(study: Study, chances: Floats) -> None:
    limits = overlap_limits(study)
    for arm, name in reversed(list(enumerate(study.arm_names))):
        rows = chances[arm] < limits[arm]
        seen = int((study.arm[rows] == arm).sum())
        if rows.mean() > NO_OVERLAP_SHARE and seen <= rows.sum() * limits.min() / 10:
            remedy = "keep only rows that could have been in either arm"
            if study.n_arms > 2 and arm > 0:
                remedy = f"give each arm's chance in {argument('propensity')}, 0 where not eligible"
            raise InputError(
                f"There is no overlap: {rows.sum():,} of {len(study):,} rows had next to no chance "
                f"of being {name} ({seen:,} of them were), so their effect cannot be estimated. "
                f"Leave out any covariate recorded after treatment, or {remedy}. Did a model "
                f"choose whom to treat? {campaigns.advice()}"
            )
    if (name := campaigns.deciding_score(study)) is not None and is_predictable(study):
        raise InputError(
            f"Treatment follows a cut-off in {name!r}, beyond which nobody was treated, as when a "
            f"model's score chose the list. Those rows are no fair control. {campaigns.advice()}",
            column=name,
        )


def rule_like(study: Study, treated: Floats) -> str | None:
    """Say so if the chance of treatment is a cliff: one level for the chosen, nearly 0 for others.

    Ordinary confounding leaves many rows on the slope in between.
    """
    relative = treated / np.quantile(treated, 0.95)
    low, high = relative < 0.15, relative > 0.75
    if low.mean() < _LEFT_OFF_SHARE or high.sum() < (~low & ~high).sum():
        return None
    rates = [study.w[rows].mean() for rows in (high, low)]
    if rates[0] < 0.5 or rates[1] > 0.05 * rates[0]:
        return None
    return (
        f"Treatment seems to follow a rule: {rates[0]:.0%} of one kind of row were treated, and "
        f"{rates[1]:.1%} of {low.sum():,} others, whose effect these data can hardly show. Did a "
        f"model choose whom to treat? {campaigns.advice()}"
    )
