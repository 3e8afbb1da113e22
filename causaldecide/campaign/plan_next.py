"""Whether another trial is worth running, from what an analysis leaves in doubt.

Each posterior draw of the choices' true profits is given a simulated trial of every size. The
trial is taken to be as informative per row as the study was. It can change the choice among
today's lists; that it would also improve the model is not counted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causaldecide.campaign.plan import Sizing, sizes_up_to
from causaldecide.core.arrays import Bools, Floats, group_shares, z_value
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.words import Words, chance, percent
from causaldecide.evaluation.comparison import Comparison
from causaldecide.evaluation.posterior import covariance, square_root
from causaldecide.evaluation.verdict import Verdict

# Sizes tried. Up to a million rows, neighbours then differ by about a quarter.
_POINTS = 60
# A gain below this share of what certainty would add is within the simulation's own error.
_SLIGHT = 0.02
# A smaller trial could not be analysed.
_FEWEST_PER_ARM = 25


@dataclass(frozen=True)
class _Trial:
    comparison: Comparison

    @cached_property
    def _now(self) -> tuple[Floats, Floats]:
        """The choices' held-out profits, and their covariance."""
        profits = [choice.profit for choice in self.comparison.choices]
        errors = covariance(self.comparison.rule.sample.sampling, profits)
        return np.array([profit.estimate for profit in profits]), errors

    @cached_property
    def _noise(self) -> tuple[Floats, Floats]:
        """The covariance of a trial of one row, which judges the deployed lists, and two opposite
        draws from it for each of the posterior's."""
        sample = self.comparison.rule.sample
        fixed = [sample.profit.statistic(choice.deployed) for choice in self.comparison.choices]
        errors = sample.headcount() * covariance(sample.sampling, fixed)
        rng = np.random.default_rng(derive_seeds(sample.sampling.random_state, 8)[7])
        draws = rng.standard_normal(self.comparison.draws.shape) @ square_root(errors)
        return errors, np.vstack([draws, -draws])

    @property
    def forgone(self) -> float:
        """What a row gives up by being assigned at random, and not as the action would."""
        comparison, sample = self.comparison, self.comparison.rule.sample
        shares, mean = group_shares(sample.scores.arm, sample.row_people)[1:], comparison.expected
        return max(float(mean[comparison.best] - shares @ mean[comparison.everyone]), 0.0)

    @cached_property
    def _gains(self) -> Floats:
        """Each choice's true profit, by draw, over that of the one now expected to earn most.

        What a near tie forgoes needs no trial, so it is no part of a trial's worth."""
        comparison = self.comparison
        leader = max(comparison.running, key=lambda k: comparison.expected[k])
        return comparison.draws - comparison.draws[:, [leader]]

    @property
    def worth_of_certainty(self) -> float:
        """The expected value of perfect information, per row."""
        return float(self._gains[:, self.comparison.running].max(axis=1).mean())

    def outlook(self, rows: float) -> tuple[float, float]:
        """What the better choice adds per row, and the chance that the matter is then settled."""
        comparison, (errors, noise) = self.comparison, self._noise
        truth, running = np.tile(comparison.draws, (2, 1)), np.array(comparison.running)
        seen, prior = truth + noise / np.sqrt(rows), np.cov(truth.T)
        pull = np.linalg.pinv(prior + errors / rows, 1e-10, hermitian=True) @ prior
        believed = comparison.expected + (seen - truth.mean(axis=0)) @ pull
        chosen = running[believed[:, running].argmax(axis=1)]
        settled = self._settled(seen, rows)
        learnt = np.tile(self._gains, (2, 1))[np.arange(len(truth)), chosen].mean()
        settling = sum((settled[k] & (chosen == k)).mean() for k in running)
        return max(float(learnt), 0.0), float(settling)

    def _settled(self, seen: Floats, rows: float) -> dict[int, bool | Bools]:
        """For each choice, whether the two studies' pooled intervals would bear it out."""
        comparison, (estimates, errors) = self.comparison, self._now
        level, kept = (
            comparison.rule.sample.sampling.level,
            1 / (1 + rows / comparison.rule.sample.headcount()),
        )
        pooled = kept * estimates + (1 - kept) * seen

        def beats(k: int, other: int, among: int) -> Bools:
            variance = kept * (errors[k, k] + errors[other, other] - 2 * errors[k, other])
            bar = z_value(1 - (1 - level) / among) * np.sqrt(max(variance, 0))
            return pooled[:, k] - pooled[:, other] > bar

        return {k: comparison.settles(k, beats) for k in comparison.running}


def size_next_trial(
    verdict: Verdict, population: int, cost_per_row: float, fixed_cost: float, power: float
) -> Sizing:
    """See `Analysis.plan`."""
    trial, words = _Trial(verdict.comparison), verdict.words
    fewest = min(_FEWEST_PER_ARM * verdict.comparison.rule.sample.study.n_arms, population)
    rows = np.unique(np.clip(_two_digits(sizes_up_to(population, _POINTS)), fewest, population))
    learnt, settled = np.transpose([trial.outlook(n) for n in rows])
    cost = rows * (trial.forgone + cost_per_row) + fixed_cost
    curve = pd.DataFrame({"rows": rows.astype(np.int64), "chance_settled": settled, "cost": cost})
    curve["gain"] = (population - rows) * learnt - cost
    certainty = population * trial.worth_of_certainty
    worth_having = max(_SLIGHT * certainty, population * verdict.comparison.tie)
    goals = {"profit": curve[curve["gain"] > worth_having].nlargest(1, "gain")}
    if verdict.recommendation == "undecided":
        goals["power"] = curve[curve["chance_settled"] >= power].head(1)
    table = pd.concat(goals, names=["goal"]).reset_index("goal").reset_index(drop=True)
    headline, *details = _advice(goals, population, certainty, power, words)
    size = int(goals["profit"]["rows"].sum())
    return Sizing(headline, details, size, table, curve, "rows", words)


def _two_digits(sizes: Floats) -> Floats:
    unit = 10.0 ** np.maximum(np.floor(np.log10(sizes)) - 1, 0)
    return np.round(sizes / unit) * unit


def _about(gain: float, words: Words) -> str:
    """A simulated gain is known to two digits at best."""
    return words.worth(float(f"{gain:.2g}"))


def _advice(
    goals: dict[str, pd.DataFrame], population: int, certainty: float, power: float, words: Words
) -> list[str]:
    everyone = words.count(population)
    lines = [f"For {everyone}, another trial is not worthwhile: act on this one."]
    for best in goals["profit"].to_dict("records"):
        lines = [
            f"For {everyone}, another trial is worth running, on about {best['rows']:,} of them.",
            f"Against acting now, expect it to gain {_about(best['gain'], words)}. That is after "
            f"the {words.amount(best['cost'])} given up by running it and assigning them at "
            "random.",
        ]
        if "power" in goals:
            settling = chance(best["chance_settled"])
            lines.append(f"With this study, its chance to settle the matter is {settling}.")
    if "power" in goals:
        needed = [f"about {words.count(n)}" for n in goals["power"]["rows"]]
        takes = needed[0] if needed else f"more than all {everyone}"
        lines.append(f"For a chance of {percent(power)} to settle it, a trial would need {takes}.")
    most = (
        f"would gain only {_about(certainty, words)}" if certainty else "would gain next to nothing"
    )
    return [
        *lines,
        f"Against acting now, even certainty about which of today's choices is best {most}. That "
        "more data might also improve the model is not counted.",
    ]
