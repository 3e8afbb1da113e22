"""What a fitted `CausalForest` says about its own study: calibration, projections, importance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide import bridge
from causaldecide.bridge import Forest
from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.errors import InputError, check_level, listing
from causaldecide.core.spelling import argument
from causaldecide.data.study import Study
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Sampling, has_long_tail
from causaldecide.learners.forest.growing import causal_kind, level_arm, treatment_arguments
from causaldecide.learners.forest.tasks import of_own_arm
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
    def of(cls, forest: Forest, study: Study) -> "OutOfBag":
        effect, w_hat = (forest.field(n).reshape(-1, len(study)) for n in ("predictions", "W.hat"))
        chances = np.vstack([1 - w_hat, w_hat]) if len(w_hat) == 1 else w_hat
        if absent := np.isnan(effect).any(axis=0).sum():
            raise InputError(
                f"{absent:,} rows have no out-of-bag estimate, which would spoil every average. "
                f"Raise {argument('num_trees')}.",
                argument="num_trees",
            )
        if impossible := np.count_nonzero(of_own_arm(study, chances) <= 0):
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

    def pair(self, study: Study, arm: int) -> "OutOfBag":
        """For ``study.pair(arm)``."""
        if study.n_arms == 2:
            return self
        rows = study.rows_of_pair(arm)
        both, means = (own[[0, arm]][:, rows] for own in (self.chances, self.means))
        chances = both / both.sum(axis=0)
        return OutOfBag(self.effect[[arm - 1]][:, rows], (chances * means).sum(axis=0), chances)

    def causal_forest(self, study: Study, equal_clusters: bool = False) -> Forest:
        """A grf object that has these estimates, and no trees."""
        treatment = treatment_arguments(study.arm, self.chances, study.n_arms)
        fields = {"W.orig": treatment["W"], "W.hat": treatment["W_hat"], "Y.hat": self.y_hat}
        fields |= {"predictions": self.effect.T, "equalize.cluster.weights": equal_clusters}
        return _without_trees(causal_kind(study.n_arms), study, slice(None), fields)


def regression_forest(study: Study, means: Floats) -> Forest:
    """A grf object with out-of-bag ``means`` for the rows of one arm, and no trees."""
    rows = study.arm == (arm := level_arm(study.n_arms))
    return _without_trees("regression_forest", study, rows, {"predictions": means[arm, rows]})


def _without_trees(kind: str, study: Study, rows: Any, fields: dict[str, Any]) -> Forest:
    data: dict[str, Any] = {
        "X.orig": study.x,
        "Y.orig": study.y,
        "sample.weights": study.row_weights,
    }
    data["clusters"] = study.clusters
    own = {name: values[rows] for name, values in data.items() if values is not None}
    features = study.encoder.features
    return Forest(
        bridge.call("without_trees", kind=kind, fields=own | fields, features=features), 0
    )


def by_arm(study: Study, table: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
    """Each treated arm's table. With several they are stacked, under a first column ``arm``."""
    if study.n_arms == 2:
        return table(1)
    tables = {label: table(arm) for arm, label in enumerate(study.labels[1:], 1)}
    return pd.concat(tables, names=["arm"]).reset_index(level="arm").reset_index(drop=True)


def average_effects(
    study: Study, scores: Scores, level: float, equal_clusters: bool
) -> pd.DataFrame:
    """Each arm's, among the rows that could have had it."""
    weights = study.unit_weights
    if equal_clusters and study.clusters is not None:
        weights = 1 / np.bincount(study.clusters)[study.clusters]
    sampling = Sampling(
        weights / weights.sum(), study.clusters, level, 0, 0, long_tailed=has_long_tail(study.y)
    )

    unseen = scores.unseen(study)

    def table(arm: int) -> pd.DataFrame:
        own = None if unseen is None else sampling.weights**2 * unseen[[arm - 1]]
        gain = Gain(sampling.weights * scores.effect(arm), sampling, own)
        mean = (
            gain.statistic(1.0) if study.eligible is None else gain.among(study.eligible[arm - 1])
        )
        return pd.DataFrame([{"term": "average_effect"} | sampling.interval(mean)])

    return by_arm(study, table)


def calibration(forest: Forest, level: float) -> pd.DataFrame:
    return _coefficients(bridge.call("calibration", held=forest.held), level)


def projection(forest: Forest, study: Study, covariates: Any, level: float) -> pd.DataFrame:
    encoder = study.encoder
    names = encoder.names if covariates is None else np.atleast_1d(covariates).tolist()
    if unknown := [name for name in names if name not in encoder.names]:
        raise InputError(
            f"{listing(unknown)} is not a covariate: {listing(encoder.names)} are.",
            argument="covariates",
        )
    asked = [np.r_[at] for covariate, at in encoder.blocks() if covariate.name in names]
    columns = [j for j in encoder.independent_columns() if any(j in own for own in asked)]
    x = encoder.fill(study.x)[:, columns] if columns else None
    found = bridge.call("projection", held=forest.held, x=x)
    # R knows the columns as A1, A2, ..., so that users' names never enter a formula.
    labels = {f"A{k}": encoder.features[j] for k, j in enumerate(columns, 1)}
    terms = [labels.get(term, "const") for term in np.atleast_1d(found["term"])]
    return _coefficients(found | {"term": terms}, level)


def _coefficients(found: dict[str, Any], level: float) -> pd.DataFrame:
    table = pd.DataFrame({name: np.atleast_1d(values) for name, values in found.items()})
    reach = z_value(check_level(level)) * table["std_error"]
    table.insert(3, "conf_low", table["estimate"] - reach)
    table.insert(4, "conf_high", table["estimate"] + reach)
    return table


def split_importance(forest: Forest, study: Study) -> Floats:
    """grf's depth-weighted share of splits, summed by covariate."""
    shares = np.atleast_1d(bridge.call("importance", held=forest.held))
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
