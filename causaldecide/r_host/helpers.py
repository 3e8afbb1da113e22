"""Functions that only the R package needs, which it calls as it does public ones."""

import inspect
import pkgutil
from annotationlib import Format
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

import causaldecide as cd
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument, kind_of
from causaldecide.data.columns import label
from causaldecide.evaluation.effects import Effects
from causaldecide.learners.base import Learner
from causaldecide.r_host.hosted import call_checked
from causaldecide.r_host.spelling import learner_names


def study(**arguments: Any) -> cd.Study:
    """`Study`, with the treated arms in the order of a factor's levels."""
    match arguments:
        case {"data": pd.DataFrame() as data, "treatment": str(name), "control": control} if (
            control is not None
            and arguments.get("treated") is None
            and name in data.select_dtypes("category")
            and data.columns.is_unique
        ):
            levels = data[name].cat.remove_unused_categories().cat.categories
            arms = [level for level in levels if label(level) != label(control)]
            if len(set(map(label, arms))) > 1:
                arguments["treated"] = arms
    return call_checked(cd.Study, (), arguments)


def text(value: object) -> str:
    """What R prints. A learner shows as the call that makes it."""
    name = learner_names().get(type(value).__name__)
    if name is None or not isinstance(value, Learner):
        return str(value)
    defaults = inspect.signature(type(value)).parameters
    given = value.get_params(deep=False).items()
    changed = [argument(k, v) for k, v in given if repr(v) != repr(defaults[k].default)]
    return f"{name}({', '.join(changed)})"


def manual(name: str) -> str:
    """The signature and docstring of a public name."""
    public = pkgutil.resolve_name(f"causaldecide.{name}")
    signature = inspect.signature(public, annotation_format=Format.STRING)
    return f"{name}{signature.format(quote_annotation_strings=False)}\n\n{inspect.getdoc(public)}"


def at_level(result: cd.Analysis | cd.Evaluation, level: float) -> cd.Analysis | cd.Evaluation:
    if isinstance(result, cd.Evaluation):
        return result.with_level(level)
    return replace(result, evaluation=result.evaluation.with_level(level))


def effects(result: cd.Analysis | cd.Evaluation) -> pd.DataFrame:
    return (result.effects if isinstance(result, cd.Analysis) else Effects.of(result.rule())).table


def chart(result: Any, kind: str | None, **options: object) -> dict[str, object]:
    """The tables and labels of a plot, from which ``plot.R`` makes its layers."""
    from causaldecide.reporting.plots import campaigns, kinds

    if isinstance(result, cd.Plan):
        return asdict(call_checked(campaigns.plan_chart, (result, kind), options))
    if isinstance(result, cd.Measurement):
        arguments = result.summary(), result.words
        return asdict(call_checked(campaigns.measurement_chart, arguments, options))
    return asdict(kinds.chart(result, kind, **options))  # type: ignore[arg-type]


def pixels(figure: object, dpi: float) -> np.ndarray:
    """A finished figure, with axes (row, column, colour)."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    if not isinstance(figure, Figure):
        raise InputError(f"There is no plot of {kind_of(figure)}.")
    figure.set_dpi(dpi)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[:, :, :3].astype(np.int32)
