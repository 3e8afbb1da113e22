"""`causaldecide plan`."""

from pathlib import Path
from typing import Annotated

import typer

import causaldecide as cd
from causaldecide.cli import options
from causaldecide.cli.options import flag, option
from causaldecide.cli.values import given, read_words
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument

Number = float | None


def plan(
    *,
    analysis: Annotated[
        Path | None, typer.Argument(metavar="[ANALYSIS]", help="From analyze --save.")
    ] = None,
    population: Annotated[int | None, option("COUNT", "All rows that the decision is for.")] = None,
    cost_per_row: Annotated[Number, option("NUMBER", "Of running the trial.")] = None,
    fixed_cost: Annotated[Number, option("NUMBER", "Of running the trial.")] = None,
    power: Annotated[Number, option("SHARE", "Default: 0.8.")] = None,
    base_rate: Annotated[Number, option("NUMBER", "The untreated rate, or mean.")] = None,
    effect: Annotated[Number, option("NUMBER", "A plausible change in it.")] = None,
    effect_sd: Annotated[Number, option("NUMBER", "How far off --effect may be.")] = None,
    sd: Annotated[Number, option("NUMBER", "The standard deviation of an amount.")] = None,
    treated_share: Annotated[Number, option("SHARE", "Default: 0.5.")] = None,
    design_effect: Annotated[Number, option("NUMBER", "Clusters' factor on variance.")] = None,
    holdout: Annotated[bool, flag("--holdout", "Size a campaign's hold-out.")] = False,
    later: Annotated[int | None, option("COUNT", "Rows that the hold-out decides for.")] = None,
    costs: options.Group,
    words: options.Group,
) -> None:
    """Size a first trial, a hold-out, or the next trial.

    The first two need --base-rate and --effect. The next trial needs ANALYSIS and --population, and
    also takes --cost-per-row, --fixed-cost, --power and new costs.
    """
    from causaldecide.cli.costs import CostOptions

    prices = CostOptions(costs)
    shared = given(
        population=population, cost_per_row=cost_per_row, fixed_cost=fixed_cost, power=power
    )
    first = read_words(words) | given(
        base_rate=base_rate, effect=effect, effect_sd=effect_sd, sd=sd, later=later,
        treated_share=treated_share, design_effect=design_effect, holdout=holdout or None,
    )  # fmt: skip
    if analysis is None:
        if base_rate is None or effect is None:
            raise InputError("Give a saved analysis, or both --base-rate and --effect.")
        print(cd.plan(costs=prices.costs(["treated"]), **shared, **first))
        return
    if first:
        raise InputError(f"{argument(next(iter(first)))} is for a first trial, with no analysis.")
    if population is None:
        raise InputError("Give --population, the number of rows that the decision is for.")
    loaded = cd.load(analysis)
    if isinstance(loaded, cd.Model):
        raise InputError(f"{str(analysis)!r} is an exported model. A plan needs analyze --save.")
    if prices:
        loaded = loaded.with_costs(prices.costs(loaded.study.labels[1:], loaded.costs))
    print(loaded.plan(**shared))
