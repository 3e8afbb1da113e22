"""`plan`: how large a trial or a hold-out should be."""

from typing import TYPE_CHECKING

import pandas as pd

from causaldecide import reporting
from causaldecide.campaign.plan import Contrast, Design, Sizing, size_trial
from causaldecide.core.display import display
from causaldecide.core.errors import InputError, check_count, check_level, check_number, listing
from causaldecide.core.spelling import argument, kind_of
from causaldecide.core.words import RowName
from causaldecide.decision.costs import CostBenefit, compile_payoff
from causaldecide.evaluation.sample import words_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plan(Sizing):
    """The result of `plan` and of `Analysis.plan`. ``size`` is the size that it advises."""

    def summary(self) -> pd.DataFrame:
        """A row for each ``goal`` that can be met, with the size that meets it.

        ``power`` is the chance of a significant effect, ``chance_settled`` that of a clear
        verdict, and ``gain`` the expected profit against having no trial.
        """
        return self.table.copy()

    def lines(self) -> list[str]:
        return [self.headline, *self.details]

    def plot(self, kind: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw the ``"gain"`` or the ``"power"`` against the size, and return the axes."""
        return reporting.plot_plan(self, kind, ax)

    def _repr_html_(self) -> str:
        return display(self.headline, *self.details, self.table if len(self.table) else None)

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def plan(
    base_rate: float,
    effect: float,
    costs: CostBenefit | None = None,
    *,
    population: int | None = None,
    sd: float | None = None,
    effect_sd: float | None = None,
    holdout: bool = False,
    later: int | None = None,
    treated_share: float = 0.5,
    design_effect: float = 1.0,
    cost_per_row: float = 0.0,
    fixed_cost: float = 0.0,
    power: float = 0.8,
    level: float = 0.95,
    row_name: RowName | None = None,
    outcome_name: str | None = None,
    currency: str | None = None,
) -> Plan:
    """Size a first trial, or the hold-out of a campaign, by power and by profit.

    The summary has up to three goals. ``"power"`` detects the effect. ``"break_even"``, which
    needs costs, shows whether treating pays. ``"profit"``, which needs a population, earns the most
    from testing on some rows and giving the rest the better choice (Feit and Berman, 2019).

    Parameters
    ----------
    base_rate, effect : number
        The outcome's rate or mean without treatment, and a plausible change in it.
    costs : CostBenefit, optional
        Without them, profit counts outcomes in the direction of ``effect``.
    population : int, optional
        All the rows that the decision is for, those of the trial included.
    sd : number, optional
        The standard deviation of an amount. Without it the outcome is binary.
    effect_sd : number, optional
        How far off ``effect`` may be, as a standard deviation. By default the effect's own size.
    holdout : bool
        Treat the whole ``population`` but for a control group, and size that group. Its result
        decides for ``later`` rows, by default as many again.
    design_effect : number
        By what factor clusters inflate the variance. Below 1 for the gain from covariates.
    cost_per_row, fixed_cost : number
        Of running the trial, beyond the treatment's own costs.
    row_name, outcome_name, currency : str, optional
        As in `analyze`.

    Examples
    --------
    >>> import causaldecide as cd
    >>> costs = cd.CostBenefit.campaign(value=100, contact=1.5)
    >>> plan(0.10, 0.02, costs, population=200_000).summary()[["goal", "rows"]]
             goal    rows
    0       power    7682
    1  break_even  122858
    2      profit    8865
    """
    effect = check_number("effect", effect)
    priced, direction = costs is not None, "fewer" if effect < 0 else "more"
    costs = _check_costs(costs if costs is not None else CostBenefit.outcomes(direction))
    means = _means(check_number("base_rate", base_rate), effect, sd)
    spread = _positive("effect_sd", abs(effect) if effect_sd is None else effect_sd)
    payoff = compile_payoff(costs, None)
    control, treated = payoff.value.per_outcome[:, 0]
    if treated == 0:
        raise InputError("Under these costs the effect does not matter.", argument="costs")
    profit = payoff.plane.ecp(effect, base_rate + effect).item()
    size = None if population is None else check_count("population", population, 10, 1e10)
    design = Design(
        effect=Contrast(effect, (1.0, 1.0), means, sd),
        profit=Contrast(profit, (treated, control), means, sd),
        profit_sd=abs(treated) * spread,
        design_effect=_positive("design_effect", design_effect),
        treated_share=check_number("treated_share", treated_share, 0.001, 0.999),
        population=size,
        later=_later_rows(holdout, later, size),
        cost_per_row=check_number("cost_per_row", cost_per_row, 0),
        fixed_cost=check_number("fixed_cost", fixed_cost, 0),
        level=check_level(level),
    )
    name = outcome_name or ("events" if sd is None else "the outcome")
    words = words_for(costs, (row_name, name, currency), None, binary=sd is None)
    return Plan(**vars(size_trial(design, check_power(power), priced, words)))


def check_power(power: float) -> float:
    return check_number("power", power, 0.1, 0.999)


def _positive(name: str, value: float) -> float:
    if check_number(name, value, 0) == 0:
        fix = " Say how large the effect might be." * (name == "effect_sd")
        raise InputError(f"{argument(name)} must be above 0.{fix}", argument=name)
    return float(value)


def _check_costs(costs: object) -> CostBenefit:
    if not isinstance(costs, CostBenefit):
        raise InputError(
            f"A plan compares one treatment with the control, so {argument('costs')} must be one "
            f"CostBenefit; found {kind_of(costs)}.",
            argument="costs",
        )
    if costs.columns:
        raise InputError(
            f"A plan has no rows to read {listing(costs.columns)} from. Give the average value in "
            "place of each column.",
            argument="costs",
        )
    return costs


def _means(base_rate: float, effect: float, sd: float | None) -> tuple[float, float]:
    """With treatment and without."""
    treated = base_rate + effect
    if sd is not None:
        _positive("sd", sd)
    elif not (0 < base_rate < 1 and 0 < treated < 1):
        raise InputError(
            f"Rates lie between 0 and 1, but {argument('base_rate')} is {base_rate:g}, and "
            f"{treated:g} with the effect. Write 5% as 0.05. For an amount, give {argument('sd')}.",
            argument="base_rate",
        )
    return treated, base_rate


def _later_rows(holdout: bool, later: int | None, population: int | None) -> int | None:
    if not isinstance(holdout, bool):
        raise InputError(
            f"{argument('holdout')} says whether to size a hold-out; found {kind_of(holdout)}. "
            f"Give {argument('holdout', True)}.",
            argument="holdout",
        )
    if not holdout and later is not None:
        raise InputError(
            f"{argument('later')} needs {argument('holdout', True)}.", argument="later"
        )
    if holdout and population is None:
        raise InputError(
            f"A hold-out needs {argument('population')}, the size of the campaign.",
            argument="population",
        )
    return None if not holdout else population if later is None else check_count("later", later)
