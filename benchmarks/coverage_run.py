"""One run of the coverage study: simulate, evaluate, and set each interval beside its truth."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks import coverage_truth as truth
from causaldecide.evaluation.policies import chosen_cutoff

CAPACITY, BUDGET_SHARE = 0.2, 0.15
POINTS = [10, 25, 50, 75]
Check = tuple[str, float, float]


class Recording:
    """Keeps each fold model's estimates for the population, which define the truth."""

    x: ClassVar[Any]
    seen: ClassVar[list[Any]]

    def _fit(self: Any, study: cd.Study) -> None:
        super()._fit(study)  # type: ignore[misc]
        means = self._estimate(Recording.x, 0.95).within(study.family)
        Recording.seen.append((means.effect[0], means.treated[0]))


class RecordedT(Recording, cd.TLearner): ...


class RecordedForest(Recording, cd.CausalForest): ...


# Each mode refits a learner under a scheme. The mode "fixed" judges a model that never changes.
MODES: dict[str, tuple[Any, str]] = {
    "logit": (RecordedT(), "sequential"),
    "forest": (RecordedForest(n_jobs=1), "sequential"),
    "logit-jackknife": (RecordedT(), "jackknife"),
    "forest-jackknife": (RecordedForest(n_jobs=1), "jackknife"),
    "logit-kfold": (RecordedT(), "kfold"),
}


def run(world: str, n: int, seed: int, modes: tuple[str, ...]) -> list[tuple[Any, ...]]:
    """Rows ``(mode, metric, covered, width)``."""
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    chosen = truth.COVERAGE_WORLDS[world]
    sim = cd.datasets.simulate(chosen, n, n_covariates=truth.COVARIATES, random_state=seed)
    x = sim.data[sim.covariates].to_numpy().T
    noise = np.random.default_rng([seed, 1]).lognormal(-0.18, 0.6, n)
    sim.data["revenue"] = sim.data["outcome"] * truth.order_value(x) * noise
    sim.data["today"] = truth.own_rule(x)
    study = sim.study(propensity=None if world == "confounded" else "randomized")
    fixed = pd.DataFrame(dict(zip(("ite", "p11"), truth.fixed_estimates(chosen, x), strict=True)))
    checks = []
    for mode in modes:
        rows = truth.population(world, 12 if "forest" in mode else 13)
        tables, models = {"main": fixed}, {"main": [truth.fixed_estimates(chosen, rows.x)]}
        if mode != "fixed":
            Recording.x, Recording.seen = np.asfortranarray(rows.x.T), []
            learner, scheme = MODES[mode]
            refitted = cd.cross_predict(learner, study, scheme=scheme, random_state=seed)
            tables = {"main": refitted, "other": fixed}
            models = {"main": Recording.seen, "other": models["main"]}
        checks += [
            (mode, *check) for check in _checks(study, sim.costs, tables, models, rows, seed)
        ]
    return checks


