"""Each column's contribution to a row's expected profit, and the largest of them in words.

These are Shapley values against rows whose columns are drawn independently from the study's. They
explain the model: a large one does not say that changing the column would change the outcome.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causaldecide.campaign.marginals import Marginal, Numbers
from causaldecide.campaign.scoring import Scorer
from causaldecide.campaign.shapley import Walks, even_places
from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError, listing, quietly
from causaldecide.core.types import ColumnName
from causaldecide.core.words import Words
from causaldecide.data.columns import read_numbers
from causaldecide.decision.costs import cost_columns
from causaldecide.decision.payoff import Line
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.forest.anchored import AnchoredForests

# Powers of two, as Sobol's sequence needs. docs/production.md gives the error that they leave.
_POINTS = 16
_CENTRING_ROWS = 128


@dataclass(frozen=True)
class Explainer:
    """Works on rows of features: the encoded covariates, and then the columns that costs name."""

    scorer: Scorer

    @cached_property
    def players(self) -> list[Marginal]:
        known = {marginal.name: marginal for marginal in self.scorer.marginals}
        if new := [name for name in self.scorer.columns if name not in known]:
            raise InputError(
                f"The costs name {listing(new)}, which the analysis did not use, so there is "
                "nothing to compare a row's value with. Analyse again with these costs.",
                argument="costs",
            )
        return [known[name] for name in self.scorer.columns]

    @cached_property
    def _costly(self) -> list[str]:
        return cost_columns(self.scorer.costs)

    def _features(self, rows: pd.DataFrame) -> Floats:
        with quietly():
            x = self.scorer.learner.encoder_.encode(rows)
        return np.column_stack([x, *(read_numbers(rows[name]) for name in self._costly)])

    def _synthetic(self, count: int, seed: int) -> Floats:
        places = even_places(count, len(self.players), seed)
        drawn = {
            player.name: player.at(at) for player, at in zip(self.players, places, strict=True)
        }
        return self._features(pd.DataFrame(drawn))

    def _profit(self, features: Floats) -> Floats:
        """With axes (treated arm, row)."""
        learner = self.scorer.learner
        x, costly = np.split(features, [features.shape[1] - len(self._costly)], axis=1)
        means = learner._means(x, 0.95).within(learner.family_)
        return self.scorer.payoff(pd.DataFrame(costly, columns=self._costly)).ecp(means)

    @cached_property
    def _walks(self) -> Walks:
        encoder, names = self.scorer.learner.encoder_, self.scorer.columns
        player = np.zeros(len(encoder.features), dtype=int)
        for j, (_, block) in enumerate(encoder.blocks()):
            player[block] = j
        player = np.r_[player, [names.index(name) for name in self._costly]].astype(int)
        return Walks(self._synthetic(_POINTS, 0), player, len(names))

    @cached_property
    def _centring(self) -> tuple[Floats, Floats]:
        """The base value by arm, and the error that so few points give to all rows alike.

        Exact values average 0 over the background, so their mean over a larger one is that error.
        """
        rows = self._synthetic(_CENTRING_ROWS, 2)
        error = self._walks.values(self._profit, rows).mean(axis=1, keepdims=True)
        return self._profit(rows).mean(axis=1), error

    @cached_property
    def _anchor(self) -> AnchorModel | None:
        """The learner's anchor, if that is all of it and no cost is also a covariate."""
        learner = self.scorer.learner
        model = getattr(learner, "model_", None)
        if isinstance(model, AnchoredForests) and not model.corrections:
            model = model.anchor
        apart = not set(self._costly) & set(learner.encoder_.names)
        return model if isinstance(model, AnchorModel) and apart else None

    def _from_anchor(self, anchor: AnchorModel, features: Floats) -> tuple[Floats, Floats]:
        """The base by treated arm, and contributions with axes (treated arm, player, row).

        An arm is worth a row's value of an outcome times its mean. What both add together, beyond
        what each adds alone, is split evenly between them.
        """
        x, costly = np.split(features, [features.shape[1] - len(self._costly)], axis=1)
        count = len(self.players) - len(self._costly)
        usual = [player.mean for player in self.players[count:] if isinstance(player, Numbers)]

        def value(given: bool | Bools) -> Line:
            frame = pd.DataFrame(
                np.atleast_2d(np.where(given, costly, usual)), columns=self._costly
            )
            return self.scorer.payoff(frame).value

        base, parts = anchor.contributions(x)
        typical, actual = value(False).take(slice(0, 1)), value(True)
        halfway = base[:, None] + parts.sum(axis=1) / 2
        by_player = [parts[:, :count] * (actual.per_outcome + typical.per_outcome)[:, None] / 2]
        for alone in np.eye(len(usual), dtype=bool):
            change = value(alone) - typical
            by_player.append((change.fixed + change.per_outcome * halfway)[:, None])
        worth, start = np.hstack(by_player), typical.fixed[:, 0] + typical.per_outcome[:, 0] * base
        return start[1:] - start[0], worth[1:] - worth[0]

    def contributions(self, rows: pd.DataFrame, arm: Ints) -> tuple[Floats, Floats]:
        """The base value of each row's ``arm``, and its contributions with axes (row, player)."""
        features, every = self._features(rows), np.arange(len(rows))
        if not self.players or not len(rows):
            return self.scorer.profit(rows)[arm, every], np.empty((len(rows), len(self.players)))
        if self._anchor is not None:
            base, parts = self._from_anchor(self._anchor, features)
            return base[arm], parts[arm, :, every]
        base, error = self._centring
        return base[arm], (self._walks.values(self._profit, features) - error)[arm, every]


def explanation(
    explainer: Explainer, rows: pd.DataFrame, arm: Ints, ecp: Floats, unit: ColumnName
) -> pd.DataFrame:
    """What ``ecp`` gains from sharing a unit's cost of contact goes to the ``unit`` column."""
    base, parts = explainer.contributions(rows, arm)
    table = pd.DataFrame(parts, rows.index, pd.Index(explainer.scorer.columns, dtype=object))
    if unit is not None:
        table[unit] = table.get(unit, 0.0) + (ecp - base - parts.sum(axis=1))
    table["(base)" if "base" in table.columns else "base"] = base
    table.attrs["notes"] = ["Contributions explain the model's estimate. They are not causes."]
    return table


def top_reasons(table: pd.DataFrame, rows: pd.DataFrame, top: int, words: Words) -> pd.DataFrame:
    """The largest contributions of an `explanation`, such as ``recency is 2 (+$1.30)``."""
    names, parts = table.columns[:-1], table.to_numpy()[:, :-1]
    order = np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :top]
    sizes = words.per * np.take_along_axis(parts, order, axis=1)
    text = np.full((len(rows), top), "", dtype=object)
    scale = "" if words.per == 1 else f" per {words.per:,}"
    for j, name in enumerate(names):
        at = np.nonzero((order == j) & (sizes != 0))
        text[at] = [
            f"{name} is {_shown(value)} ({'+' * (size > 0)}{words.amount(size)}{scale})"
            for value, size in zip(rows[name].iloc[at[0]], sizes[at].tolist(), strict=True)
        ]
    return pd.DataFrame(text, rows.index, [f"reason_{k + 1}" for k in range(top)])


def _shown(value: object) -> str:
    if pd.isna(value):
        return "blank"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return str(value).removesuffix(" 00:00:00")
