"""What every recipe of `CausalForest` is given, and how it calls grf."""

from dataclasses import dataclass

from causaldecide.bridge import Forest, GrfArguments
from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.data.study import Study

Rows = Bools | slice
ALL = slice(None)


@dataclass(frozen=True)
class ForestInputs:
    """``options`` are the user's grf options. ``y_hat``, the expected outcome, and ``chances``,
    the propensities with axes (arm, row), may be left to the recipe."""

    study: Study
    options: GrfArguments
    y_hat: Floats | None
    chances: Floats | None
    seeds: dict[str, int]
    threads: int

    def grow(
        self, role: str, x: Floats, names: list[str], recipe: GrfArguments, rows: Rows = ALL
    ) -> Forest:
        """Grow the ``"causal_forest"`` or the ``"regression_forest"``. The user's options
        override the ``recipe``'s."""
        study, kind = self.study, role
        options: GrfArguments = {"seed": self.seeds[role]} | recipe | self.options
        if role == "regression_forest":
            options.pop("stabilize_splits", None)
        else:
            kind = causal_kind(study.n_arms)
            options |= treatment_arguments(study.arm, self.chances, study.n_arms)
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


def causal_kind(n_arms: int) -> str:
    return "causal_forest" if n_arms == 2 else "multi_arm_causal_forest"


def treatment_arguments(arm: Ints, chances: Floats | None, n_arms: int) -> GrfArguments:
    """``W`` and ``W.hat`` as the forest for this many arms takes them."""
    if chances is None:
        return {"W": arm}
    return {"W": arm, "W_hat": chances[1] if n_arms == 2 else chances.T}


def level_arm(n_arms: int) -> int:
    """The arm whose mean a plain regression forest estimates: the treated arm, or else the control
    that several share."""
    return 1 if n_arms == 2 else 0
