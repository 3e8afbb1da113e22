"""Growing a shallow tree that mimics a learner's decisions. It sees estimates, never an outcome."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.decision.allocation import Allocation, allocate
from causaldecide.decision.limits import Limits
from causaldecide.decision.resources import SPEND, policy_of
from causaldecide.targeting.bands import Bands

Allowed = dict[int, Bools]


@dataclass(frozen=True)
class Leaf:
    """``allowed`` maps a covariate's position to its bands that lead here.

    ``ecp``, ``spend`` and the ``mean`` outcome are averages over the leaf's rows, for each treated
    arm. ``arm`` is the one that they get, with 0 for none.
    """

    allowed: Allowed
    share: float
    ecp: Floats
    spend: Floats
    mean: Floats
    arm: int

    @property
    def worth(self) -> float:
        """The ``ecp`` of the leaf's arm or, if it has none, of the best."""
        return float(self.ecp[self.arm - 1] if self.arm else self.ecp.max())


@dataclass(frozen=True)
class Examples:
    """The rows that a tree is grown on. ``codes`` has axes (covariate, row), ``weights`` sum to 1,
    and the rest have axes (treated arm, row)."""

    codes: Ints
    weights: Floats
    ecp: Floats
    spend: Floats
    mean: Floats
    eligible: Bools

    def leaf(self, allowed: Allowed) -> Leaf:
        weights = self.weights * inside(allowed, self.codes)
        open_to = weights * self.eligible
        ecp, spend, mean = (
            (open_to * values).sum(axis=1) / np.maximum(open_to.sum(axis=1), 1e-300)
            for values in (self.ecp, self.spend, self.mean)
        )
        return Leaf(allowed, weights.sum(), ecp, spend, mean, _best(ecp * open_to.sum(axis=1)))

    def net_values(self, limits: Limits) -> Floats:
        """Each arm's ``ecp`` less the price of what it takes from the limits, the control first."""
        ecp, resources = self.ecp * self.eligible, limits.resources(self.spend)
        net = resources.net_values(ecp, allocate(ecp, resources, self.weights).prices)
        net[1:] *= self.eligible
        return net


def _best(values: Floats) -> int:
    return int(np.argmax(np.r_[0, values]))


def inside(allowed: Allowed, codes: Ints) -> Bools:
    meets = np.ones(codes.shape[1], dtype=bool)
    for j, bands in allowed.items():
        meets &= bands[codes[j]]
    return meets


def leaf_of(leaves: list[Leaf], codes: Ints) -> Ints:
    return np.argmax([inside(leaf.allowed, codes) for leaf in leaves], axis=0)


def turns_of(leaves: list[Leaf]) -> Floats:
    """Scores that give each leaf its arm, the first leaf first, with axes (treated arm, leaf)."""
    given = policy_of(np.array([leaf.arm for leaf in leaves]), len(leaves[0].ecp))
    return np.where(given, np.arange(len(leaves), 0.0, -1), -1)


def grow(
    bands: list[Bands], rows: Examples, limits: Limits, depth: int, smallest: float
) -> list[Leaf]:
    """Leaves in the order in which to treat them, each with at least the ``smallest`` share.

    ``limits`` are per row.
    """
    features = [(j, by_band) for j in range(len(bands)) for by_band in bands[j].features()]
    values = rows.net_values(limits)
    values = values[np.unique(values.argmax(axis=0))]
    if not features or len(values) < 2:
        return _in_order([rows.leaf({})], limits)
    x = np.column_stack([by_band[rows.codes[j]] for j, by_band in features])
    tree = _classifier(x, values * rows.weights, depth, smallest).tree_

    def descend(node: int, allowed: Allowed) -> list[Leaf]:
        if tree.children_left[node] < 0:
            return [rows.leaf(allowed)]
        j, by_band = features[tree.feature[node]]
        if_missing = bool(tree.missing_go_to_left[node])
        left = np.where(np.isnan(by_band), if_missing, by_band <= tree.threshold[node])
        sides = ((tree.children_left[node], left), (tree.children_right[node], ~left))
        leaves = [
            leaf
            for child, side in sides
            for leaf in descend(child, allowed | {j: side & allowed.get(j, True)})
        ]
        # A split that changes no decision is dropped. Under a limit the order matters too.
        arms = {leaf.arm for leaf in leaves}
        idle = arms == {0} or (len(arms) == 1 and not limits)
        return [rows.leaf(allowed)] if idle or paid_alike(allowed) else leaves

    def paid_alike(allowed: Allowed) -> bool:
        """Whether the limits pay for one and the same arm for all these rows."""
        arms = paid[inside(allowed, rows.codes)]
        return bool(arms.min() == arms.max() > 0)

    paid: Ints = np.zeros(len(rows.weights), dtype=np.int8)
    if limits:
        leaves = descend(0, {})
        given = _share_out(leaves, limits).policy
        paid = np.where(given.max(axis=0) > 1 - 1e-9, given.argmax(axis=0) + 1, 0)
        paid = paid[leaf_of(leaves, rows.codes)]
    return _in_order(descend(0, {}), limits)


def _classifier(x: Floats, values: Floats, depth: int, share: float) -> DecisionTreeClassifier:
    """Each row votes for every arm but its worst, by how much better than the worst that arm is.

    The arm with the most votes in a leaf is then the one of most value there.
    """
    arms = np.argsort(values, axis=0)[1:]
    votes = np.take_along_axis(values, arms, axis=0) - values.min(axis=0)
    smallest = len(arms) * max(round(share * len(x)), 1)
    classifier = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=smallest, random_state=0)
    return classifier.fit(np.tile(x, (len(arms), 1)), arms.ravel(), votes.ravel() / votes.mean())


def _values(leaves: list[Leaf]) -> Floats:
    """With axes (ecp or spend, treated arm, leaf)."""
    return np.array([(leaf.ecp, leaf.spend) for leaf in leaves]).transpose(1, 2, 0)


def _share_out(leaves: list[Leaf], limits: Limits) -> Allocation:
    ecp, spend = _values(leaves)
    return allocate(ecp, limits.resources(spend), np.array([leaf.share for leaf in leaves]))


def _in_order(leaves: list[Leaf], limits: Limits) -> list[Leaf]:
    """Share the limits out among whole leaves, which may change a leaf's arm to a cheaper one."""
    if not limits:
        return sorted(leaves, key=lambda leaf: (leaf.arm == 0, -leaf.worth))
    allocation, (ecp, spend) = _share_out(leaves, limits), _values(leaves)
    returns = ecp / np.maximum(spend, 1e-12) if allocation.along == SPEND else ecp
    ranked = []
    for leaf, given, by_arm in zip(leaves, allocation.policy.T, returns.T, strict=True):
        arm = _best(given) or _best(by_arm)
        turn = (-round(given.sum(), 9), -by_arm[arm - 1] if arm else -leaf.worth)
        ranked.append((turn, replace(leaf, arm=arm)))
    return [leaf for _, leaf in sorted(ranked, key=lambda pair: pair[0])]