def _checks(
    study: cd.Study, costs: Any, tables: Any, models: Any, rows: truth.Population, seed: int
) -> Iterator[Check]:
    scored = tables["main"].dropna(subset="ite")
    sizes = scored["fold"].value_counts().sort_index().to_numpy() if "fold" in scored else [1]

    def averaged(function: Any, name: str, *arguments: Any) -> dict[str, Any]:
        each = [function(rows, *model, *arguments) for model in models[name]]
        mean = {k: np.average([one[k] for one in each], 0, sizes) for k in each[0]}
        return mean | {"each": each} | ({"mp": mean["fine"].max()} if "fine" in mean else {})

    # A refitted learner is compared with the fixed model, and that with a rule of the user's.
    policies = None if "other" in tables else {"today": "today"}
    result = cd.evaluate(study, tables, costs, policies=policies, random_state=seed)
    interval, main, rival = result.sample.sampling.interval, result.rule("main"), result.rules[-1]
    ecp, ite = (averaged(truth.rule_truth, "main", ranker) for ranker in ("ecp", "ite"))
    if policies:
        other = truth.rule_truth(rows, 1.0 * truth.own_rule(rows.x), rows.effect, "ite")
        ends = _ends(interval(rival.statistic("policy_profit")))
        yield _check("own rule", ends, other["policy_profit"])
    else:
        other = truth.rule_truth(rows, models["other"][0][0], models["other"][0][1], "ecp")
    for metric in ("ap", "policy_profit"):
        ends = _ends(interval(main.statistic(metric) - rival.statistic(metric)))
        yield _check(f"between models: {metric}", ends, ecp[metric] - other[metric])

    # Rules are dropped once checked, since their curves would take most of the time.
    del result.rules[2:]
    compared = _by(result.compare(), "first", "second", "metric")
    for metric in ("ap", "policy_profit", "qini", "mp"):
        difference = ecp[metric] - ite[metric]
        yield _check(f"ecp - ite: {metric}", compared["main:ecp", "main:ite", metric], difference)
    over_all = compared["main:ecp", "treat_all", "policy_profit"]
    yield _check("against treating all", over_all, ecp["policy_profit"] - rows.profit.mean())

    result.rules[:] = [main]
    summary = _by(result.summary(), "metric")
    for metric in ("ap", "ap_over_random", "policy_profit", "qini", "mp"):
        yield _check(metric, summary[metric,], ecp[metric])
    best = np.argmax(ecp["fine"] >= ecp["mp"] - 1e-9) / 1000
    yield _check("mp_share", summary["mp_share",], best)
    curve, true_curve = result.curve(), ecp["fine"][::10]
    low, high, band_low, band_high = (
        curve[c].to_numpy() for c in ("conf_low", "conf_high", "band_low", "band_high")
    )
    inside = (low - 1e-9 <= true_curve) & (true_curve <= high + 1e-9)
    yield "pointwise", inside[POINTS].mean(), (high - low)[POINTS].mean()
    banded = ((band_low - 1e-9 <= true_curve) & (true_curve <= band_high + 1e-9)).all()
    yield "band", float(banded), (band_high - band_low)[POINTS].mean()
    yield _check("mp from band", (band_low.max(), band_high.max()), ecp["mp"])

    budget = BUDGET_SHARE * rows.spend.mean()
    limited = averaged(truth.limited_truth, "main", CAPACITY, budget)
    capped = _by(result.policy(share=CAPACITY), "metric")
    yield _check("capacity", capped["profit",], limited["capacity"])
    budgeted = _by(result.policy(budget_per_row=budget), "metric")
    yield _check("budget", budgeted["profit",], limited["budget"])
    yield _check("against random list", budgeted["profit_over_random",], limited["over_random"])
    statistic, shares = chosen_cutoff(main)
    later = ecp["each"][1:] or ecp["each"] * len(shares)
    profits = [one["fine"][round(1000 * share)] for one, share in zip(later, shares, strict=True)]
    at_cutoff = np.average(profits, weights=sizes[1:] if len(sizes) > 1 else None)
    yield _check("chosen cut-off", _ends(interval(statistic)), at_cutoff)

    money = cd.evaluate(
        study, tables["main"], costs, rankers=("ecp",), revenue="revenue", random_state=seed
    )
    interval, rule = money.sample.sampling.interval, money.rule()
    for metric, true in (("ap", "money_ap"), ("policy_profit", "money_policy")):
        yield _check(f"revenue: {metric}", _ends(interval(rule.statistic(metric))), ecp[true])


def _by(table: pd.DataFrame, *keys: str) -> dict[Any, Any]:
    names = zip(*(table[key].tolist() for key in keys), strict=True)
    return dict(zip(names, zip(table["conf_low"], table["conf_high"], strict=True), strict=True))


def _ends(interval: dict[str, float]) -> tuple[float, float]:
    return interval["conf_low"], interval["conf_high"]


def _check(name: str, ends: tuple[float, float], true: float) -> Check:
    return name, float(ends[0] - 1e-9 <= true <= ends[1] + 1e-9), ends[1] - ends[0]
