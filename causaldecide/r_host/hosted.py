"""What the R package calls, and the backend by which forests run in its own R session."""

import inspect
import io
import pickle
import pkgutil
import threading
import traceback
import warnings
from annotationlib import Format
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

import causaldecide as cd
from causaldecide.bridge.calls import use_backend
from causaldecide.bridge.forest import Forest
from causaldecide.core.errors import InputError, StatisticalWarning, listing
from causaldecide.core.spelling import spelt_as
from causaldecide.decision.estimates import is_long
from causaldecide.r_host.console import printing_on_main_thread
from causaldecide.r_host.conversion import Box, Named, NativeForest, Tagged, from_r, to_r
from causaldecide.r_host.spelling import RSpelling

_called_from_r = ContextVar("called_from_r", default=False)


class HostR:
    """``dispatch`` is the closure of ``grf.R``, as reticulate hands it over."""

    def __init__(self, dispatch: Callable[[str, Tagged], Tagged]) -> None:
        self._dispatch = dispatch

    def call(self, name: str, arguments: Tagged) -> Tagged:
        if threading.current_thread() is not threading.main_thread():
            raise InputError("R runs forests on its main thread only. Use processes, or n_jobs.")
        if hasattr(arguments.get("forest"), "rclass"):
            # Python code under reticulate may use rpy2 as well, whose objects R cannot be handed.
            from rpy2.rinterface import Sexp

            data = bytearray(Sexp.__getstate__(arguments["forest"]))
            arguments = {"forest": self.call("unserialize", {"bytes": data})["value"]}
        return self._dispatch(name, _as_doubles(arguments))

    def native(self, held: object) -> object:
        if _called_from_r.get():
            return NativeForest(held)
        # Python code under reticulate, such as a Quarto chunk, expects an rpy2 object as ever.
        from rpy2 import rinterface

        rinterface.initr()
        data = bytes(self.call("serialize", {"held": held})["value"])
        return rinterface.ListSexpVector(rinterface.unserialize(data))


def _as_doubles(value: Any) -> Any:
    """grf gets doubles from either host, so that both grow the same forest."""
    if isinstance(value, dict):
        return {name: _as_doubles(item) for name, item in value.items()}
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.number):
        return float(value)
    return np.asarray(value, dtype=np.float64) if isinstance(value, np.ndarray) else value


def connect(dispatch: Callable[[str, Tagged], Tagged]) -> None:
    use_backend(HostR(dispatch))
    # tqdm's own lock is a semaphore, which would be reported as leaked: R never shuts Python down.
    tqdm.set_lock(threading.RLock())


def invoke(target: Box | None, name: str, positional: Tagged, named: Tagged) -> Tagged:
    """Call a method of ``target`` or, with none, the function at ``module:name``."""

    def run() -> Tagged:
        function = pkgutil.resolve_name(name) if target is None else getattr(target.value, name)
        args, kwargs = from_r(positional), from_r(named)
        for key, value in kwargs.items():
            if isinstance(value, Named):
                given = [target and target.value, *args, *kwargs.values()]
                kwargs[key] = value.read(key == "propensity" or any(map(_has_several_arms, given)))
        return to_r(call_checked(function, args, kwargs))

    return _guarded(run)


def _has_several_arms(value: object) -> bool:
    match value:
        case cd.Study():
            return value.n_arms > 2
        case cd.Analysis() | cd.Model():
            return len(value.learner.labels_) > 2
        case cd.Evaluation():
            return value.sample.study.n_arms > 2
        case pd.DataFrame():
            return is_long(value)
        case Forest():
            return value.field("W.hat").size > value.field("Y.orig").size
    return False


def member(target: Box, name: str) -> Tagged:
    """An attribute's value, or word that it is a method."""

    def run() -> Tagged:
        if name not in dir(target.value):
            raise InputError(
                f"There is no {name!r} here. There are {listing(members(target), 60)}."
            )
        value = getattr(target.value, name)
        return {"type": "method"} if inspect.ismethod(value) else to_r(value)

    return _guarded(run)


def members(target: Box) -> list[str]:
    return [name for name in dir(target.value) if not name.startswith("_")]


def call_checked[T](
    function: Callable[..., T], args: Sequence[object], kwargs: dict[str, Any]
) -> T:
    """Call it, unless the arguments do not fit, which is then bad input."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        cause = str(error).removeprefix("got ").replace("keyword ", "")
        raise InputError(
            f"Wrong arguments: {cause}. The arguments are {listing(signature.parameters, 40)}."
        ) from None
    return function(*args, **kwargs)


def _guarded(run: Callable[[], Tagged]) -> Tagged:
    """Errors and warnings as data, from which R makes its conditions. Ctrl-C passes through."""
    reply: Tagged = {}
    with spelt_as(RSpelling()):
        context = copy_context()
    context.run(_called_from_r.set, True)
    with warnings.catch_warnings(record=True) as raised, printing_on_main_thread():
        try:
            reply["value"] = context.run(run)
        except Exception as error:
            ours = isinstance(error, InputError)
            reply["error"] = {
                "message": str(error) if ours else f"{type(error).__name__}: {error}",
                "kind": "input" if ours else "python",
                "column": None if getattr(error, "column", None) is None else str(error.column),  # type: ignore[attr-defined]
                "argument": getattr(error, "argument", None),
                "traceback": traceback.format_exc(),
            }
    distinct = {str(w.message): issubclass(w.category, StatisticalWarning) for w in raised}
    reply["warnings"] = [
        {"message": message, "kind": "statistical" if statistical else "python"}
        for message, statistical in distinct.items()
    ]
    return reply


def snapshot(target: Box, known: list[Box]) -> Tagged | None:
    """Bytes from which `restore` remakes an object, so that R's own ``saveRDS`` keeps it.

    Forests, and the objects in ``known``, are R's to save, and are not copied.
    """
    numbers, forests = {id(box.value): i for i, box in enumerate(known)}, []

    class Writer(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            if isinstance(value, Forest):
                forests.append(value.held)
                return f"forest {len(forests) - 1} {value.trees}"
            return f"known {numbers[id(value)]}" if id(value) in numbers else None

    buffer = io.BytesIO()
    try:
        Writer(buffer, pickle.HIGHEST_PROTOCOL).dump(target.value)
    except pickle.PicklingError, AttributeError, TypeError:
        # A user's own estimator may not pickle. It still works in this session.
        return None
    return {"bytes": bytearray(buffer.getbuffer()), "forests": forests}


def restore(data: bytearray, forests: list[object], known: list[Box]) -> Box:
    class Reader(pickle.Unpickler):
        def persistent_load(self, key: str) -> object:
            kind, number, *trees = key.split()
            if kind == "known":
                return known[int(number)].value
            return Forest(forests[int(number)], int(trees[0]))

    return Box(Reader(io.BytesIO(data)).load())
