"""A shallow tree that mimics a learner's decisions, and its honest held-out profit.

A tree sees covariates and estimates, never an outcome. Each fold is judged by a tree grown on that
fold's held-out estimates, whose model saw earlier folds only. So the rules inherit the scheme of
`cross_predict`, and no learner is refitted.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.display import display
from causaldecide.core.errors import check_count
from causaldecide.data.columns import read_groups
from causaldecide.data.frames import as_frame, column
from causaldecide.decision.means import Means
from causaldecide.decision.rankers import unit_totals
from causaldecide.evaluation.policies import policy_statistics
from causaldecide.evaluation.rules import OWN_RULE, Rule
from causaldecide.evaluation.verdict import spell
from causaldecide.targeting.bands import FEWEST_ROWS, Bands, learn_bands
from causaldecide.targeting.groups import known_beforehand, read_covariates

if TYPE_CHECKING:
    from causaldecide.api.analysis import Analysis

MAX_DEPTH = 6
_CUTS = 20
_GROWING_ROWS = 10_000
_SMALLEST_SHARE = 0.02


@dataclass(frozen=True)
class Leaf:
    """``allowed`` maps a covariate's position to its bands that lead here."""

    allowed: dict[int, Bools]
    share: float
    ecp: float
    p11: float


def _inside(allowed: dict[int, Bools], codes: Ints) -> Bools:
    inside = np.ones(codes.shape[1], dtype=bool)
    for j, bands in allowed.items():
        inside &= bands[codes[j]]
    return inside


def _leaf_of(leaves: list[Leaf], codes: Ints) -> Ints:
    return np.argmax([_inside(leaf.allowed, codes) for leaf in leaves], axis=0)


@dataclass(frozen=True, repr=False)
class RuleTree:
    """Rules that cover every row once, the most profitable first.

    Attributes
    ----------
    rules : DataFrame
        ``condition``, ``treat``, the ``share`` of rows, and their mean estimated ``ecp``.
    profit : DataFrame
        Held-out profit per row of the ``rule_tree``, the ``full_model`` and their ``difference``.
    limited : bool
        There is a budget or a capacity, so rules are to be taken in order until it is used up.
    """

    bands: list[Bands]
    leaves: list[Leaf]
    profit: pd.DataFrame
    limited: bool
    unit: Any
    missing: frozenset[str]

    @property
    def rules(self) -> pd.DataFrame:
        rows = [
            {
                "condition": " and ".join(self.conditions(leaf)),
                "treat": leaf.ecp > 0,
                "share": leaf.share,
                "ecp": leaf.ecp,
            }
            for leaf in self.leaves
        ]
        return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="rule"))

    def conditions(self, leaf: Leaf) -> list[str]:
        return [self.bands[j].describe(own) for j, own in leaf.allowed.items()] or ["every row"]

    @property
    def instructions(self) -> str:
        """How to use the rules, beyond looking each row up."""
        steps = []
        if self.unit is not None:
            steps.append(f"Add up ecp within each {self.unit!r}, and treat those above 0.")
        if self.limited:
            steps.append("Take the highest ecp first, ties at random, until the limit is reached.")
        return " ".join(steps)

    def apply(self, frame: Any) -> pd.DataFrame:
        """Each row's ``rule``, that rule's ``ecp``, and ``treat`` before any budget or capacity."""
        rows = as_frame(frame, "frame")
        codes = np.zeros((len(self.bands), len(rows)), dtype=np.int8)
        for j in {j for leaf in self.leaves for j in leaf.allowed}:
            covariate = self.bands[j].covariate
            values: Any = covariate.read(column(rows, covariate.name, "covariate"), self.missing)
            codes[j] = self.bands[j].codes(values)
        at = _leaf_of(self.leaves, codes)
        ecp = score = np.array([leaf.ecp for leaf in self.leaves])[at]
        if self.unit is not None:
            units = read_groups(column(rows, self.unit, "unit"), "unit", self.missing)
            score = unit_totals(ecp, units)[units]
        return pd.DataFrame({"rule": at + 1, "ecp": ecp, "treat": score > 0}, rows.index)

    def _repr_html_(self) -> str:
        return display("Rules", self.rules, self.instructions, self.profit)

    def __repr__(self) -> str:
        lines = [
            f"{rule.Index}. {'Treat' if rule.treat else 'Leave'} {rule.condition} "
            f"({rule.share:.0%} of rows, ecp {rule.ecp:.3g})"
            for rule in self.rules.itertuples()
        ]
        profits = [f"  {row['list']}: {spell(row)}" for row in self.profit.to_dict("records")]
        parts = [*lines, self.instructions, "Held-out profit per row:", *profits]
        return "\n".join(filter(None, parts))


