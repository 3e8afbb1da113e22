"""Small things that several learners need: seeds, jobs, extras and standardised covariates."""

import importlib
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from types import ModuleType

import joblib
import numpy as np

from causaldecide.core import parallel
from causaldecide.core.errors import InputError
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.spelling import literal
from causaldecide.data.study import Study
from causaldecide.learners.base import Learner
from causaldecide.nuisance.basis import Basis
from causaldecide.nuisance.models import pooled_covariates


class MissingExtraError(InputError, ImportError):
    """A learner's optional library is not installed."""


def start(learner: Learner) -> int:
    """Check ``n_jobs`` and ``random_state``, and return a seed apart from the nuisance fits'."""
    parallel.thread_count(learner.n_jobs)
    return derive_seeds(learner.seed_, 2)[1]


def import_extra(module: str, extra: str, learner: Learner) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise MissingExtraError(
            f"{type(learner).__name__} needs the extra '{extra}'. Install it with: pip install "
            f"{module} (or, in a clone: make extras)"
        ) from None


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(
            f"{name} must be {literal(True)} or {literal(False)}; found {literal(value)}.",
            argument=name,
        )
    return bool(value)


def spread[T](jobs: Sequence[Callable[[], T]], n_jobs: int | None, description: str) -> list[T]:
    """Run seeded jobs on ``n_jobs`` workers, or as the active joblib backend says."""
    with nullcontext() if n_jobs is None else joblib.parallel_config(n_jobs=n_jobs):
        return parallel.run(jobs, description)


def standardiser(study: Study) -> Basis:
    """Expands filled rows to a constant, then each covariate with outliers pulled in and scaled."""
    basis = Basis.learn(pooled_covariates(study), study.encoder.independent_columns())
    return replace(basis, bent=basis.bent[:0], knots=[], quantiles=[], lines=basis.lines[:0])
