"""What a fitted `CausalForest` says about its own study: calibration, projections, importance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causaldecide import bridge
from causaldecide.bridge import Forest, GrfArguments
from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.errors import InputError, check_level, listing
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnNames
from causaldecide.data.frames import stack_by_arm
from causaldecide.data.names import as_list
from causaldecide.data.study import Study
from causaldecide.inference.intervals import Sampling
from causaldecide.learners.anchor.training import of_arm
from causaldecide.learners.forest.growing import (
    ALL,
    Rows,
    causal_kind,
    level_arm,
    treatment_arguments,
)
from causaldecide.nuisance.scores import Scores

# Predictions spent on importance: rows times covariates, within these limits on the rows.
_IMPORTANCE_CELLS, _IMPORTANCE_ROWS = 100_000, (100, 2000)


@dataclass(frozen=True)
class OutOfBag:
    """For each row of a study, estimates that did not use its outcome.

    ``effect`` has axes (treated arm, row) and ``chances`` (arm, row). ``y_hat`` is the expected
    outcome. grf's summaries read these alone, and never the trees.
    """

    effect: Floats
    y_hat: Floats
    chances: Floats

    @classmethod
    def of(cls, forest: Forest, study: Study) -> OutOfBag:
        effect, chances = forest.field("predictions").reshape(-1, len(study)), forest.chances()
        if absent := np.isnan(effect).any(axis=0).sum():
            raise InputError(
                f"{absent:,} rows have no out-of-bag estimate, which would spoil every average. "
                f"Raise {argument('num_trees')}.",
                argument="num_trees",
            )
        if impossible := np.count_nonzero(of_arm(chances, study.arm) <= 0):
            raise InputError(
                f"grf estimates that {impossible:,} rows had no chance of the arm that they got, "
                f"which would spoil every average. Raise {argument('num_trees')}, or declare the "
                f"study's {argument('propensity')}.",
                argument="num_trees",
            )
        return cls(effect, forest.field("Y.hat"), chances)

    @property
    def means(self) -> Floats:
        """The means by arm that grf's doubly robust scores imply."""
        control = self.y_hat - (self.chances[1:] * self.effect).sum(axis=0)
        return np.vstack([control, control + self.effect])

    def scores(self, study: Study) -> Scores:
        return Scores(study.y, study.arm, self.means, self.chances)

    def pair(self, study: Study, arm: int) -> OutOfBag:
        """For ``study.pair(arm)``."""
        if study.n_arms == 2:
            return self
        rows = study.rows_of_pair(arm)
        both, means = self.chances[[0, arm]][:, rows], self.means[[0, arm]][:, rows]
        chances = both / both.sum(axis=0)
        return OutOfBag(self.effect[[arm - 1]][:, rows], (chances * means).sum(axis=0), chances)

    def causal_forest(self, study: Study, equal_clusters: bool = False) -> Forest:
        """A grf object that has these estimates, and no trees."""
        treatment = treatment_arguments(study.arm, self.chances, study.n_arms)
        fields = {"W.orig": treatment["W"], "W.hat": treatment["W_hat"], "Y.hat": self.y_hat}
        fields |= {"predictions": self.effect.T, "equalize.cluster.weights": equal_clusters}
        return _without_trees(causal_kind(study.n_arms), study, ALL, fields)


def regression_forest(study: Study, means: Floats) -> Forest:
    """A grf object with out-of-bag ``means`` for the rows of one arm, and no trees."""
    rows = study.arm == (arm := level_arm(study.n_arms))
    return _without_trees("regression_forest", study, rows, {"predictions": means[arm, rows]})


def _without_trees(kind: str, study: Study, rows: Rows, fields: GrfArguments) -> Forest:
    data = {"X.orig": study.x, "Y.orig": study.y, "sample.weights": study.row_weights}
    for name, values in (*data.items(), ("clusters", study.clusters)):
        if values is not None:
            fields[name] = values[rows]
    held = bridge.call("without_trees", kind=kind, fields=fields, features=study.encoder.features)
    return Forest(held, 0)


def average_effects(
    study: Study, scores: Scores, level: float, equal_clusters: bool
) -> pd.DataFrame:
    """Each arm's, among the rows that could have had it."""
    weights = study.unit_weights
    if equal_clusters and study.clusters is not None:
        weights = 1 / np.bincount(study.clusters)[study.clusters]
    shares, long_tailed = weights / weights.sum(), study.family.long_tailed
    sampling = Sampling(shares, study.clusters, level, 0, 0, long_tailed, study.row_people)
    gain, eligible = scores.gain(study, sampling), study.eligible

    def table(arm: int) -> pd.DataFrame:
        alone = np.arange(1, study.n_arms)[:, None] == arm
        mean = gain.statistic(alone) if eligible is None else gain.among(eligible[arm - 1], alone)
        return pd.DataFrame([{"term": "average_effect"} | sampling.interval(mean)])

    return stack_by_arm(study.labels, table)


def calibration(forest: Forest, level: float) -> pd.DataFrame:
    return _coefficients(bridge.call("calibration", held=forest.held), level)


def projection(forest: Forest, study: Study, covariates: ColumnNames, level: float) -> pd.DataFrame:
    encoder = study.encoder
    names = encoder.names if covariates is None else as_list(covariates)
    if unknown := [name for name in names if name not in encoder.names]:
        raise InputError(
            f"{listing(unknown)} is not a covariate: {listing(encoder.names)} are.",
            argument="covariates",
        )
    asked = {j for covariate, at in encoder.blocks() if covariate.name in names for j in np.r_[at]}
    columns = [j for j in encoder.independent_columns() if j in asked]
    x = encoder.fill(study.x)[:, columns] if columns else None
    fitted = bridge.call("projection", held=forest.held, x=x)
    # R knows the columns as A1, A2, ..., so that users' names never enter a formula.
    labels = {f"A{k}": encoder.features[j] for k, j in enumerate(columns, 1)}
    terms = [labels.get(term, "const") for term in np.atleast_1d(fitted["term"])]
    return _coefficients(fitted | {"term": terms}, level)


def _coefficients(fitted: GrfArguments, level: float) -> pd.DataFrame:
    table = pd.DataFrame({name: np.atleast_1d(values) for name, values in fitted.items()})
    margin = z_value(check_level(level)) * table["std_error"]
    table.insert(3, "conf_low", table["estimate"] - margin)
    table.insert(4, "conf_high", table["estimate"] + margin)
    return table


def split_importance(forests: list[Forest], study: Study) -> Floats:
    """grf's depth-weighted share of splits, summed by covariate."""
    shares = np.mean([np.atleast_1d(bridge.call("importance", held=f.held)) for f in forests], 0)
    return np.array([shares[at].sum() for _, at in study.encoder.blocks()])


def shuffled_importance(effects: Callable[[Floats], Floats], study: Study) -> Floats:
    """Each covariate's share of the squared changes in the effects when it alone is shuffled."""
    blocks, rng = [at for _, at in study.encoder.blocks()], np.random.default_rng(0)
    count = np.clip(_IMPORTANCE_CELLS // max(len(blocks), 1), *_IMPORTANCE_ROWS)
    chances = study.unit_weights / study.unit_weights.sum()
    x, others = study.x[rng.choice(len(study), (2, count), p=chances)]
    before, changes = effects(x), np.zeros(len(blocks))
    for k, at in enumerate(blocks):
        kept, x[:, at] = x[:, at].copy(), others[:, at]
        changes[k], x[:, at] = np.mean((effects(x) - before) ** 2), kept
    return changes / (changes.sum() or 1)
