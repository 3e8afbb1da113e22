"""What a list is expected to earn: the model's own total, corrected by the held-out `Evidence`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from causaldecide.campaign.evidence import (
    EFFECT,
    REVENUE,
    TREATED,
    ArmEvidence,
    Evidence,
    calibration_terms,
)
from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.decision.means import Means
from causaldecide.decision.payoff import Line, Payoff
from causaldecide.decision.stages import Part, of_arm
from causaldecide.inference.intervals import INTERVAL_COLUMNS, Errors, Events

SAMPLED_ROWS = 20_000
_FEWEST_RARE = 10
_FEWEST_DEGREES = 2
_MOST_UNTESTED = 0.25
# The basis fits a mistake's shape only roughly, so this share of a correction counts as error.
_ROUGHNESS = 0.3
_SHARED_BY_SEGMENTS = 0.25
STAKE, SLOPE, COUNT = range(3)


class Forecast:
    """Adds up a list part by part. ``treated`` counts the whole list's rows by treated arm.

    ``sums`` has axes (treated arm, worth, term). A row's worth is its `STAKE`, its `SLOPE` or 1.
    The terms are those of the calibration and then of the basis, and are summed over a sample of
    the rows where those are many. The ``unread`` columns are broken, and count as typical.
    """

    def __init__(self, evidence: Evidence, treated: Ints, unread: list[int]) -> None:
        self.evidence, self.treated, self.unread = evidence, treated, unread
        self.profit = self.outcomes = 0.0
        first = evidence.arms[0]
        self.revenue = len(first.noise) > REVENUE
        self.sums = np.zeros((len(treated), 3, sum(first.typical.shape)))

    def sampled(self, arm: Ints, treat: Bools, lots: Floats) -> Ints:
        """The rows of a part whose covariates `add` needs."""
        return np.flatnonzero(treat & (lots * self.treated[arm] < SAMPLED_ROWS))

    def add(
        self, part: Part, arm: Ints, treat: Bools, rows: Ints, columns: Floats, studied: Payoff
    ) -> None:
        """``columns`` and the study's payoff ``studied`` are for the `sampled` ``rows``."""
        payoff, means = part.payoff, part.found.means
        if self.revenue:
            nothing = np.zeros((len(payoff.cost.fixed), 1))
            payoff = replace(payoff, benefit=Line(nothing, nothing))
        self.profit += of_arm(payoff.ecp(means) if self.revenue else part.ecp, arm)[treat].sum()
        self.outcomes += of_arm(means.effect, arm)[treat].sum()
        plane, some = payoff.take(rows).plane, Means(means.effect[:, rows], means.treated[:, rows])
        ecp, basis = studied.ecp(some), self.evidence.basis(columns, self.unread)
        for a in np.unique(arm[rows]):
            own = self.evidence.arms[a]
            terms = np.vstack([calibration_terms(some, ecp, a, own.edges, own.centre), basis])
            chosen = arm[rows] == a
            self.sums[a] += (
                np.array([plane.stake * chosen, plane.slope[a] * chosen, chosen]) @ terms.T
            )

    def obstacle(self) -> str | None:
        """Why the study cannot support a forecast for this list, if it cannot."""
        evidence = self.evidence
        if evidence.rare < _FEWEST_RARE:
            return f"Only {evidence.rare} rows of the study differ in their outcome from the rest."
        if evidence.degrees < _FEWEST_DEGREES:
            return "The study has too few independent clusters."
        untested = sum(
            own.untested @ np.r_[sums[COUNT, own.typical.shape[1] :], sums[COUNT, 0]]
            for own, sums in zip(evidence.arms, self._totals(), strict=True)
        )
        if (share := untested / self.treated.sum()) > _MOST_UNTESTED:
            return (
                f"About {min(share, 1):.0%} of the list is like rows that, in the study, had "
                "almost no chance of this treatment or of going without it."
            )
        return None

    def intervals(self, level: float) -> dict[str, dict[str, float]]:
        """Of the list's expected profit and extra outcomes."""
        worth = {EFFECT: STAKE, TREATED: SLOPE} | ({REVENUE: COUNT} if self.revenue else {})
        z = float(stdtrit(self.evidence.degrees, 0.5 + level / 2))
        return {
            "profit": self._interval(self.profit, worth, z),
            "extra_outcomes": self._interval(self.outcomes, {EFFECT: COUNT}, z),
        }

    def _totals(self) -> Floats:
        return self.sums * (self.treated / np.maximum(self.sums[:, COUNT, 0], 1))[:, None, None]

    def _interval(self, claimed: float, worth: dict[int, int], z: float) -> dict[str, float]:
        """``worth`` says what each response is multiplied by."""
        found = []
        for own, sums, count in zip(self.evidence.arms, self._totals(), self.treated, strict=True):
            if count:
                exposure = np.zeros((len(own.noise), sums.shape[1]))
                exposure[list(worth)] = sums[list(worth.values())]
                found.append(_Correction.of(own, exposure))
        estimate = claimed + sum(own.amount for own in found)
        variance = _together([own.calibration for own in found], self.evidence.shared)
        variance += _together([own.segments for own in found], _SHARED_BY_SEGMENTS)
        largest = max(found, key=lambda own: own.events.jump)
        errors = Errors(variance, largest.upward, largest.events)
        ends = errors.around(estimate, z, self.evidence.long_tailed)
        return dict(
            zip(INTERVAL_COLUMNS, map(float, (estimate, variance**0.5, *ends)), strict=True)
        )


@dataclass(frozen=True)
class _Correction:
    """One arm's, with the variances that come from its two regressions."""

    amount: float
    calibration: float
    segments: float
    events: Events
    upward: float

    @classmethod
    def of(cls, own: ArmEvidence, exposure: Floats) -> "_Correction":
        """``exposure`` has axes (response, term)."""
        first, rest = np.split(exposure, [own.typical.shape[1]], axis=1)
        apart = rest - first @ own.typical.T
        pairs = (own.calibration, first), (own.segments, apart)
        amounts = [(fit.coefficients * terms).sum() for fit, terms in pairs]
        spreads = [terms @ fit.covariance @ terms.T * own.noise for fit, terms in pairs]
        # A list on a tenth of the study feels each of its events ten times as much as a mean does.
        by_response = np.diag(spreads[0] + spreads[1])
        k = int(by_response.argmax())
        reach = by_response[k] / (own.noise[k, k] * own.mean_variance * first[k, 0] or np.inf)
        skew, jump, upward = own.events[k]
        return cls(
            sum(amounts),
            max(spreads[0].sum(), 0),
            max(spreads[1].sum(), 0) + (_ROUGHNESS * amounts[1]) ** 2,
            Events(skew * reach, jump * reach**2),
            upward if reach > 0 else 1 - upward,
        )


def _together(variances: Any, correlation: float) -> float:
    """The variance of a sum of equally correlated errors."""
    return float((1 - correlation) * sum(variances) + correlation * np.sqrt(variances).sum() ** 2)
