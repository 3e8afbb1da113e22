"""The migration from format 1, which named each object by its class and its fields.

Every record is turned into the tag and fields of format 2, and built from those.
"""

import re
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


class Format1Reader(Reader):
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

    def record(self, tag: str, old: Fields) -> Any:
        if tag == "ErrorModel":
            return old
        if tag in _RECIPES:
            return _RECIPES[tag](old)
        tag = _NEW_WORD.sub("-", tag).lower()
        # Only a fitted learner has both.
        if old.keys() >= {"random_state", "encoder_"}:
            return _fitted_learner(tag, old, self.labels)
        return build(*_migrated(tag, old))


def _migrated(tag: str, old: Fields) -> tuple[str, Fields]:
    """Where format 1 had both arms, the treated one came first."""
    match tag:
        case "study":
            return tag, _study(old)
        case "category":
            # Format 1 told a word processor's dash and apostrophe from the keyboard's.
            positions = {label(key): at for key, at in reversed(old["positions"].items())}
            return tag, old | {"positions": positions}
        case "additive-logit":
            return "additive", old | {"coefficients": old["coefficients"][:, ::-1].copy()}
        case "default-models":
            return tag, {"additives": old.pop("logits"), **old}
        case "user-models":
            return tag, {"fitted": [arms[::-1] for arms in old["fitted"]]}
        case "logit-pair":
            order = np.roll(np.arange(len(old["coefficients"])), len(old["coefficients"]) // 2)
            return "arm-regressions", old | {
                "coefficients": old["coefficients"][order].reshape(2, -1),
                "covariance": old["covariance"][np.ix_(order, order)],
                "link": "logit",
                "ceiling": np.inf,
            }
        case "shapes":
            renamed = {"columns": old["views"], "values": old["pictures"]}
            return tag, renamed | {"coefficients": old["coefficients"]}
        case "anchor":
            varying = old["logits"].basis.columns
            kept = {name: old[name] for name in ("logits", "quantiles", "share", "spread")}
            return "shape-anchor", kept | {
                "columns": varying if len(varying) else np.zeros(1, dtype=np.int64),
                "shapes": [old["effect"], old["level"]],
                "weights": [old["effect_trust"], old["level_trust"]],
            }
    # Any other record has the later fields, or takes their defaults.
    return tag, old


def _study(old: Fields) -> Fields:
    arm, known = old.pop("w").astype(np.int8), old.pop("known_propensity")
    fields = {name.strip("_"): value for name, value in old.items() if name != "_cache"}
    treated, control = old["arms"].index.tolist()[:2]
    chances = None if known is None else np.vstack([1 - known, known])
    new = {"arm": arm, "labels": [control, treated], "family": BINARY}
    # Format 1 knew no strata, counts and so on.
    absent = dict.fromkeys(("strata", "categorical", "counts", "blocks"))
    return absent | fields | new | {"known_propensities": chances}


def _fitted_learner(tag: str, old: Fields, labels: list[Label]) -> object:
    seed = old["random_state"] if isinstance(old["random_state"], int | np.integer) else None
    fields = {name: value for name, value in old.items() if name not in ("x_", "recipe_")}
    fields |= {"family_": BINARY, "labels_": labels, "seed_": seed} | old.get("recipe_", {})
    if "logits_" in fields:
        fields["regressions_"] = fields.pop("logits_")
    if "blocks_" in fields:
        fields["scale_"] = 1.0
    if "models_" in fields:
        fields["models_"] = fields["models_"][::-1]
    if tag == "stack":
        tag, fields["boosting_"] = "shape-stack", [fields["boosting_"]]
    return build(tag, fields)


def _anchored_forests(old: Fields) -> Fields:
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


def _plain_forests(old: Fields) -> Fields:
    def model() -> object:
        fields = {"shares": np.array([1 - old["share"], old["share"]]), "binary": True}
        trees = {name: Trees.of(old[name]) for name in ("effect", "level")}
        return build("plain-forests", fields | trees)

    forests = {"causal_forest": old["effect"], "regression_forest": old["level"]}
    return {"model_": Deferred(model), "forests_": forests}


# A forest's recipe becomes fields of its learner.
_RECIPES = {"AnchoredRecipe": _anchored_forests, "PlainRecipe": _plain_forests}
