"""The problems on which learners are compared: rows to fit, rows to predict, and a judge."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks import acic, arm_worlds, real_data, worlds
from causaldecide.decision.costs import compile_payoff
from causaldecide.decision.means import Means

Found = dict[str, Any]
NEW_ROWS = 5000


@dataclass(frozen=True)
class Problem:
    """``name`` tells problems apart, and ``world`` is what they are averaged by. ``judge`` takes a
    method's ``ite`` and ``p11`` (the treated mean), and perhaps their errors."""

    name: str
    world: str
    held_out: bool
    study: cd.Study
    new: pd.DataFrame
    judge: Callable[[Found], dict[str, float]]


def as_found(means: Means) -> Found:
    names = "ite", "p11", "ite_se", "p11_se", "ite_p11_cov"
    arrays = means.effect, means.treated, means.effect_se, means.treated_se, means.covariance
    return {name: own.squeeze() for name, own in zip(names, arrays, strict=True) if own is not None}


def score(found: Found, new: Any) -> dict[str, float]:
    """Judge estimates for a two-arm `Simulation`."""
    payoff = compile_payoff(new.costs, None)
    means = Means(*map(found.get, ("ite", "p11", "ite_se", "p11_se", "ite_p11_cov")))
    truth = {name: new.truth[name].to_numpy() for name in ("ite", "p11")}
    truth["ecp"] = new.costs.ecp(truth["ite"], truth["p11"])
    found = found | {"ecp": payoff.ecp(means)[0]}
    if "p11_se" in found:
        found["ecp_se"] = payoff.ecp_se(means)
    row = {"lost": 1 - truth["ecp"][found["ecp"] > 0].sum() / truth["ecp"].clip(0).sum()}
    for name, true in truth.items():
        error, prefix = found[name] - true, "" if name == "ite" else f"{name} "
        row[f"{prefix}RMSE"] = np.sqrt(np.mean(error**2))
        if (se := found.get(f"{name}_se")) is not None:
            row[f"{prefix}coverage"] = np.mean(np.abs(error) <= 1.96 * se)
            row[f"{prefix}width"] = 2 * 1.96 * se.mean()
    return row


def two_arms(named: dict[str, Any], rows: int, seeds: Sequence[int]) -> Iterator[Problem]:
    for seed, (name, world) in product(seeds, named.items()):
        study = cd.datasets.simulate(world, rows, random_state=seed).study()
        new = cd.datasets.simulate(world, NEW_ROWS, random_state=1000 + seed)
        held_out, judge = name in worlds.HELD_OUT, partial(score, new=new)
        yield Problem(f"{name}-{rows}-{seed}", name, held_out, study, new.data, judge)


def any_arms(named: dict[str, Any], rows: int, seeds: Sequence[int]) -> Iterator[Problem]:
    for seed, (name, world) in product(seeds, named.items()):
        own = arm_worlds.simulate(world, rows, seed)
        new = arm_worlds.simulate(world, NEW_ROWS, 1000 + seed)
        study = cd.Study(
            own.data, outcome="y", treatment="arm", control=0, covariates=own.covariates
        )
        held_out, judge = name in arm_worlds.HELD_OUT, partial(_by_effect, new.score)
        yield Problem(f"{name}-{rows}-{seed}", name, held_out, study, new.data, judge)


def _by_effect(judge: Callable[..., dict[str, float]], found: Found) -> dict[str, float]:
    return judge(np.atleast_2d(found["ite"]), found.get("ite_se"))


def acic_2016(outcome: str, rows: int, seeds: Sequence[int]) -> Iterator[Problem]:
    """The settings have their own rows, and are judged on them."""
    for number in acic.TUNING + acic.HELD_OUT:
        setting = acic.load(real_data.DATA, number, outcome)
        study = cd.Study(setting.data, outcome="y", treatment="w", covariates=setting.covariates)

        def judge(found: Found, setting: acic.Setting = setting) -> dict[str, float]:
            return setting.score(found["ite"], found.get("ite_se"))

        name, held_out = f"acic-{number}-{outcome}", number in acic.HELD_OUT
        yield Problem(name, str(number), held_out, study, setting.data, judge)


def wide(rows: int, seeds: Sequence[int]) -> Iterator[Problem]:
    """One strong step among many covariates of noise, in 3,000 rows."""
    kinds = {"300 numbers": (300, 0), "1,000 numbers": (1000, 0), "12 and 5 categories": (12, 5)}
    for seed, (name, (numbers, categories)) in product(seeds, kinds.items()):
        own, new = (
            cd.datasets.simulate(worlds.ONE_STEP, 3000, n_covariates=numbers, random_state=state)
            for state in (seed, 1000 + seed)
        )
        rng, labels = np.random.default_rng(seed), np.char.add("level ", np.arange(100).astype(str))
        for sim, k in product((own, new), range(categories)):
            sim.data[f"c{k}"] = rng.choice(labels, 3000)
        study = own.study(covariates=[*own.covariates, *own.data.filter(regex=r"^c\d")])
        yield Problem(f"{name}-{seed}", name, False, study, new.data, partial(score, new=new))


@dataclass(frozen=True)
class Suite:
    problems: Callable[[int, Sequence[int]], Iterator[Problem]]
    peers: tuple[str, ...]
    seeds: tuple[int, ...] = (1,)


_LIGHT_GRF = "grf, 500 trees"
SUITES = {
    "two-arms": Suite(
        partial(two_arms, cd.datasets.WORLDS | worlds.PUBLISHED),
        ("plain grf", "EconML", "CausalML", "logit"),
        (1, 2),
    ),
    "deep": Suite(partial(two_arms, worlds.DEEP), (_LIGHT_GRF,)),
    "offers": Suite(partial(any_arms, arm_worlds.OFFERS), (_LIGHT_GRF, "EconML", "CausalML")),
    "amounts": Suite(partial(any_arms, arm_worlds.AMOUNTS), (_LIGHT_GRF, "CausalML")),
    "acic-amount": Suite(partial(acic_2016, "y"), ("BART", _LIGHT_GRF)),
    "acic-binary": Suite(partial(acic_2016, "event"), ("BART", _LIGHT_GRF)),
    "wide": Suite(wide, (_LIGHT_GRF,), (1, 2)),
}
