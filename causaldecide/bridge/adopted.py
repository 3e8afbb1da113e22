"""A causal forest that the user fitted with grf, and what it was fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.bridge.calls import call
from causaldecide.bridge.forest import Forest
from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import call as spelt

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
    labels: list[Any]
    settings: dict[str, Any]
    x: Floats
    y: Floats
    arm: Ints
    chances: Floats | None
    weights: Floats | None = None
    clusters: Floats | None = None

    @classmethod
    def of(cls, given: Any) -> "AdoptedForest":
        """``given`` is an rpy2 object or, when R is the host, a `Forest`."""
        held = _hold(given)
        found = call("training", held=held)
        features, labels = (_texts(found.pop(name)) for name in ("features", "labels"))
        w, w_hat = found.pop("w"), found.pop("w_hat")
        arm = w - 1 if labels else w
        _check_columns(found["y"], arm, max(len(labels), 2))
        w_hat = w_hat.reshape(-1, len(w))
        chances = w_hat if labels else np.vstack([1 - w_hat, w_hat])
        found["x"] = found["x"].reshape((len(w), -1), order="F")
        settings = _settings(held)
        forest = Forest(held, int(settings["num_trees"]))
        treatment = {"arm": arm.astype(np.int8), "chances": chances}
        return cls(forest, features, labels or [0, 1], settings, **treatment, **found)

    @property
    def names(self) -> list[str]:
        """The features, or the names that R's ``as.data.frame`` would give them."""
        return self.features or [f"V{j + 1}" for j in range(self.x.shape[1])]


def _texts(values: Any) -> list[str]:
    return [str(np.atleast_1d(value)[0]) for value in values]


def _hold(given: Any) -> Any:
    if not isinstance(given, Forest) and not hasattr(given, "rclass"):
        raise InputError(
            f"rpy2's converters turned this R object into a {type(given).__name__}, without "
            "its class. Fetch the forest itself: rpy2.rinterface.globalenv['forest']."
        )
    adopted = call("adopt", forest=given.held if isinstance(given, Forest) else given)
    classes = _texts(adopted["class"])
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


def _settings(held: Any) -> dict[str, Any]:
    found = {k.replace(".", "_"): v.item() for k, v in call("settings", held=held).items()}
    found |= {name: bool(found[name]) for name in _FLAGS if name in found}
    return found | {"seed": int(found.get("seed", 0))}
