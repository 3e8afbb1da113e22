"""A ``causal_forest`` that the user fitted with grf, and what it was fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.bridge.calls import call
from causaldecide.bridge.forest import Forest
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, listing

_FLAGS = ("honesty", "honesty_prune_leaves", "equalize_cluster_weights")


@dataclass(frozen=True)
class AdoptedForest:
    """``features`` is empty if X had no column names. ``settings`` suit `Forest.fit`."""

    forest: Forest
    features: list[str]
    settings: dict[str, Any]
    x: Floats
    y: Floats
    w: Floats
    w_hat: Floats
    weights: Floats | None = None
    clusters: Floats | None = None

    @classmethod
    def of(cls, given: Any) -> "AdoptedForest":
        """``given`` is an rpy2 object or, when R is the host, a `Forest`."""
        if not isinstance(given, Forest) and not hasattr(given, "rclass"):
            raise InputError(
                f"rpy2's converters turned this R object into a {type(given).__name__}, without "
                "its class. Fetch the forest itself: rpy2.rinterface.globalenv['forest']."
            )
        adopted = call("adopt", forest=given.held if isinstance(given, Forest) else given)
        held, kind = adopted["held"], str(np.atleast_1d(adopted["class"])[0])
        if kind != "causal_forest":
            raise InputError(
                f"An R object given as estimates must be a grf causal_forest; found {kind!r}. "
                "For any other model, give a data frame with ite and p11."
            )
        found = call("training", held=held)
        features = [str(np.atleast_1d(name)[0]) for name in found.pop("features")]
        if len(Forest(held, 1).field("causaldecide.anchored")):
            raise InputError(
                "This forest came from CausalForest(), and models only what that learner's anchor "
                "leaves over. Use the learner's own predictions."
            )
        for name, letter in (("y", "Y"), ("w", "W")):
            if set(values := np.unique(found[name])) != {0, 1}:
                raise InputError(
                    f"The forest's {letter} must hold 0 and 1; found {listing(values, 4)}. "
                    "Recode it and fit the forest again."
                )
        settings: dict[str, Any] = {
            name.replace(".", "_"): value.item()
            for name, value in call("settings", held=held).items()
        }
        settings |= {name: bool(settings[name]) for name in _FLAGS}
        settings["seed"] = int(settings.get("seed", 0))
        found["x"] = found["x"].reshape((len(found["y"]), -1), order="F")
        return cls(Forest(held, int(settings["num_trees"])), features, settings, **found)

    @property
    def names(self) -> list[str]:
        """The features, or the names that R's ``as.data.frame`` would give them."""
        return self.features or [f"V{j + 1}" for j in range(self.x.shape[1])]
