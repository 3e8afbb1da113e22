"""The plain grf recipe, and what any recipe for `CausalForest` is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide import bridge
from causaldecide.bridge import Forest
from causaldecide.core import parallel
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError
from causaldecide.data.study import Study
from causaldecide.decision.means import Means


@dataclass(frozen=True)
class ForestInputs:
    """``options`` are the user's grf options. ``y_hat`` and ``w_hat`` may be left to the recipe."""

    study: Study
    options: dict[str, Any]
    y_hat: Floats | None
    w_hat: Floats | None
    seeds: dict[str, int]
    threads: int
    random_state: Any

    def grow(
        self, kind: str, x: Floats, names: list[str], rows: Any = slice(None), **own: Any
    ) -> Forest:
        """``own`` are the recipe's settings, which the user's options override."""
        study = self.study
        options: dict[str, Any] = {"seed": self.seeds[kind]} | own | self.options
        if kind == "regression_forest":
            options.pop("stabilize_splits", None)
        if "mtry" in options:
            options["mtry"] = min(options["mtry"], x.shape[1])
        return Forest.fit(
            kind,
            names,
            X=x[rows],
            sample_weights=None if study.row_weights is None else study.row_weights[rows],
            clusters=None if study.clusters is None else study.clusters[rows],
            num_threads=self.threads,
            **options,
        )


@dataclass(frozen=True)
class PlainRecipe:
    """``causal_forest`` on all rows for ``ite``; ``regression_forest`` on the treated for P11."""

    effect: Forest
    level: Forest
    share: float

    @classmethod
    def fit(cls, given: ForestInputs) -> "PlainRecipe":
        study, treated = given.study, given.study.w == 1
        causal = {"Y": study.y, "W": study.w, "Y_hat": given.y_hat, "W_hat": given.w_hat}
        jobs: list[tuple[str, Any, dict[str, Any]]] = [
            ("causal_forest", slice(None), causal),
            ("regression_forest", treated, {"Y": study.y[treated]}),
        ]
        effect, level = (
            given.grow(kind, study.x, study.encoder.features, rows, **own)
            for kind, rows, own in parallel.progress(jobs, len(jobs), "Growing forests")
        )
        return cls(effect, level, float(study.w.mean()))

    @property
    def importance(self) -> Floats:
        return split_importance(self.effect)

    def inputs(self, x: Floats) -> tuple[Floats, Floats]:
        return x, x

    def estimate(self, x: Floats, threads: int, variance: bool) -> Means:
        ite, ite_variance = self.effect.predict(x, threads, variance)
        p11, p11_variance = self.level.predict(x, threads, variance)
        if absent := np.count_nonzero(~np.isfinite(ite + p11)):
            raise InputError(f"grf gave no estimate for {absent:,} rows. Use more trees or rows.")
        if not variance:
            return Means(ite, p11)
        # The treated rows' noise enters both; this is the correlation if both weigh rows alike.
        as_treated, as_control = arm_variances(p11, p11 - ite, self.share)
        covariance = np.sqrt(ite_variance * p11_variance * as_treated / (as_treated + as_control))
        return Means(ite, p11, np.sqrt(ite_variance), np.sqrt(p11_variance), covariance)

    def out_of_bag(self, threads: int) -> Forest:
        return self.effect


def split_importance(forest: Forest) -> Floats:
    return np.atleast_1d(bridge.call("importance", held=forest.held))


def arm_variances(p11: Floats, p10: Floats, share: float) -> tuple[Floats, Floats]:
    """What each arm adds to the variance of an effect, per row."""
    p11, p10 = np.clip(p11, 0.005, 0.995), np.clip(p10, 0.005, 0.995)
    return p11 * (1 - p11) / share, p10 * (1 - p10) / (1 - share)
