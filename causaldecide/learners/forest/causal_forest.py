"""`CausalForest`: R's grf behind the learner interface."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from causaldecide import bridge
from causaldecide.core import parallel
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import (
    InputError,
    check_choice,
    check_count,
    check_level,
    check_number,
)
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.spelling import argument, call, literal
from causaldecide.core.types import ColumnNames, Frame, Label, RandomState
from causaldecide.data.frames import as_frame, stack_by_arm
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.held_out import held_out_means
from causaldecide.learners.anchor.sampler import EFFORTS
from causaldecide.learners.anchor.training import Training
from causaldecide.learners.base import Learner
from causaldecide.learners.common import check_flag
from causaldecide.learners.forest import summaries
from causaldecide.learners.forest.anchored import (
    MOST_ROWS_FOR_FORESTS,
    AnchoredForests,
    fit_anchored,
)
from causaldecide.learners.forest.growing import ForestInputs
from causaldecide.learners.forest.plain import PlainForests, fit_plain
from causaldecide.learners.forest.summaries import OutOfBag
from causaldecide.nuisance import balance

_ROLES = ("causal_forest", "regression_forest")
_FLAGS = ("honesty", "honesty_prune_leaves", "stabilize_splits", "equalize_cluster_weights")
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


@dataclass(eq=False, repr=False, kw_only=True)
class CausalForest(Learner):
    """Effects from grf's causal forests, for any number of arms and any outcome.

    Parameters
    ----------
    preset : "default" or "grf"
        The default starts from `Anchor`, a Bayesian regression, and lets grf's forests correct it
        as far as out-of-bag rows show that they help. ``"grf"`` is grf alone with its
        defaults, which is slower and less accurate: ``causal_forest`` or
        ``multi_arm_causal_forest`` for the effects, and ``regression_forest`` for the means.
    effort : "full", "light" or "long"
        How long the anchor samples; see `Anchor`.
    outcome_model, propensity_model : scikit-learn estimators, optional
        Cross-fitted to give grf's ``Y.hat`` and ``W.hat``.
    num_trees, min_node_size, sample_fraction, ... : optional
        grf's options. ``ci_group_size=1`` gives up intervals.
    n_jobs : int, optional
        Threads; by default all cores. Results do not depend on it.

    Attributes
    ----------
    weights_ : dict
        How far each forest counts, from 0 to 1. Where arms are fitted apart, the most in any.
    seeds_ : dict
        The seed given to each grf call.
    model_ : object
        All that prediction needs: plain arrays, without R or training rows.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("step", 1000, n_covariates=5)
    >>> forest = CausalForest(random_state=1).fit(sim.study())
    >>> forest.predict(sim.data).columns[:6].tolist()
    ['ite', 'p11', 'p10', 'ite_se', 'ite_low', 'ite_high']
    """

    handles_arms = handles_blocks = predicts_in_threads = True

    outcome_model: BaseEstimator | None = None
    propensity_model: BaseEstimator | None = None
    preset: str | None = "default"
    effort: str = "full"
    num_trees: int | None = None
    min_node_size: int | None = None
    sample_fraction: float | None = None
    mtry: int | None = None
    honesty: bool | None = None
    honesty_fraction: float | None = None
    honesty_prune_leaves: bool | None = None
    alpha: float | None = None
    imbalance_penalty: float | None = None
    stabilize_splits: bool | None = None
    ci_group_size: int | None = None
    equalize_cluster_weights: bool | None = None
    tune_parameters: str | None = None
    random_state: RandomState = None
    n_jobs: int | None = None

    def _grf_options(self, study: Study) -> bridge.GrfArguments:
        names = (*_COUNTS, *_RANGES, *_FLAGS, "tune_parameters")
        options = {name: value for name in names if (value := getattr(self, name)) is not None}
        for name, value in options.items():
            if name in _COUNTS:
                check_count(name, value, *_COUNTS[name])
            elif name in _RANGES:
                check_number(name, value, *_RANGES[name])
            elif name == "tune_parameters":
                check_choice(name, value, ("none", "all"))
            else:
                check_flag(name, value)
        if options.get("sample_fraction", 0) > 0.5 and self.ci_group_size != 1:
            raise InputError(
                "Intervals need sample_fraction of at most 0.5. Lower it, or set "
                f"{argument('ci_group_size', 1)}.",
                argument="sample_fraction",
            )
        if self.equalize_cluster_weights and study.row_weights is not None:
            raise InputError(
                f"grf cannot combine {argument('equalize_cluster_weights', True)} with weights, "
                "whether the study's or those that allow for its blocks or "
                f"{argument('adjust_for')}. Drop that option.",
                argument="equalize_cluster_weights",
            )
        if study.n_arms > 2 and options.pop("tune_parameters", "none") != "none":
            raise InputError(
                f"grf cannot tune a forest of several arms. Drop {argument('tune_parameters')}.",
                argument="tune_parameters",
            )
        return options

    def _train(self, study: Study) -> Self:
        super()._train(study)
        self.study_: Study = self._learns_from(study)
        return self

    def _learns_from(self, study: Study) -> Study:
        forests_grow = self.preset == "grf" or study.headcount <= MOST_ROWS_FOR_FORESTS
        return super()._learns_from(study) if forests_grow else study

    def _fit(self, study: Study) -> None:
        preset = check_choice("preset", self.preset or "default", ("default", "grf"))
        # The anchor cannot see blocks, so it gets weights under which they do not confound.
        rows = study.balanced() if preset == "default" else study
        options, threads = self._grf_options(rows), parallel.thread_count(self.n_jobs)
        effort = EFFORTS[check_choice("effort", self.effort, EFFORTS)]
        bridge.backend()
        self.seeds_ = dict(zip(_ROLES, derive_seeds(self.seed_, len(_ROLES)), strict=True))
        self.model_: AnchoredForests | PlainForests
        # Only the summaries read these. The grf preset keeps forests_, and the default held_out_.
        self.forests_: dict[str, bridge.Forest] = {}
        y_hat = None if self.outcome_model is None else self._scores(study).expected_outcome
        sources = self.outcome_model, self.propensity_model, study.known_propensities, study.blocks
        left_to_grf = preset == "grf" and all(source is None for source in sources)
        chances = None if left_to_grf else self._chances(rows)
        given = ForestInputs(rows, options, y_hat, chances, self.seeds_, threads)
        if preset == "default":
            self.model_, self.held_out_ = fit_anchored(given, self.seed_ or 0, effort)
        else:
            self.model_, self.forests_ = fit_plain(given)

    def _estimate(self, x: Floats, level: float) -> Means:
        return self.model_.predict(x, self.ci_group_size != 1)

    @property
    def weights_(self) -> dict[str, float]:
        return {role: max(fit.model_.weight(role) for fit in self._fits()) for role in _ROLES}

    @property
    def decided_by(self) -> str:
        """What the estimates rest on: ``"anchor"``, ``"anchor and forests"`` or ``"forests"``."""
        if self.preset == "grf":
            return "forests"
        return "anchor and forests" if any(self.weights_.values()) else "anchor"

    def _fitted_study(self) -> Study:
        """The study as `_fit` got it: perhaps weighted, and with extreme amounts drawn in."""
        self._check_fitted()
        if not hasattr(self, "study_"):
            raise InputError(
                "This summary needs the training rows, which an exported model does not hold. "
                "Use the learner of the analysis that it was exported from."
            )
        settings = self.propensity_model, self.seed_, self.largest_weight
        return balance.for_fitting(self.study_, *settings).study

    def for_arm(self, arm: Label) -> Self:
        pair = super().for_arm(arm)
        if pair is not self and hasattr(self, "study_"):
            pair.study_ = self._fitted_study().pair(self.labels_.index(pair.labels_[1]))
        return pair

    def _out_of_bag(self) -> OutOfBag:
        study = self._fitted_study()
        if self.forests_:
            return OutOfBag.of(self.forests_["causal_forest"], study)
        means, scores = self._held_out_means(study), self._scores(study)
        return OutOfBag(means[1:] - means[0], scores.expected_outcome, scores.propensity)

    def _held_out_means(self, study: Study) -> Floats:
        """Each training row's means, had it not been seen. A fit leaves them if it needed them."""
        if self.held_out_ is None:
            rows = study.balanced()
            anchor = cast(AnchoredForests, self.model_).anchor
            self.held_out_ = held_out_means(anchor, Training.of(rows, self._chances(rows)))
        return self.held_out_

    def _by_arm(self, table: Callable[[bridge.Forest, Study], pd.DataFrame]) -> pd.DataFrame:
        """A ``table`` of each arm's out-of-bag effects, in its rows and those of the control."""
        study = self._fitted_study()
        if self._in_pairs():
            return self._table_by_arm(lambda pair: pair._by_arm(table))
        whole = self._out_of_bag()

        def of_arm(arm: int) -> pd.DataFrame:
            pair = study.pair(arm)
            return table(whole.pair(study, arm).causal_forest(pair, self._equal_clusters), pair)

        return stack_by_arm(study.labels, of_arm)

    @property
    def _equal_clusters(self) -> bool:
        return bool(self.equalize_cluster_weights)

    def native(self) -> dict[str, object]:
        """The grf objects, under ``"causal_forest"`` and ``"regression_forest"``.

        With ``preset="grf"`` they are plain forests. With the default they hold the learner's
        out-of-bag estimates and no trees. grf's summaries (``average_treatment_effect``,
        ``get_scores``, ``test_calibration`` and so on) then describe the learner, and a call that
        needs trees stops with an error that says what to use instead.
        """
        study = self._fitted_study()
        if self._in_pairs():
            raise InputError(
                "Some rows could not have had every arm, so each arm has its own forests. Take "
                f"them from {call('for_arm', literal(self.labels_[1]))}."
            )
        out_of_bag = self._out_of_bag()
        forests = self.forests_ or {
            "causal_forest": out_of_bag.causal_forest(study, self._equal_clusters),
            "regression_forest": summaries.regression_forest(study, self._held_out_means(study)),
        }
        return {role: forest.native for role, forest in forests.items()}

    def average_effect(self, level: float = 0.95) -> pd.DataFrame:
        """Each arm's doubly robust average effect, with its interval.

        The scores are those of `outcome_scores`. With ``preset="grf"`` they are grf's, unless the
        forest was fitted to reweighted rows or with an extreme amount drawn in.
        """
        by_grf = self._fitted_study() is self.study_ and self.preset == "grf"
        study = self.study_
        scores = self._out_of_bag().scores(study) if by_grf else self._scores(study)
        return summaries.average_effects(study, scores, check_level(level), self._equal_clusters)

    def variable_importance(self) -> pd.DataFrame:
        """Each covariate's share in how the estimated effects vary, largest first.

        It is the mean squared change in the effects when that covariate is shuffled. With
        ``preset="grf"`` it is grf's depth-weighted share of splits.
        """
        study = self._fitted_study()
        if self.preset == "grf":
            forests = [fit.forests_["causal_forest"] for fit in self._fits()]
            shares = summaries.split_importance(forests, study)
        else:
            shares = summaries.shuffled_importance(lambda x: self._means(x, 0.95).effect, study)
        table = pd.DataFrame({"covariate": self.encoder_.names, "importance": shares})
        return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def calibration_test(self, level: float = 0.95) -> pd.DataFrame:
        """grf's ``test_calibration`` of each arm against the control. Both coefficients should be
        near 1; the second's one-sided p-value tests for heterogeneity."""
        return self._by_arm(lambda forest, _: summaries.calibration(forest, level))

    def best_linear_projection(
        self, covariates: ColumnNames = None, level: float = 0.95
    ) -> pd.DataFrame:
        """grf's regression of each arm's effect on ``covariates``, by default all of them, over
        the rows of that arm and the control."""
        return self._by_arm(partial(summaries.projection, covariates=covariates, level=level))

    def forest_inputs(self, frame: Frame) -> dict[str, Floats]:
        """The covariates of these rows, encoded as in the `native` forests."""
        self._check_fitted()
        return dict.fromkeys(_ROLES, self.encoder_.encode(as_frame(frame, "frame")))
