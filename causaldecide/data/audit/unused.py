"""Does the arm depend on a column that the analysis does not use, such as a period or a phase?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools
from causaldecide.core.errors import listing, warn
from causaldecide.core.spelling import argument, call
from causaldecide.core.types import ColumnName
from causaldecide.data.audit.baseline import Baseline, assigned_rows, assigned_whole
from causaldecide.data.audit.group_tests import least_p_value
from causaldecide.data.audit.pattern import LEVEL, PLAINLY_ABSENT, Pattern
from causaldecide.data.finding import Finding
from causaldecide.data.observations import Observations

# A bias of this many standard errors takes a 95% interval's coverage down to 92%.
_MATERIAL_SHIFT = 0.5
# With less of the control than this off the list, the test of a material shift serves.
_OFF_LIST_SHARE = 0.05


def campaign_advice() -> str:
    return (
        "If a model chose whom to treat, use "
        f"{call('measure', 'decisions', 'results', 'costs')} to learn what the campaign earned. To "
        "fit, keep only the rows that could have been in either arm."
    )


def _unused(sample: Observations) -> dict[ColumnName, pd.Series]:
    """The columns without a role, and any level of the index that has a name or holds dates."""
    levels = map(sample.index.get_level_values, range(sample.index.nlevels))
    named = [level for level in levels if level.name is not None or level.dtype.kind == "M"]
    unused = {level.name or "index": level.to_series() for level in named}
    unused = {name: values for name, values in unused.items() if name not in sample.data}
    return unused | {name: sample.data[name] for name in sample.unused_columns()}


def _patterns(baseline: Baseline) -> list[tuple[ColumnName, Pattern]]:
    """The unused columns that say more of the arm than the analysis knows, strongest first."""
    sample = baseline.sample

    def scan() -> Iterator[tuple[float, ColumnName, Pattern]]:
        for name, values in _unused(sample).items():
            pattern = Pattern.of(values, sample.encoder.missing, sample.arm, sample.n_arms)
            if pattern is not None:
                residuals = sample.in_arm - baseline.allowed
                p_value = least_p_value(pattern.bins, residuals)
                if pattern.ordered and pattern.is_code:
                    p_value = min(p_value, least_p_value(pattern.codes, residuals))
                if p_value < LEVEL and not pattern.follows(sample.y):
                    yield p_value, name, pattern

    ranked = sample.remember("patterns", lambda: sorted(scan(), key=lambda row: row[0]))
    return [(name, pattern) for _, name, pattern in ranked]


def columns_that_limit_arms(study: Observations, baseline: Baseline) -> list[ColumnName]:
    """A column within which rows must be compared, as an arm was on offer in some of it only."""
    for name, pattern in [] if study.chances_are_given else _patterns(baseline):
        if pattern.limits_arms and name in study.data:
            absent = ((pattern.counts == 0) & (pattern.expected >= PLAINLY_ABSENT)).any(axis=1)
            message = (
                f"No row had {listing(np.array(study.labels, dtype=object)[absent])} at some "
                f"values of {name!r}, as when an arm is added late. Rows are compared within "
                f"{name!r}, and an arm only with rows that could have had it."
            )
            remedy = f"To say so yourself, pass {argument('adjust_for', name)}."
            finding = study.record(Finding("blocks", name, message, remedy, "corrected"))
            if finding.status == "corrected":
                warn(finding.text)
                return [name]
    return []


def question_unused_columns(study: Observations, baseline: Baseline) -> None:
    if not (patterns := _patterns(baseline)):
        return
    sample = baseline.sample
    varying_chances = baseline.confounded or len(np.unique(baseline.designed[0])) > len(sample) / 10
    # The whole study has smaller standard errors than the sample that the shift is measured on.
    material = _MATERIAL_SHIFT * np.sqrt(len(sample) / assigned_rows(study).sum())
    for name, pattern in patterns:
        if f"blocks:{name}" in [finding.name for finding in study.findings]:
            continue
        if assigned_whole(sample, pattern.groups):
            # A copy of the treatment parts the arms too, and so does an id in a sorted file.
            if pattern.ordered and pattern.planned and _outcome_trends(baseline, pattern):
                study.record(
                    _campaign(sample, name, pattern, pattern.counts[0] > pattern.counts[1:].sum(0))
                )
        elif _is_list(pattern):
            study.record(_campaign(sample, name, pattern, pattern.off_list))
        elif varying_chances and pattern.flag_or_measurement:
            # Where the chances follow the covariates, such results take on every shape.
            continue
        elif pattern.planned and baseline.shift(pattern.groups) > material:
            study.record(_uneven(study, sample, name, pattern))


def _is_list(pattern: Pattern) -> bool:
    """Whether some of the controls had no chance of treatment, and others had."""
    control, others = pattern.counts[0], pattern.counts[:, ~pattern.off_list]
    # Without controls among the others, the column is a copy of the treatment.
    many = control[pattern.off_list].sum() >= _OFF_LIST_SHARE * control.sum()
    if not many or others[0].sum() <= others.sum() / 100:
        return False
    # Beyond a list's cut-off the rate of treatment is at once near its height.
    rates = 1 - others[0] / others.sum(axis=0)
    return not pattern.ordered or (
        pattern.planned and (pattern.dates or rates.min() > rates.max() / 2)
    )


def _outcome_trends(baseline: Baseline, pattern: Pattern) -> bool:
    """Whether the outcome goes with the column within the arms, by four standard errors."""
    sample = baseline.sample
    table = pd.DataFrame(
        {"rank": pd.Series(pattern.values).rank(), "y": sample.y - baseline.prognosis}
    )
    within = table - table.groupby(sample.arm).transform("mean")
    products = within["rank"] * within["y"]
    return bool(abs(products.sum()) > 4 * np.linalg.norm(products))


def _where(sample: Observations, name: ColumnName, pattern: Pattern, group: int) -> str:
    rows = np.flatnonzero((pattern.groups == group) & ~pattern.blank)
    ends = [rows[pattern.values[rows].argmin()], rows[pattern.values[rows].argmax()]]
    low, high = (
        f"{value:.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
        for value in _unused(sample)[name].iloc[ends].tolist()
    )
    return f"where it is {low}" + f" to {high}" * (pattern.ordered and low != high)


def _campaign(sample: Observations, name: ColumnName, pattern: Pattern, off_list: Bools) -> Finding:
    counts, largest = pattern.counts, int((pattern.counts[0] * off_list).argmax())
    rates = [counts[1:, side].sum() / counts[:, side].sum() for side in (off_list, ~off_list)]
    message = (
        f"Column {name!r} marks {counts[:, off_list].sum() / len(sample):.0%} of the rows as "
        f"having had next to no chance of treatment, as a campaign's list does: {rates[0]:.1%} "
        f"were treated {_where(sample, name, pattern, largest)}, and {rates[1]:.0%} elsewhere. "
        "Those rows are no fair control for the others."
    )
    return Finding("campaign", name, message, campaign_advice())


def _uneven(
    study: Observations, sample: Observations, name: ColumnName, pattern: Pattern
) -> Finding:
    shares, sizes = pattern.counts / pattern.counts.sum(axis=0), pattern.counts.sum(axis=0)
    large = np.flatnonzero(sizes >= min(np.median(sizes), sizes.max() / 4))
    arm = 1 + int(np.ptp(shares[1:, large], axis=1).argmax())
    low, high = large[shares[arm, large].argmin()], large[shares[arm, large].argmax()]
    message = (
        f"The arm depends on {name!r}, which the analysis does not allow for: "
        f"{shares[arm, low]:.0%} of rows were in the {study.arm_names[arm]} arm "
        f"{_where(sample, name, pattern, low)}, and {shares[arm, high]:.0%} "
        f"{_where(sample, name, pattern, high)}. The outcome differs along it too, so the effect "
        "would be biased."
    )
    chances = f", and {argument('propensity', 'randomized')}" * study.chances_are_given
    in_index = " after making the index a column" * (name not in study.data)
    remedy = (
        f"If it was fixed before treatment, as a period or a site is, pass "
        f"{argument('adjust_for', name)}{chances}{in_index}. If it is a result of treatment, drop "
        "the column."
    )
    return Finding("assignment", name, message, remedy)
