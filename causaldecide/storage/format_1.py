"""The migration from format 1, which named each object by its class and its fields.

Every record is turned into the tag and fields of format 2, and built from those.
"""

import pickle
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats
from causaldecide.core.types import Label
from causaldecide.data.columns import label
from causaldecide.data.family import BINARY
from causaldecide.learners.forest.trees import Trees
from causaldecide.storage.codecs import join_frame
from causaldecide.storage.kinds import build
from causaldecide.storage.records import Fields
from causaldecide.storage.values import Deferred, Node, Reader

# A class's name, cut into words, is its tag: DRLearner is "dr-learner".
_NEW_WORD = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# Where a user's own pickled learner will look for its parts.
_MOVED = {
    "causaldecide.inputs.encoding": "causaldecide.data.encoding",
    "causaldecide.inputs.covariates": "causaldecide.data.covariates",
    "causaldecide.provenance": "causaldecide.data.provenance",
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(_MOVED.get(module, module), name)


class Format1Reader(Reader):
    unpickler = _Unpickler
    labels: list[Label]

    def parts(self, manifest: Fields) -> Fields:
        """Format 1 kept no figures, so there are none here, and they are worked out again."""
        content = dict(manifest["content"])
        study = self.decode(content.pop("study"))
        self.labels = study.labels
        parts = {name: self.decode(node) for name, node in content.items()}
        vars(parts["learner"]).update(family_=BINARY, labels_=self.labels)
        probe = None
        if manifest["probe"] is not None:
            rows = study.data.iloc[:: max(len(study) // 200, 1)]
            probe = {
                "rows": rows,
                "estimates": pd.DataFrame(manifest["probe"], columns=["ite", "p11"]),
            }
        return parts | {"study": study, "probe": probe, "figures": {}}

    def decode(self, node: Node) -> Any:
        if isinstance(node, dict) and "frame" in node:
            return join_frame(*self.decode(node["frame"]))
        return super().decode(node)

    def record(self, tag: str, stored: Fields) -> Any:
        changed: dict[str, Callable[[Fields], object]] = {
            "Study": self._study,
            "Category": self._category,
            "AdditiveLogit": self._additive,
            "DefaultModels": self._default_models,
            "UserModels": lambda old: build(
                "user-models", {"fitted": [arms[::-1] for arms in old["fitted"]]}
            ),
            "LogitPair": self._logits,
            "Shapes": self._shapes,
            "Anchor": self._anchor,
            "ErrorModel": dict,
            "AnchoredRecipe": self._anchored_forests,
            "PlainRecipe": self._plain_forests,
        }
        if tag in changed:
            return changed[tag](stored)
        tag = _NEW_WORD.sub("-", tag).lower()
        # Only a learner has both. Any other record has the later fields, or takes their defaults.
        is_learner = stored.keys() >= {"random_state", "n_jobs"}
        return self._learner(tag, stored) if is_learner else build(tag, stored)

    def _study(self, old: Fields) -> object:
        arm, known = old.pop("w").astype(np.int8), old.pop("known_propensity")
        fields = {name.strip("_"): value for name, value in old.items() if name != "_cache"}
        treated, control = old["arms"].index.tolist()[:2]
        chances = (
            None if known is None else np.array([1 - np.atleast_1d(known), np.atleast_1d(known)])
        )
        new = {
            "arm": arm,
            "labels": [control, treated],
            "family": BINARY,
            "known_propensities": chances,
        }
        # Format 1 knew no strata, counts and so on.
        absent = dict.fromkeys(("strata", "categorical", "counts", "blocks"))
        return build("study", absent | fields | new)

    def _category(self, old: Fields) -> object:
        """Format 1 told a word processor's dash and apostrophe from the keyboard's."""
        positions = {label(key): at for key, at in reversed(old["positions"].items())}
        return build("category", old | {"positions": positions})

    def _learner(self, tag: str, old: Fields) -> object:
        fields = {name: value for name, value in old.items() if not name.endswith("_")}
        if "encoder_" not in old:
            return build(tag, fields)
        seed = old["random_state"] if isinstance(old["random_state"], int | np.integer) else None
        fitted = {name: value for name, value in old.items() if name.endswith("_") and name != "x_"}
        fitted |= {"family_": BINARY, "labels_": self.labels, "seed_": seed} | fitted.pop(
            "recipe_", {}
        )
        if "logits_" in fitted:
            fitted["regressions_"] = fitted.pop("logits_")
        if "blocks_" in fitted:
            fitted["scale_"] = 1.0
        if "models_" in fitted:
            fitted["models_"] = fitted["models_"][::-1]
        if tag == "stack":
            tag, fitted["boosting_"] = "shape-stack", [fitted["boosting_"]]
        return build(tag, fields | fitted)

    def _additive(self, old: Fields) -> object:
        """Here and below, format 1 had the treated arm first."""
        return build("additive", old | {"coefficients": old["coefficients"][:, ::-1].copy()})

    def _default_models(self, old: Fields) -> object:
        return build("default-models", {"additives": old.pop("logits"), **old})

    def _logits(self, old: Fields) -> object:
        order = np.roll(np.arange(len(old["coefficients"])), len(old["coefficients"]) // 2)
        fields = {
            "coefficients": old["coefficients"][order].reshape(2, -1),
            "covariance": old["covariance"][np.ix_(order, order)],
        }
        return build("arm-regressions", old | fields | {"link": "logit", "ceiling": np.inf})

    def _shapes(self, old: Fields) -> object:
        fields = {
            "columns": old["views"],
            "values": old["pictures"],
            "coefficients": old["coefficients"],
        }
        return build("shapes", fields)

    def _anchor(self, old: Fields) -> object:
        varying = old["logits"].basis.columns
        fields = {name: old[name] for name in ("logits", "quantiles", "share", "spread")} | {
            "columns": varying if len(varying) else np.zeros(1, dtype=np.int64),
            "shapes": [old["effect"], old["level"]],
            "weights": [old["effect_trust"], old["level_trust"]],
        }
        return build("shape-anchor", fields)

    def _anchored_forests(self, old: Fields) -> Fields:
        def model() -> object:
            trees = {"effect": Trees.of(old["effect"]), "baseline": Trees.of(old["level"])}
            fields = {"anchor": old["anchor"], "kept": old["kept"]}
            return build("shape-forests", fields | trees | old["errors"])

        def held_out() -> Floats:
            # The forest was fitted to what the anchor left, which is put back here.
            forest, offset = old["effect"], old["offset"]
            w, w_hat, y_hat = map(forest.field, ("W.orig", "W.hat", "Y.hat"))
            effect = np.nan_to_num(forest.predict(None, 1, variance=False)[0]).ravel() + offset
            control = y_hat - (w - w_hat) * offset - w_hat * effect
            return np.array([control, control + effect])

        return {"model_": Deferred(model), "held_out_": Deferred(held_out), "forests_": {}}

    def _plain_forests(self, old: Fields) -> Fields:
        def model() -> object:
            fields = {"shares": np.array([1 - old["share"], old["share"]]), "binary": True}
            trees = {name: Trees.of(old[name]) for name in ("effect", "level")}
            return build("plain-forests", fields | trees)

        forests = {"causal_forest": old["effect"], "regression_forest": old["level"]}
        return {"model_": Deferred(model), "forests_": forests}
