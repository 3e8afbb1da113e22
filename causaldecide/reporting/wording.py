"""The decision in plain words, with totals for a campaign the size of the judged study."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causaldecide.evaluation.verdict import Interval, spell

if TYPE_CHECKING:
    from causaldecide.api.analysis import Analysis

_TELLING_DIFFERENCE = 0.3


def rounded(interval: Interval, times: float = 1) -> tuple[str, str]:
    """A figure and its interval, with no digits finer than the interval warrants."""
    scaled = {key: times * interval[key] for key in ("estimate", "conf_low", "conf_high")}
    if (reach := (scaled["conf_high"] - scaled["conf_low"]) / 2) >= 100:
        scaled = {key: round(v, 1 - int(np.log10(reach))) for key, v in scaled.items()}
    middle, _, ends = spell(scaled).replace("-", "\N{MINUS SIGN}").partition(" (")
    return middle, ends.removesuffix(")")


def trait_name(trait: Any) -> str:
    """A row of `Analysis.profile`."""
    return str(trait.covariate) if pd.isna(trait.level) else f"{trait.covariate} = {trait.level}"


def leading_covariates(analysis: "Analysis", profile: pd.DataFrame) -> list[Any]:
    """The covariates, those that most set the treated apart first."""
    return list(dict.fromkeys([*profile["covariate"], *analysis.study.covariates]))


def whom(profile: pd.DataFrame) -> str:
    """One sentence on what sets the treated apart, or none if nothing does."""
    telling = profile[profile["difference"].abs() >= _TELLING_DIFFERENCE]
    traits = []
    for trait in telling.drop_duplicates("covariate").head(3).itertuples():
        less, more = ("lower", "higher") if pd.isna(trait.level) else ("less often", "more often")
        traits.append(f"“{trait_name(trait)}” {more if trait.difference > 0 else less}")
    if not traits:
        return ""
    listed = " and ".join(filter(None, [", ".join(traits[:-1]), traits[-1]]))
    return f"Compared with the rest, those treated have {listed}."


@dataclass(frozen=True)
class Choice:
    name: str
    treated: float
    profit: Interval | None
    advised: bool


@dataclass(frozen=True)
class Decision:
    """``choices`` hold profits per row, which ``rows`` turns into the campaign's."""

    headline: str
    explanation: str
    limits: str
    choices: list[Choice]
    rows: int
    noun: str

    @classmethod
    def of(cls, analysis: "Analysis") -> "Decision":
        verdict, own, study = analysis.verdict, analysis.settings, analysis.judged
        advice, rows = verdict.recommendation, len(study)
        count = rows if own.unit is None else int(study.groups(own.unit, "unit").max()) + 1
        noun = "rows" if own.unit is None else f"groups of “{own.unit}”"
        choices = [Choice("Target", count * verdict.share, verdict.profit, advice == "target")]
        untargeted = advice == "treat_all"
        if verdict.constrained:
            name = "A random list of equal spend"
            choices.append(Choice(name, np.nan, verdict.untargeted, untargeted))
        everyone = "Treat everyone" + " (ignoring the limit)" * verdict.constrained
        choices += [
            Choice(everyone, count, verdict.everyone, untargeted and not verdict.constrained),
            Choice("Treat nobody", 0, None, advice == "treat_none"),
        ]
        limits = [
            text.format(value)
            for text, value in (
                ("a budget of {:,.10g}", own.budget),
                ("a capacity of {:,.0f}", own.capacity),
            )
            if value not in (None, np.inf)
        ]
        size = f"about {count * verdict.share:,.0f} of {count:,} {noun}"
        explanation = _explanation(analysis, size)
        return cls(verdict.headline, explanation, " and ".join(limits), choices, rows, noun)


def _explanation(analysis: "Analysis", size: str) -> str:
    verdict = analysis.verdict

    def total(interval: Interval) -> str:
        return "{} ({})".format(*rounded(interval, len(analysis.judged)))

    rival = "a random list of equal spend" if verdict.constrained else "treating everyone"
    targeting = f"{size}, for an expected profit of {total(verdict.profit)}"
    against = f"Against {rival}, targeting changes profit by {total(verdict.advantage)}."
    if verdict.recommendation == "target":
        return f"Treat {targeting}. {against}"
    if verdict.recommendation == "treat_all":
        return f"Expect a profit of {total(verdict.untargeted)} from {rival}. {against}"
    return (
        f"Targeting would treat {targeting}. "
        f"The expected profit of {rival} is {total(verdict.untargeted)}."
    )
