"""A causal forest that the user fitted with grf, and what it was fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causaldecide.bridge.calls import RObject, as_text, call
from causaldecide.bridge.forest import Forest, GrfArguments
from causaldecide.core import parallel
from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import call as spelt
from causaldecide.core.types import Label

_KINDS = ("causal_forest", "multi_arm_causal_forest")
_FLAGS = ("honesty", "honesty_prune_leaves", "equalize_cluster_weights")


@dataclass(frozen=True)
class AdoptedForest:
    """``features`` is empty if X had no column names. ``settings`` suit `Forest.fit`.

    ``arm`` is each row's place in ``labels``, which start with the control's. ``chances`` is the
    forest's ``W.hat``, with axes (arm, row).
    """

    forest: Forest
    features: list[str]
    labels: Sequence[Label]
    settings: GrfArguments
    x: Floats
    y: Floats
    arm: Ints
    chances: Floats | None
    weights: Floats | None = None
    clusters: Floats | Ints | None = None

    @classmethod
    def of(cls, given: RObject) -> AdoptedForest:
        """``given`` is an rpy2 object or, when R is the host, a `Forest`."""
        held = _hold(given)
        data = call("training", held=held)
        features, labels = ([*map(as_text, data.pop(name))] for name in ("features", "labels"))
        w = data.pop("w")
        arm = w - 1 if labels else w
        _check_columns(data["y"], arm, max(len(labels), 2))
        data["x"] = data["x"].reshape((len(w), -1), order="F")
        settings = _settings(held)
        forest = Forest(held, int(settings["num_trees"]))
        treatment = {"arm": arm.astype(np.int8), "chances": forest.chances()}
        return cls(forest, features, labels or [0, 1], settings, **treatment, **data)

    def take(self, rows: Bools) -> AdoptedForest:
        """Some of its rows. The forest itself stays."""
        parts = {name: getattr(self, name) for name in ("x", "y", "arm", "weights", "clusters")}
        parts = {name: values[rows] for name, values in parts.items() if values is not None}
        chances = None if self.chances is None else self.chances[:, rows]
        return replace(self, **parts, chances=chances)

    def grow(self, kind: str, arguments: GrfArguments) -> Forest:
        """Another forest on its rows, with its settings but for these ``arguments``."""
        data = {"X": self.x, "Y": self.y, "sample_weights": self.weights, "clusters": self.clusters}
        running = {"compute_oob_predictions": False, "num_threads": parallel.thread_count(None)}
        merged: dict[str, Any] = {**self.settings, **data, **running, **arguments}
        return Forest.fit(kind, self.names, **merged)

    @property
    def n_arms(self) -> int:
        return len(self.labels)

    @property
    def names(self) -> list[str]:
        """The features, or the names that R's ``as.data.frame`` would give them."""
        return self.features or [f"V{j + 1}" for j in range(self.x.shape[1])]


def _hold(given: RObject) -> RObject:
    if not isinstance(given, Forest) and not hasattr(given, "rclass"):
        raise InputError(
            f"rpy2's converters turned this R object into a {type(given).__name__}, without "
            "its class. Fetch the forest itself: rpy2.rinterface.globalenv['forest']."
        )
    adopted = call("adopt", forest=given.held if isinstance(given, Forest) else given)
    classes = [*map(as_text, adopted["class"])]
    if classes[0] not in _KINDS:
        raise InputError(
            f"An R object given as estimates must be a grf {' or '.join(_KINDS)}; found "
            f"{classes[0]!r}. For any other model, give a data frame with ite and p11."
        )
    # Forests of format-1 files carry a field in place of the class.
    old = len(Forest(adopted["held"], 1).field("causaldecide.anchored"))
    if old or "causaldecide_estimates" in classes:
        raise InputError(
            f"This forest came from {spelt('CausalForest')}, and lacks that learner's anchor. "
            "Use the learner's own predictions."
        )
    return adopted["held"]


def _check_columns(y: Floats, arm: Floats, n_arms: int) -> None:
    if len(y) != len(arm):
        raise InputError("The forest's Y has several columns. Fit it on one outcome.")
    if len(outcomes := np.unique(y)) <= 2 and set(outcomes) != {0, 1}:
        raise InputError(
            f"The forest's Y must hold 0 and 1, or an amount; found {listing(outcomes, 4)}. "
            "Recode it and fit the forest again."
        )
    if set(arms := np.unique(arm)) != set(range(n_arms)):
        raise InputError(
            f"The forest's W must hold 0 and 1, or be a factor without unused levels; found "
            f"{listing(arms, 4)}. Recode it and fit the forest again."
        )


def _settings(held: RObject) -> GrfArguments:
    settings = {k.replace(".", "_"): v.item() for k, v in call("settings", held=held).items()}
    settings |= {name: bool(settings[name]) for name in _FLAGS if name in settings}
    return settings | {"seed": int(settings.get("seed", 0))}
