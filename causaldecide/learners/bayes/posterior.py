"""What `BART` and `BayesianCausalForest` share: chains on stochtree, and their summary."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, batches
from causaldecide.core.errors import InputError, check_count
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.spelling import argument
from causaldecide.core.types import RandomState
from causaldecide.data.folds import clusters_named
from causaldecide.data.pooling import pooled
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner
from causaldecide.learners.common import import_extra, spread, start
from causaldecide.learners.meta.adjusted import Chance
from causaldecide.nuisance.estimators import Estimator

# Sweeps that regrow each tree from its root (He and Hahn, 2023). They save most of the burn-in.
_WARM_SWEEPS = 3
# stochtree puts at least five rows in a leaf, so fewer cannot be split by arm and once more.
_FEWEST_ROWS = 20


@dataclass(eq=False, repr=False, kw_only=True)
class BayesianLearner(Learner):
    """A subclass names its stochtree model, samples one chain, and reads both arms from it.

    The chains are kept as stochtree's JSON.
    """

    # Weights are honoured by dropping rows, and one row in this many is kept.
    largest_weight = 3.0
    _model_name: ClassVar[str]
    num_draws: int = 200
    num_burnin: int = 50
    thin: int = 2
    num_chains: int = 4
    propensity_model: Estimator | None = None
    random_state: RandomState = None
    n_jobs: int | None = None

    def _forests(self, width: int) -> dict[str, Any]:
        """stochtree's arguments for the forests, given the number of covariate columns."""
        raise NotImplementedError

    def _data(self, x: Floats, chance: Floats, w: Floats) -> dict[str, Any]:
        """stochtree's arguments for the covariates and the treatment."""
        raise NotImplementedError

    def _draws(self, model: Any, x: Floats, chance: Floats) -> list[Floats]:
        """Treated and control draws on the probit scale or as amounts, with axes (row, draw)."""
        raise NotImplementedError

    def _fit(self, study: Study) -> None:
        stochtree = import_extra("stochtree", "bayes", self)
        seed = start(self)
        study = _thinned(study, seed)
        self._check_design(study)
        seeds = derive_seeds(seed, check_count("num_chains", self.num_chains, 1, 100))
        draws = check_count("num_draws", self.num_draws, 10, 100_000)
        self.chance_ = Chance.learn(study, self.propensity_model, self.seed_)
        self.share_ = float(study.w.mean())
        # stochtree's thresholds are values of its training rows, and would be exported.
        x, chance = (np.apply_along_axis(pooled, 0, seen) for seen in self._inputs(study.x))
        options: dict[str, Any] = self._forests(x.shape[1]) | self._data(x, chance, study.w)
        options |= {
            "y_train": study.y,
            "num_gfr": _WARM_SWEEPS,
            "num_burnin": check_count("num_burnin", self.num_burnin, 0, 100_000),
            "num_mcmc": -(-draws // len(seeds)),
        }
        general = options.pop("general_params")
        general["keep_every"] = check_count("thin", self.thin, 1, 1000)
        if study.family.binary:
            probit = stochtree.OutcomeModel(outcome="binary", link="probit")
            general |= {"outcome_model": probit, "sample_sigma2_global": False}
        kind = getattr(stochtree, self._model_name)
        jobs = [partial(_chain, kind, options, general | {"random_seed": s}) for s in seeds]
        self.chains_ = spread(jobs, self.n_jobs, "Chains")

    def _check_design(self, study: Study) -> None:
        name = type(self).__name__
        designs = {
            argument("weights", study.weights): study.row_weights,
            clusters_named(study): study.clusters,
        }
        for design, present in designs.items():
            if present is not None:
                raise InputError(
                    f"{name} cannot honour {design}: its posterior takes the rows to be "
                    "independent and of equal weight, so its intervals would be wrong. "
                    "Use Anchor or CausalForest, which allow for such designs."
                )
        if np.ptp(study.y) == 0 or len(study) < _FEWEST_ROWS:
            raise InputError(
                f"{name} needs at least {_FEWEST_ROWS} training rows whose outcomes differ; found "
                f"{len(study):,} rows, {np.count_nonzero(study.y):,} of them with an outcome other "
                "than 0. Use more data or fewer folds."
            )

    def _inputs(self, x: Floats) -> tuple[Floats, Floats]:
        filled = self.encoder_.fill(x)
        # stochtree cannot write a model of a single column as JSON.
        filled = filled if filled.shape[1] > 1 else filled.repeat(2, axis=1)
        with parallel.one_thread():
            # Rounded, so that a last-bit difference between batches cannot cross a split.
            return filled, self.chance_.predict(x).round(9)

    def _estimate(self, x: Floats, level: float) -> Means:
        kind = getattr(import_extra("stochtree", "bayes", self), self._model_name)
        models = _parsed(kind, tuple(self.chains_))
        filled, chance = self._inputs(x)
        summary = np.empty((9, len(x)))
        for rows in batches(len(x), 5000):
            draws = [self._draws(model, filled[rows], chance[rows]) for model in models]
            index = np.concatenate(draws, axis=2)
            treated, control = ndtr(index) if self.family_.binary else index
            summary[:, rows] = _summarise(treated - control, treated, level)
        names = ("effect_low", "effect_high", "treated_low", "treated_high")
        ite, treated, ite_se, treated_se, covariance = summary[:5]
        bounds = dict(zip(names, summary[5:], strict=True))
        return Means(ite, treated, ite_se, treated_se, covariance, bounds)


def _thinned(study: Study, seed: int) -> Study:
    """Keep each row with a chance in proportion to a weight that only balances the arms.

    The rows kept are independent draws from the weighted study, so the posterior stays honest.
    """
    if study.row_weights is None or study.weights is not None:
        return study
    chance = study.row_weights / study.row_weights.max()
    kept = study.subset(np.random.default_rng(seed).random(len(study)) < chance)
    kept.row_weights = None
    return kept


@lru_cache(maxsize=4)
def _parsed(kind: type, chains: tuple[str, ...]) -> list[Any]:
    """Kept, because reading the chains takes far longer than predicting a few rows."""
    models = [kind() for _ in chains]
    for model, chain in zip(models, chains, strict=True):
        model.from_json(chain)
    return models


def _chain(kind: type, options: dict[str, Any], general: dict[str, Any]) -> str:
    model = kind()
    with parallel.one_thread():
        model.sample(**options, general_params=general)
    return str(model.to_json())


def _summarise(ite: Floats, treated: Floats, level: float) -> list[Floats]:
    """Means, standard deviations, the covariance, then equal-tailed bounds."""
    both, tails = np.array([ite, treated]), [(1 - level) / 2, (1 + level) / 2]
    means = both.mean(axis=2)
    covariance = (both - means[:, :, None]).prod(axis=0).mean(axis=1)
    # The Weibull rule is unbiased in coverage; the default is too narrow for a few hundred draws.
    low, high = np.quantile(both, tails, axis=2, method="weibull")
    return [*means, *both.std(axis=2), covariance, low[0], high[0], low[1], high[1]]