def rule_tree(analysis: "Analysis", depth: int = 3) -> RuleTree:
    """See `Analysis.rule_tree`."""
    depth = check_count("depth", depth, 1, MAX_DEPTH)
    model, verdict = analysis.evaluation.rule(), analysis.verdict
    sample = model.sample
    bands, codes = _banded(analysis)
    judged = held_out_rule(analysis, bands, codes, depth)
    limits = analysis.evaluation.limits(**analysis.limits)
    tree, full = (policy_statistics(rule, limits) for rule in (judged, model))
    found = {
        "rule_tree": (tree["share"].estimate, replace(tree["profit"], learned=True)),
        "full_model": (full["share"].estimate, full["profit"]),
        "difference": (np.nan, tree["profit"] - full["profit"]),
    }
    profit = pd.DataFrame(
        {"list": name, "share": share} | sample.sampling.interval(statistic)
        for name, (share, statistic) in found.items()
    )

    rows = _some(np.arange(len(sample)))
    ite, p11 = model.means.effect[0][rows], model.means.treated[0][rows]
    if analysis.test is None:
        positions = np.arange(len(sample.study))[sample.rows][rows]
        ite, p11 = analysis.learner.predict(sample.study.data.iloc[positions])[
            ["ite", "p11"]
        ].T.values
    ecp = sample.payoff.take(rows).ecp(Means(ite, p11))[0]
    share = verdict.share if verdict.constrained else None
    leaves = _grow(bands, codes[:, rows], ecp, p11, sample.sampling.weights[rows], share, depth)
    unit, missing = analysis.settings.unit, sample.study.encoder.missing
    return RuleTree(bands, leaves, profit, verdict.constrained, unit, missing)


def _banded(analysis: "Analysis") -> tuple[list[Bands], Ints]:
    """Each covariate's bands, and the judged rows' codes with axes (covariate, row)."""
    sample, names = analysis.evaluation.sample, known_beforehand(analysis)
    bands, codes = [], np.empty((len(names), len(sample)), dtype=np.int8)
    for j, (covariate, values) in enumerate(read_covariates(sample, names)):
        bands.append(learn_bands(covariate, values, sample, _CUTS))
        codes[j] = bands[j].codes(values)
    return bands, codes


def held_out_rule(analysis: "Analysis", bands: list[Bands], codes: Ints, depth: int) -> Rule:
    """Every judged row scored by its own fold's tree."""
    model, verdict = analysis.evaluation.rule(), analysis.verdict
    sample, weights = model.sample, model.sample.sampling.weights
    ecp = sample.payoff.ecp(model.means)[0]
    fold = np.zeros(len(sample), dtype=np.int8) if model.fold is None else model.fold
    scored = np.empty((len(sample), 2))
    for k in np.flatnonzero(np.bincount(fold)):
        own = np.flatnonzero(fold == k)
        rows = _some(own)
        share = verdict.exposure[own].mean() if verdict.constrained else None
        leaves = _grow(
            bands,
            codes[:, rows],
            ecp[rows],
            model.means.treated[0][rows],
            weights[rows],
            share,
            depth,
        )
        means = np.array([(leaf.ecp, leaf.p11) for leaf in leaves])
        scored[own] = means[_leaf_of(leaves, codes[:, own])]
    return Rule("rule_tree", OWN_RULE, sample, Means(*scored.T), model.fold)


def _some(rows: Ints) -> Ints:
    if len(rows) <= _GROWING_ROWS:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, _GROWING_ROWS, replace=False))


def _grow(
    bands: list[Bands],
    codes: Ints,
    ecp: Floats,
    p11: Floats,
    weights: Floats,
    share: float | None,
    depth: int,
) -> list[Leaf]:
    """Tell the rows that the learner treats from the rest, each weighed by the money at stake.

    Under a limit it treats the top ``share``.
    """

    def leaf(allowed: dict[int, Bools]) -> Leaf:
        own = weights * _inside(allowed, codes)
        means = (float(np.average(values, weights=own)) for values in (ecp, p11))
        return Leaf(allowed, own.sum() / weights.sum(), *means)

    margin = ecp - (0 if share is None else max(np.quantile(ecp, np.clip(1 - share, 0, 1)), 0))
    features = [(j, by_band) for j, own in enumerate(bands) for by_band in own.features()]
    if not features or not margin.min() < 0 < margin.max():
        return [leaf({})]
    smallest = max(FEWEST_ROWS, int(_SMALLEST_SHARE * len(ecp)))
    classifier = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=smallest, random_state=0)
    x = np.column_stack([by_band[codes[j]] for j, by_band in features])
    tree = classifier.fit(x, margin > 0, weights * np.abs(margin)).tree_

    def descend(node: int, allowed: dict[int, Bools]) -> list[Leaf]:
        if tree.children_left[node] < 0:
            return [leaf(allowed)]
        j, by_band = features[tree.feature[node]]
        if_missing = bool(tree.missing_go_to_left[node])
        left = np.where(np.isnan(by_band), if_missing, by_band <= tree.threshold[node])
        sides = ((tree.children_left[node], left), (tree.children_right[node], ~left))
        leaves = [
            found
            for child, side in sides
            for found in descend(child, allowed | {j: side & allowed.get(j, True)})
        ]
        # A split that changes no decision is dropped. Under a limit the order matters too.
        decisions = {found.ecp > 0 for found in leaves}
        idle = decisions == {False} or (decisions == {True} and share is None)
        return [leaf(allowed)] if idle else leaves

    return sorted(descend(0, {}), key=lambda found: -found.ecp)
