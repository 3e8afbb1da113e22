"""Users' own estimators, which can only be pickled, and may come back under newer libraries.

scikit-learn does not read its older pickles, so what it has added since is filled in here. The
probe then shows whether the estimator predicts as it did.
"""

import importlib
import inspect
import io
import pickle
import sys
import warnings
from annotationlib import Format
from typing import IO, Any

import numpy as np

from causaldecide.core.errors import InputError

# Modules as scikit-learn 1.7 named them, or a user's own learner of format 1.
_MOVED = {
    "_loss": "sklearn._loss._loss",
    "causaldecide.inputs.encoding": "causaldecide.data.encoding",
    "causaldecide.inputs.covariates": "causaldecide.data.covariates",
    "causaldecide.provenance": "causaldecide.data.provenance",
}


class UnpicklingError(Exception):
    """A user's estimator could not be restored. The cause says why."""


def dump(value: object, stream: IO[bytes], libraries: dict[str, str]) -> None:
    """``libraries`` gains the version of each one that the value comes from."""

    class Pickler(pickle.Pickler):
        def reducer_override(self, part: object) -> Any:
            name = str(getattr(part, "__module__", None) or type(part).__module__).split(".")[0]
            if name not in sys.stdlib_module_names:
                libraries[name] = str(getattr(sys.modules.get(name), "__version__", ""))
            return NotImplemented

    try:
        Pickler(stream, protocol=5).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"Cannot save the {type(value).__name__} in this analysis: {error}. Define its "
            "functions and classes at the top level of a module; a lambda cannot be saved."
        ) from error


def changed_libraries(versions: dict[str, str]) -> str:
    changes = []
    for library, then in versions.items():
        try:
            now = str(getattr(importlib.import_module(library), "__version__", ""))
        except ImportError:
            now = "not installed"
        if now != then:
            changes.append(" ".join(f"{library} {then} (here: {now})".split()))
    return ", ".join(changes)


def restore(data: bytes) -> object:
    try:
        # Libraries warn of other versions. `load` says so once, after it has tried the probe.
        with warnings.catch_warnings(action="ignore"):
            unpickler = _Unpickler(io.BytesIO(data))
            value = unpickler.load()
        for part in unpickler.memo.copy().values():
            if hasattr(part, "get_params") and not isinstance(part, type):
                _bring_up_to_date(part)
        return value
    except Exception as error:
        raise UnpicklingError from error


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        cls = super().find_class(_MOVED.get(module, module), name)
        if (module, name) == ("sklearn.tree._tree", "Tree"):
            return lambda *sizes: _OlderTree(*sizes) if len(sizes) == 3 else cls(*sizes)
        return cls


class _OlderTree:
    """Makes a ``tree`` from one of scikit-learn before 1.10, which had no splits by category."""

    def __init__(self, features: int, classes: np.ndarray, outputs: int) -> None:
        from sklearn.tree._tree import Tree

        self.tree = Tree(features, classes, outputs, np.full(features, -1, np.intp))

    def __setstate__(self, state: dict[str, Any]) -> None:
        from sklearn.tree._tree import NODE_DTYPE

        nodes = np.zeros(len(state["nodes"]), NODE_DTYPE)
        nodes[list(state["nodes"].dtype.names)] = state["nodes"]
        nodes["split_kind"][nodes["left_child"] < 0] = -1  # A leaf; 0 is a split by number.
        self.tree.__setstate__(state | {"nodes": nodes})


def _bring_up_to_date(estimator: Any) -> None:
    signature = inspect.signature(type(estimator), annotation_format=Format.STRING)
    for name, parameter in signature.parameters.items():
        if parameter.default is not parameter.empty and not hasattr(estimator, name):
            setattr(estimator, name, parameter.default)
    state = vars(estimator)
    if isinstance(state.get("tree_"), _OlderTree):
        state.update(tree_=state["tree_"].tree, is_categorical_=None)
    if "bsplines_" in state:  # A SplineTransformer, which now passes over constant columns.
        state.setdefault("_unique_knot_mask", np.zeros(len(state["bsplines_"]), dtype=bool))
    if "_fit_dtype" in state:  # A SimpleImputer.
        state.setdefault("_fill_dtype", state["_fit_dtype"])
