"""Each column's contribution to a row's expected profit, and the largest of them in words.

These are Shapley values against rows whose columns are drawn independently from the study's. They
explain the model: a large one does not say that changing the column would change the outcome.

The anchor has them in nearly closed form. Any other model, and what forests add to the anchor, is
evaluated along `Walks`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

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
from causaldecide.decision.payoff import Line, Payoff
from causaldecide.decision.stages import of_arm
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.forest.anchored import AnchoredForests
from causaldecide.learners.forest.members import Member, split_into_members

# Powers of two, as Sobol's sequence needs. docs/production.md gives the error that they leave.
_POINTS = 16
_CENTRING_ROWS = 128
# A member's cost grows with its arms, so up to this many it can afford twice the points.
_FEW_ARMS = 8
# Through a steep link, the closed form errs a little more than the walks, and independently.
_THROUGH_A_LINK = 0.4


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

    def _split(self, features: Floats) -> list[Floats]:
        """The encoded covariates, and the columns that costs name."""
        return np.split(features, [features.shape[1] - len(self._costly)], axis=1)

    def _payoff(self, costly: Floats) -> Payoff:
        if not self._costly:
            return self._constant_payoff
        return self.scorer.payoff(pd.DataFrame(costly, columns=self._costly))

    @cached_property
    def _constant_payoff(self) -> Payoff:
        return self.scorer.payoff(pd.DataFrame(index=[0]))

    def _profit(self, features: Floats, arms: Ints) -> Floats:
        """Of these treated ``arms``, counted from 0, with axes (arm, row)."""
        learner, (x, costly) = self.scorer.learner, self._split(features)
        return self._payoff(costly).ecp(learner._means(x, 0.95).within(learner.family_))[arms]

    @cached_property
    def _model(self) -> AnchoredForests | None:
        """The learner's anchor and its corrections, unless a cost is also a covariate."""
        learner = self.scorer.learner
        model = getattr(learner, "model_", None)
        if isinstance(model, AnchorModel):
            model = AnchoredForests(model, {})
        apart = not set(self._costly) & set(learner.encoder_.names)
        return model if isinstance(model, AnchoredForests) and apart else None

    @cached_property
    def _closed_share(self) -> float:
        """How much of a corrected anchor is explained in closed form, and not by walks."""
        if self._model is None:
            return 0.0
        # Without a link, the closed form is exact.
        return 1.0 if self._model.anchor.mean.link.name == "identity" else _THROUGH_A_LINK

    @cached_property
    def _members(self) -> list[Callable[..., Floats]]:
        """Functions like `_profit`, whose mean is what the closed form leaves of that."""
        if self._model is None:
            return [self._profit]
        count = 2 * _POINTS if len(self.scorer.offers) <= _FEW_ARMS else _POINTS
        members = split_into_members(self._model, count)
        return [partial(self._member_profit, member) for member in members]

    def _member_profit(self, member: Member, features: Floats, arms: Ints) -> Floats:
        (x, costly), arms = self._split(features), np.append(0, arms + 1)
        family, value = self.scorer.learner.family_, self._payoff(costly).value
        anchor, corrected = member.means(x, arms)
        means = corrected.clip(family.low, family.high) - self._closed_share * anchor
        worth = (1 - self._closed_share) * value.fixed[arms] + value.per_outcome[arms] * means
        return worth[1:] - worth[0]

    @cached_property
    def _walks(self) -> Walks:
        encoder, names = self.scorer.learner.encoder_, self.scorer.columns
        player = np.zeros(len(encoder.features), dtype=int)
        for j, (_, block) in enumerate(encoder.blocks()):
            player[block] = j
        player = np.r_[player, [names.index(name) for name in self._costly]].astype(int)
        return Walks(self._synthetic(max(_POINTS, len(self._members)), 0), player, len(names))

    def _walked(self, features: Floats, arms: Ints) -> Floats:
        """With axes (arm, player, row)."""
        return self._walks.values([partial(f, arms=arms) for f in self._members], features)

    @cached_property
    def _centring(self) -> tuple[Floats, Floats]:
        """The base value by arm, and the error that so few points give to all rows alike.

        Exact values average 0 over the background, so their mean over a larger one is that error.
        """
        rows, arms = self._synthetic(_CENTRING_ROWS, 2), np.arange(len(self.scorer.offers))
        return self._profit(rows, arms).mean(axis=1), self._walked(rows, arms).mean(axis=2)

    def _from_anchor(self, anchor: AnchorModel, features: Floats, arm: int) -> tuple[float, Floats]:
        """As `_of_arm`, in closed form.

        An arm is worth a row's value of an outcome times its mean. What both add together, beyond
        what each adds alone, is split evenly between them.
        """
        (x, costly), arms = self._split(features), np.array([0, arm + 1])
        count = len(self.players) - len(self._costly)
        usual = [player.mean for player in self.players[count:] if isinstance(player, Numbers)]

        def value(given: bool | Bools) -> Line:
            line = self._payoff(np.atleast_2d(np.where(given, costly, usual))).value
            return Line(line.fixed[arms], line.per_outcome[arms])

        base, parts = anchor.contributions(x, arms)
        typical, actual = value(False).take(slice(0, 1)), value(True)
        halfway = base[:, None] + parts.sum(axis=1) / 2
        by_player = [parts[:, :count] * (actual.per_outcome + typical.per_outcome)[:, None] / 2]
        for alone in np.eye(len(usual), dtype=bool):
            change = value(alone) - typical
            by_player.append((change.fixed + change.per_outcome * halfway)[:, None])
        worth, start = np.hstack(by_player), typical.fixed[:, 0] + typical.per_outcome[:, 0] * base
        return start[1] - start[0], worth[1] - worth[0]

    def _of_arm(self, features: Floats, arm: int) -> tuple[float, Floats]:
        """A treated arm's base value, and its contributions with axes (player, row)."""
        closed, arms = np.zeros(()), np.array([arm])
        if self._model is not None:
            base, closed = self._from_anchor(self._model.anchor, features, arm)
            if not self._model.corrections:
                return base, closed
        base, error = (by_arm[arm] for by_arm in self._centring)
        return base, self._closed_share * closed + self._walked(features, arms)[0] - error[:, None]

    def contributions(self, rows: pd.DataFrame, arm: Ints, profit: Floats) -> tuple[Floats, Floats]:
        """The base value of each row's ``arm``, and its contributions with axes (row, player).

        What the approximations leave of that arm's ``profit`` is shared in proportion to size.
        """
        if not self.players or not len(rows):
            return profit, np.empty((len(rows), len(self.players)))
        features = self._features(rows)
        base, parts = np.empty(len(rows)), np.empty((len(self.players), len(rows)))
        for given in np.unique(arm).tolist():
            base[arm == given], parts[:, arm == given] = self._of_arm(features[arm == given], given)
        left, sizes = profit - base - parts.sum(axis=0), np.abs(parts) + 1e-300
        return base, (parts + left * (sizes / sizes.sum(axis=0))).T


def explanation(
    explainer: Explainer, rows: pd.DataFrame, arm: Ints, ecp: Floats, unit: ColumnName
) -> pd.DataFrame:
    """What ``ecp`` gains from sharing a unit's cost of contact goes to the ``unit`` column."""
    alone = ecp if unit is None else of_arm(explainer.scorer.profit(rows), arm)
    base, parts = explainer.contributions(rows, arm, alone)
    table = pd.DataFrame(parts, rows.index, pd.Index(explainer.scorer.columns, dtype=object))
    if unit is not None:
        table[unit] = table.get(unit, 0.0) + (ecp - alone)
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
