"""The study that a learner is fitted to, when the arm depends on more than its covariates.

A learner predicts from the covariates alone, so it cannot itself allow for ``adjust_for``, or for
whatever lies behind a declared propensity. It gets inverse-propensity weights, under which every
arm has the rows of the whole study, as in a randomised trial. Its effect for a row is then the
average over the columns that it does not see.
"""

from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.tree import DecisionTreeRegressor

from causaldecide.core.arrays import Bools, Floats, Ints, group_shares, group_sums
from causaldecide.data import columns
from causaldecide.data.blocks import Blocks
from causaldecide.data.covariates import Category
from causaldecide.data.fences import standardise
from causaldecide.data.study import Study
from causaldecide.nuisance import cross_fitting
from causaldecide.nuisance.basis import Basis
from causaldecide.nuisance.estimators import Estimator

# Rows that cannot be compared stay in the study, so that its shape is kept, and count for nothing.
_NO_WEIGHT = 1e-4
# With 25 units of the smallest arm expected in a bin, none lacks an arm by chance.
_UNITS_PER_BIN, _MOST_BINS = 25, 20
# Chances are taken to follow the covariates if those leave less than this share of their variance.
_UNEXPLAINED = 0.005
# Chances carry no noise, so few rows show what they follow.
_SAMPLE = 5000


class Balanced(NamedTuple):
    """``in_pairs`` if an arm was closed to rows that the covariates do not tell from the others.
    No weights then make all arms alike, so each must be compared with its own control rows."""

    study: Study
    in_pairs: bool


def for_fitting(
    study: Study, propensity_model: Estimator | None, seed: int | None, largest_weight: float
) -> Balanced:
    """Extreme amounts are drawn in, and rows weighted where that is needed.

    Plain blocks are left to `Study.balanced`. A study that this returned is returned as it is.
    """
    if study.remember("is balanced", lambda: False):
        return Balanced(study, False)
    groupings = _groupings(study)
    in_pairs = study.n_arms > 2 and (
        any(_lack_an_arm(study, groups) for groups in groupings)
        or (study.eligible is not None and not _tree_explains(study, study.eligible))
    )
    weighted = study.adjust_for or in_pairs or _declares_hidden_cause(study)

    def make() -> Study:
        fitted = study._with(y=y) if y is not study.y else study
        if weighted:
            chances = cross_fitting.propensities(study, propensity_model, random_state=seed)
            if groupings:
                chances = Blocks([], np.array(groupings)).shares(study, chances)
            fitted = _weighted(fitted, chances, groupings, largest_weight)
        fitted.remember("is balanced", lambda: True)
        return fitted

    if (y := study.family.drawn_in(study.y)) is study.y and not weighted:
        return Balanced(study, False)
    key = ("balanced", joblib.hash(propensity_model), seed, largest_weight)
    return Balanced(study.remember(key, make), in_pairs)


def _weighted(study: Study, chances: Floats, groupings: list[Ints], largest: float) -> Study:
    """Where a weight would pass ``largest``, rows like that one count for less in every arm."""
    mix = group_shares(study.arm, study.unit_weights, study.n_arms)[:, None]
    is_open = chances > 0
    inverse = is_open * mix / np.maximum(chances, 1e-300)
    # With several arms, a control row that could have had no other still tells the control mean.
    comparable = is_open[0] & (is_open[1:].any(axis=0) | (study.n_arms > 2))
    population = study.unit_weights * np.minimum(1, largest / inverse.max(axis=0))
    population *= np.where(comparable, 1, _NO_WEIGHT)
    weights = population * inverse[study.arm, np.arange(len(study))]
    for groups in groupings:
        weights = _raked(weights, study.arm, groups, population * mix * is_open)
    shares = mix if is_open[:, comparable].all() else mix * (is_open | ~comparable)
    return study._with(
        row_weights=weights / weights.mean(),
        known_propensities=shares / shares.sum(axis=0),
        propensity=None,
        blocks=None,
        offered=None,
    )


def _raked(weights: Floats, arm: Ints, groups: Ints, expected: Floats) -> Floats:
    """Give each arm of each group just the weight that it expects, which takes out chance too."""
    totals = np.array([group_sums(groups, of_arm) for of_arm in expected])
    cells = groups * len(expected) + arm
    return weights * totals[arm, groups] / group_sums(cells, weights)[cells]


def _groupings(study: Study) -> list[Ints]:
    """The blocks, and each column of ``adjust_for`` by its labels or in bins of equal size."""
    groupings = [] if study.blocks is None else list(study.blocks.groups)
    if not study.adjust_for:
        return groupings
    adjusted = study.adjusted
    bins = np.clip(_units_of_smallest_arm(study) // _UNITS_PER_BIN, 1, _MOST_BINS)
    for covariate, at in list(adjusted.encoder.blocks())[len(study.covariates) :]:
        if isinstance(covariate, Category):
            codes = columns.read_labels(study.data[covariate.name], study.encoder.missing)[0]
        else:
            quantiles = pd.Series(adjusted.x[:, at.start]).rank(pct=True)
            codes = np.ceil(quantiles * bins).fillna(0)
        groupings.append(pd.factorize(codes)[0])
    return groupings


def _units_of_smallest_arm(study: Study) -> int:
    units = np.arange(len(study)) if study.clusters is None else study.clusters
    return min(len(np.unique(units[study.arm == arm])) for arm in range(study.n_arms))


def _lack_an_arm(study: Study, groups: Ints) -> bool:
    """Whether more rows are in groups without some treated arm than chance would put there."""
    sizes = np.bincount(groups)
    for given in study.in_arm[1:]:
        chance = (1 - given.mean()) ** sizes
        excess = sizes @ ((group_sums(groups, given) == 0) - chance)
        if excess > 4 * np.sqrt(sizes**2 @ (chance * (1 - chance))) + 0.01 * len(study):
            return True
    return False


def _declares_hidden_cause(study: Study) -> bool:
    """Whether chances were declared row by row, and follow something beside the covariates."""
    chances = study.known_propensities
    if chances is None or not study.chances_are_given or not np.ptp(chances, axis=1).any():
        return False
    return study.blocks is not None or not (
        _logit_explains(study, chances) or _tree_explains(study, chances)
    )


def _sample(study: Study) -> Bools:
    return np.random.default_rng(0).random(len(study)) < _SAMPLE / len(study)


def _tree_explains(study: Study, by_arm: Floats | Bools) -> bool:
    rows = _sample(study)
    x, target = study.encoder.fill(study.x[rows]), by_arm.T[rows]
    tree = DecisionTreeRegressor(max_leaf_nodes=64, min_samples_leaf=5, random_state=0)
    return bool(tree.fit(x, target).score(x, target) > 1 - _UNEXPLAINED)


def _logit_explains(study: Study, chances: Floats) -> bool:
    if not chances.all():
        return False
    rows = _sample(study)
    x, log_odds = study.encoder.fill(study.x[rows]), np.log(chances[1:] / chances[0]).T[rows]
    curves = Basis.learn(x, study.encoder.independent_columns()).expand(x)
    terms = np.hstack([standardise(x)[0], curves])
    held_out_error = -RidgeCV([1e-3]).fit(terms, log_odds).best_score_
    return bool(held_out_error < _UNEXPLAINED * log_odds.var(axis=0).mean())
