"""`CausalForest`: R's grf behind the learner interface."""

from typing import Any

import numpy as np
import pandas as pd

from causaldecide import bridge
from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.errors import (
    InputError,
    check_choice,
    check_count,
    check_level,
    check_number,
    listing,
)
from causaldecide.core.seeds import derive_seeds
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner
from causaldecide.learners.forest.anchored import AnchoredRecipe
from causaldecide.learners.forest.plain import ForestInputs, PlainRecipe
from causaldecide.nuisance import cross_fitting

_OWN_PARAMETERS = ("outcome_model", "propensity_model", "preset", "random_state", "n_jobs")
_SEEDS = ("causal_forest", "regression_forest", "pilot")
_COUNTS = {
    "num_trees": (10, 100_000),
    "min_node_size": (1, 1e9),
    "mtry": (1, 1e9),
    "ci_group_size": (1, 100),
}
_RANGES = {
    "sample_fraction": (0.001, 1),
    "honesty_fraction": (0.01, 0.99),
    "alpha": (0, 0.25),
    "imbalance_penalty": (0, np.inf),
}


class CausalForest(Learner):
    """``ite`` from grf's ``causal_forest`` and ``p11`` from its ``regression_forest``.

    Parameters
    ----------
    outcome_model, propensity_model : scikit-learn classifiers, optional
        Cross-fitted to give grf's ``Y.hat`` and ``W.hat``.
    preset : "default" or "grf"
        ``"grf"`` is the plain recipe, with grf's own defaults. The default is faster and more
        accurate: its forests start from a penalised logit and a Bayesian model of shapes, and
        their sizes adapt to the study.
    num_trees, min_node_size, sample_fraction, ... : optional
        grf's options. ``ci_group_size=1`` gives up intervals.
    n_jobs : int, optional
        Threads; by default all cores. Results do not depend on it.

    Attributes
    ----------
    seeds_ : dict
        The seed given to each grf call.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("step", 1000, n_covariates=5)
    >>> forest = CausalForest(random_state=1).fit(sim.study())
    >>> forest.predict(sim.data).columns[:6].tolist()
    ['ite', 'p11', 'p10', 'ite_se', 'ite_low', 'ite_high']
    """

    def __init__(
        self,
        *,
        outcome_model: Any = None,
        propensity_model: Any = None,
        preset: str | None = "default",
        num_trees: int | None = None,
        min_node_size: int | None = None,
        sample_fraction: float | None = None,
        mtry: int | None = None,
        honesty: bool | None = None,
        honesty_fraction: float | None = None,
        honesty_prune_leaves: bool | None = None,
        alpha: float | None = None,
        imbalance_penalty: float | None = None,
        stabilize_splits: bool | None = None,
        ci_group_size: int | None = None,
        equalize_cluster_weights: bool | None = None,
        tune_parameters: str | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.outcome_model = outcome_model
        self.propensity_model = propensity_model
        self.preset = preset
        self.num_trees = num_trees
        self.min_node_size = min_node_size
        self.sample_fraction = sample_fraction
        self.mtry = mtry
        self.honesty = honesty
        self.honesty_fraction = honesty_fraction
        self.honesty_prune_leaves = honesty_prune_leaves
        self.alpha = alpha
        self.imbalance_penalty = imbalance_penalty
        self.stabilize_splits = stabilize_splits
        self.ci_group_size = ci_group_size
        self.equalize_cluster_weights = equalize_cluster_weights
        self.tune_parameters = tune_parameters
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _grf_options(self) -> dict[str, Any]:
        given = self.get_params(deep=False).items()
        options = {k: v for k, v in given if v is not None and k not in _OWN_PARAMETERS}
        for name, value in options.items():
            if name in _COUNTS:
                check_count(name, value, *_COUNTS[name])
            elif name in _RANGES:
                check_number(name, value, *_RANGES[name])
            elif name == "tune_parameters":
                check_choice(name, value, ("none", "all"))
            elif not isinstance(value, bool | np.bool_):
                raise InputError(f"{name} must be True or False; found {value!r}.")
        if options.get("sample_fraction", 0) > 0.5 and self.ci_group_size != 1:
            raise InputError(
                "Intervals need sample_fraction of at most 0.5. Lower it, or set ci_group_size=1."
            )
        return options

    def _fit(self, study: Study) -> None:
        preset = check_choice("preset", self.preset or "default", ("default", "grf"))
        options, seed = self._grf_options(), self.random_state
        bridge.backend()
        self.seeds_ = dict(zip(_SEEDS, derive_seeds(seed, len(_SEEDS)), strict=True))
        y_hat = w_hat = None
        modelled = self.outcome_model is not None or self.propensity_model is not None
        if modelled or preset == "default" or study.known_propensity is not None:
            w_hat = cross_fitting.propensity(study, self.propensity_model, random_state=seed)
        if self.outcome_model is not None and w_hat is not None:
            p10, p11 = cross_fitting.outcome_fit(
                study, self.outcome_model, random_state=seed
            ).held_out
            y_hat = w_hat * p11 + (1 - w_hat) * p10
        threads = parallel.thread_count(self.n_jobs)
        given = ForestInputs(study, options, y_hat, w_hat, self.seeds_, threads, seed)
        self.recipe_ = PlainRecipe.fit(given) if preset == "grf" else AnchoredRecipe.fit(given)
        self.x_ = study.x

    def _estimate(self, x: Floats, level: float) -> Means:
        return self.recipe_.estimate(x, parallel.thread_count(self.n_jobs), self.ci_group_size != 1)

    def _out_of_bag(self) -> bridge.Forest:
        """The causal forest with out-of-bag effects filled in, which grf's summaries read."""
        self._check_fitted()
        forest = self.recipe_.out_of_bag(parallel.thread_count(self.n_jobs))
        if absent := np.isnan(forest.field("predictions")).sum():
            raise InputError(
                f"{absent:,} rows have no out-of-bag estimate, which would spoil every average. "
                "Raise num_trees."
            )
        return forest

    def native(self) -> dict[str, Any]:
        """The grf objects, under ``"causal_forest"`` and ``"regression_forest"``.

        grf's summaries (``average_treatment_effect``, ``test_calibration`` and so on) work on the
        causal forest. With the default preset the forests model only what their anchor leaves
        over, so for new rows use `predict` rather than grf's.
        """
        effect = self._out_of_bag()
        return {"causal_forest": effect.native, "regression_forest": self.recipe_.level.native}

    def average_effect(self, level: float = 0.95) -> pd.DataFrame:
        """grf's doubly robust average treatment effect, with its interval."""
        estimate, std_error = bridge.call("average_effect", held=self._out_of_bag().held)
        found = {"term": ["average_effect"], "estimate": [estimate], "std_error": [std_error]}
        return _coefficients(found, level)

    def variable_importance(self) -> pd.DataFrame:
        """grf's depth-weighted share of splits, summed by covariate, largest first."""
        self._check_fitted()
        shares = self.recipe_.importance
        table = pd.DataFrame(
            [(covariate.name, shares[at].sum()) for covariate, at in self.encoder_.blocks()],
            columns=["covariate", "importance"],
        )
        return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def calibration_test(self, level: float = 0.95) -> pd.DataFrame:
        """grf's ``test_calibration``. Both coefficients should be near 1; the second's one-sided
        p-value tests for heterogeneity."""
        return _coefficients(bridge.call("calibration", held=self._out_of_bag().held), level)

    def best_linear_projection(self, covariates: Any = None, level: float = 0.95) -> pd.DataFrame:
        """grf's regression of the effect on ``covariates``; by default on all of them."""
        forest, encoder = self._out_of_bag(), self.encoder_
        names = encoder.names if covariates is None else np.atleast_1d(covariates).tolist()
        if unknown := [name for name in names if name not in encoder.names]:
            raise InputError(
                f"{listing(unknown)} is not a covariate: {listing(encoder.names)} are."
            )
        asked = [np.r_[at] for covariate, at in encoder.blocks() if covariate.name in names]
        columns = [j for j in encoder.independent_columns() if any(j in own for own in asked)]
        x = encoder.fill(self.x_)[:, columns] if columns else None
        found = bridge.call("projection", held=forest.held, x=x)
        # R knows the columns as A1, A2, ..., so that users' names never enter a formula.
        labels = {f"A{k}": encoder.features[j] for k, j in enumerate(columns, 1)}
        terms = [labels.get(term, "const") for term in np.atleast_1d(found["term"])]
        return _coefficients(found | {"term": terms}, level)

    def forest_inputs(self, frame: Any) -> dict[str, Floats]:
        """The matrices that the `native` forests take for these rows."""
        self._check_fitted()
        matrices = self.recipe_.inputs(self.encoder_.encode(as_frame(frame, "frame")))
        return dict(zip(_SEEDS, matrices, strict=False))


def _coefficients(found: dict[str, Any], level: float) -> pd.DataFrame:
    table = pd.DataFrame({name: np.atleast_1d(values) for name, values in found.items()})
    reach = z_value(check_level(level)) * table["std_error"]
    table.insert(3, "conf_low", table["estimate"] - reach)
    table.insert(4, "conf_high", table["estimate"] + reach)
    return table
