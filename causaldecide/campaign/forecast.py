"""What a list is expected to earn: the model's own total, corrected by the `ErrorModel`."""

from dataclasses import dataclass, replace

import numpy as np

from causaldecide.campaign.error_model import (
    EFFECT,
    REVENUE,
    TREATED,
    ArmErrorModel,
    ErrorModel,
    calibration_terms,
)
from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.words import Interval
from causaldecide.decision.means import Means
from causaldecide.decision.payoff import Payoff
from causaldecide.decision.stages import Part, of_arm
from causaldecide.inference.cumulants import Cumulants
from causaldecide.inference.intervals import t_quantile, wilson_interval

# So many rows of a list give the mean of each term to within a hundredth of its spread.
SAMPLED_ROWS = 20_000
# The usual least count of events for a regression, and the fewest degrees of freedom at which
# Student's critical value is below 5.
_FEWEST_RARE, _FEWEST_DEGREES = 10, 2
# The untested share is itself a rough fit, so a list is refused only where it is plainly large.
_MOST_UNTESTED = 0.25
# The basis fits a mistake's shape only roughly, so this share of a correction counts as error.
# Without it, a logit's forecasts in the "interaction" world cover 95% and not 98%.
_ROUGHNESS = 0.3
# The correlation of two arms' errors by segment: half of that between contrasts with one control.
_SHARED_BY_SEGMENTS = 0.25
STAKE, SLOPE, COUNT = range(3)


class Forecast:
    """Adds up a list part by part. ``treated`` counts the whole list's rows by treated arm.

    ``sums`` has axes (treated arm, worth, term). A row's worth is its `STAKE`, its `SLOPE` or 1.
    The terms are those of the calibration and then of the basis, and are summed over a sample of
    the rows where those are many. The ``unread`` columns are broken, and count as typical.
    """

    def __init__(self, errors: ErrorModel, treated: Ints, unread: list[int]) -> None:
        self.errors, self.treated, self.unread = errors, treated, unread
        self.profit = self.outcomes = 0.0
        first = errors.arms[0]
        self.revenue = len(first.noise) > REVENUE
        self.sums = np.zeros((len(treated), 3, sum(first.typical.shape)))

    def sampled(self, arm: Ints, treat: Bools, lots: Floats) -> Ints:
        """The rows of a part whose covariates `add` needs."""
        return np.flatnonzero(treat & (lots * self.treated[arm] < SAMPLED_ROWS))

    def add(
        self, part: Part, arm: Ints, treat: Bools, rows: Ints, columns: Floats, studied: Payoff
    ) -> None:
        """``columns`` and the study's payoff ``studied`` are for the `sampled` ``rows``."""
        payoff, means = part.payoff, part.estimates.means
        if self.revenue:
            payoff = payoff.observing("revenue")
        self.profit += of_arm(payoff.ecp(means) if self.revenue else part.ecp, arm)[treat].sum()
        self.outcomes += of_arm(means.effect, arm)[treat].sum()
        plane, some = payoff.take(rows).plane, Means(means.effect[:, rows], means.treated[:, rows])
        ecp, basis = studied.ecp(some), self.errors.basis(columns, self.unread)
        for a in np.unique(arm[rows]):
            fit = self.errors.arms[a]
            terms = np.vstack([calibration_terms(some, ecp, a, fit.edges, fit.centre), basis])
            chosen = arm[rows] == a
            self.sums[a] += (
                np.array([plane.stake * chosen, plane.slope[a] * chosen, chosen]) @ terms.T
            )

    def obstacle(self) -> str | None:
        """Why the study cannot support a forecast for this list, if it cannot."""
        errors = self.errors
        if errors.rare < _FEWEST_RARE:
            return f"Only {errors.rare} rows of the study differ in their outcome from the rest."
        if errors.degrees < _FEWEST_DEGREES:
            return "The study has too few independent clusters."
        untested = sum(
            fit.untested @ np.r_[sums[COUNT, fit.typical.shape[1] :], sums[COUNT, 0]]
            for fit, sums in zip(errors.arms, self._totals(), strict=True)
        )
        if (share := untested / self.treated.sum()) > _MOST_UNTESTED:
            return (
                f"About {min(share, 1):.0%} of the list is like rows that, in the study, had "
                "almost no chance of this treatment or of going without it."
            )
        return None

    def intervals(self, level: float) -> dict[str, Interval]:
        """Of the list's expected profit and extra outcomes."""
        worth = {EFFECT: STAKE, TREATED: SLOPE} | ({REVENUE: COUNT} if self.revenue else {})
        critical = t_quantile(self.errors.degrees, level)
        return {
            "profit": self._interval(self.profit, worth, critical),
            "extra_outcomes": self._interval(self.outcomes, {EFFECT: COUNT}, critical),
        }

    def _totals(self) -> Floats:
        return self.sums * (self.treated / np.maximum(self.sums[:, COUNT, 0], 1))[:, None, None]

    def _interval(self, claimed: float, worth: dict[int, int], critical: float) -> Interval:
        """``worth`` says what each response is multiplied by."""
        by_arm = []
        for fit, sums, count in zip(self.errors.arms, self._totals(), self.treated, strict=True):
            if count:
                exposure = np.zeros((len(fit.noise), sums.shape[1]))
                exposure[list(worth)] = sums[list(worth.values())]
                by_arm.append(_Correction.of(fit, exposure))
        estimate = claimed + sum(arm.amount for arm in by_arm)
        variance = _together([arm.calibration.variance for arm in by_arm], self.errors.shared)
        variance += _together([arm.segment_variance for arm in by_arm], _SHARED_BY_SEGMENTS)
        heaviest = max((arm.calibration for arm in by_arm), key=lambda shape: shape.fourth_ratio)
        cumulants = replace(heaviest, variance=variance)
        return wilson_interval(estimate, cumulants, critical, self.errors.long_tailed)


@dataclass(frozen=True)
class _Correction:
    """One arm's, with the errors that come from its two regressions."""

    amount: float
    calibration: Cumulants
    segment_variance: float

    @classmethod
    def of(cls, arm: ArmErrorModel, exposure: Floats) -> _Correction:
        """``exposure`` has axes (response, term)."""
        first, rest = np.split(exposure, [arm.typical.shape[1]], axis=1)
        pairs = (arm.calibration, first), (arm.segments, rest - first @ arm.typical.T)
        amounts = [(fit.coefficients * terms).sum() for fit, terms in pairs]
        spreads = [terms @ fit.covariance @ terms.T * arm.noise for fit, terms in pairs]
        # A list on a tenth of the study feels each of its events ten times as much as a mean does.
        by_response = np.diag(spreads[0] + spreads[1])
        k = int(by_response.argmax())
        size = by_response[k] / (arm.noise[k, k] * arm.mean_variance * first[k, 0] or np.inf)
        third, fourth, upper = arm.cumulants[k]
        shape = third * size, fourth * size**2, upper if size > 0 else 1 - upper
        return cls(
            sum(amounts),
            Cumulants(max(spreads[0].sum(), 0), *shape),
            max(spreads[1].sum(), 0) + (_ROUGHNESS * amounts[1]) ** 2,
        )


def _together(variances: list[float], correlation: float) -> float:
    """The variance of a sum of equally correlated errors."""
    return float((1 - correlation) * sum(variances) + correlation * np.sqrt(variances).sum() ** 2)
