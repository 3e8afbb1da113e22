"""How messages name arguments, calls and values for a reader who writes R."""

import re
from collections.abc import Mapping
from types import UnionType

import numpy as np
import pandas as pd

import causaldecide as cd
from causaldecide import learners
from causaldecide.core.spelling import Spelling

_RENAMED = {
    "export": "export_model",
    "load": "load_analysis",
    "native": "native_forests",
    "save": "save_analysis",
    "simulate": "simulate_campaign",
}
# Methods that are functions in R, with the first argument that they gain there.
_FIRST = {"fit": "learner", "predict": "learner", "to_sql": "rules"} | dict.fromkeys(
    ("decide", "explain", "export", "native", "report", "rule_tree", "save", "with_costs"),
    "analysis",
)
_LONGEST = 10
_KINDS: list[tuple[type | UnionType, str]] = [
    (type(None), "NULL"),
    (pd.DataFrame, "a data frame"),
    (Mapping, "a named list"),
    (tuple, "a list"),
    (list | np.ndarray | pd.Categorical, "a vector"),
    (str, "text"),
    (bool, "a logical"),
    (int | float, "a number"),
]


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def learner_names() -> dict[str, str]:
    """Each learner's class, and the R function that makes it."""
    classes = sorted(name for name in dir(learners) if name[0].isupper() and name != "Learner")
    return {name: snake_case(name).removesuffix("_learner") + "_learner" for name in classes}


class RSpelling(Spelling):
    """
    >>> RSpelling().argument("missing", [-999, -1]), RSpelling().call("TLearner", "")
    ('missing = c(-999, -1)', 't_learner()')
    """

    def argument(self, name: str, *value: object) -> str:
        return f"{name} = {self.literal(value[0])}" if value else f"{name}="

    def literal(self, value: object) -> str:
        if value is None or isinstance(value, bool | np.bool_):
            return "NULL" if value is None else str(value).upper()
        if isinstance(value, Mapping):
            pairs = (self.argument(_r_name(str(key)), entry) for key, entry in value.items())
            return f"list({', '.join(pairs)})"
        if isinstance(value, np.ndarray):
            return self.literal(value.tolist()) if value.size <= _LONGEST else self.kind_of(value)
        if isinstance(value, list | tuple):
            return f"c({', '.join(map(self.literal, value))})" if value else "character()"
        return super().literal(value)

    def row(self, label: object) -> str:
        """R counts rows from 1."""
        return self.literal(label + 1 if isinstance(label, int | np.integer) else label)

    def call(self, name: str, arguments: str) -> str:
        last = name.rpartition(".")[2]
        if last in _FIRST and not arguments.startswith("estimates"):
            arguments = f"{_FIRST[last]}, {arguments}" if arguments else ""
        elif not any(hasattr(owner, last) for owner in (cd, cd.CostBenefit, cd.datasets)):
            return f"${last}({arguments})"
        return f"{(learner_names() | _RENAMED).get(last, snake_case(last))}({arguments})"

    def kind_of(self, value: object) -> str:
        known = (words for kind, words in _KINDS if isinstance(value, kind))
        return next(known, snake_case(type(value).__name__))


def _r_name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][\w.]*", name) else repr(name)
