"""One statsmodels fit: a logit, least squares, or a Poisson regression for amounts.

The fit is the plain one wherever that is well behaved. Under separation, collinearity or fewer than
five events per coefficient, each coefficient gets a prior in the form of two extra rows. For a
logit this is the log-F(2, 2) prior of Greenland and Mansournia (2015).
"""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError

if TYPE_CHECKING:
    from statsmodels.base.wrapper import ResultsWrapper
    from statsmodels.genmod.generalized_linear_model import GLM

# Below this a plain logit's estimates are biased (Vittinghoff and McCulloch, 2007).
_EVENTS_PER_COEFFICIENT = 5
# A step of a covariate that may move the odds 400-fold either way is a sign of separation.
_LARGEST_SE = 3.0
# statsmodels' usual method is the safer with few rows, but takes ten times as long as Newton's.
_MOST_ROWS_FOR_IRLS = 10_000


@dataclass(frozen=True)
class Outcome:
    """The link, with the outcome's mean and variance over all arms, which scale the priors."""

    link: str
    mean: float
    variance: float

    @property
    def dispersion(self) -> float:
        """The variance over the model's own, before any covariate is used."""
        return {"logit": 1, "identity": self.variance}.get(self.link) or self.variance / self.mean

    def events(self, y: Floats) -> float:
        """How many events of a binary outcome these rows are worth."""
        if self.link == "logit":
            return float(min(y.sum(), len(y) - y.sum()))
        return len(y) if self.link == "identity" else float(y.sum() / self.dispersion)

    def prior_rows(self, centre: Floats, steps: Floats) -> tuple[Floats, Floats, Floats]:
        """Covariates, outcomes and weights of rows that pull each slope towards 0, and the mean at
        ``centre`` towards a middling value."""
        x, k = np.diag(steps), len(steps)
        x[0] = centre
        if self.link == "logit":
            return np.vstack([x, x]), np.repeat([0.0, 1.0], k), np.ones(2 * k)
        mirrored = np.vstack([centre, -x[1:]])
        if self.link == "identity":
            y, weights = np.r_[self.mean, np.zeros(k - 1)], np.full(k, 0.5)
        else:
            y = np.r_[self.mean, np.ones(k - 1)]
            weights = self.dispersion * np.r_[0.25 / self.mean, np.full(k - 1, 0.5)]
        return np.vstack([x, mirrored]), np.tile(y, 2), np.tile(weights, 2)


def fit_regression(
    outcome: Outcome, x: Floats, y: Floats, weights: Floats | None, names: list[str]
) -> ResultsWrapper:
    """The result has ``penalised``, which says whether the prior's rows were added."""
    x, link = np.asfortranarray(x), outcome.link
    binary = ((x == 0) | (x == 1)).all(axis=0)
    centred = x - x.mean(axis=0)
    gram = centred.T @ centred
    sd = np.where(np.ptp(x, axis=0) > 0, np.sqrt(np.diag(gram) / len(x)), 0)
    step = np.where(binary | (sd < 1e-7), 1.0, sd)
    scarce = outcome.events(y) < _EVENTS_PER_COEFFICIENT * x.shape[1]
    if not scarce and (np.linalg.eigvalsh((gram / np.outer(step, step))[1:, 1:]) > 1e-3).all():
        fitted = _solve(link, x, y, weights, names, 15)
        if fitted is not None and (link == "identity" or _steady(fitted, step)):
            fitted.penalised = False
            return fitted
    # The prior's scale is 1 per step of a covariate, less if together they would swamp the data.
    tightness = max(np.sqrt(((sd / step) ** 2).sum() / 2), 1.0) if scarce else 1.0
    more_x, more_y, more_weights = outcome.prior_rows(x.mean(axis=0), step * tightness)
    if weights is not None or link != "logit":
        weights = np.r_[np.ones(len(y)) if weights is None else weights, more_weights]
    fitted = _solve(link, np.vstack([x, more_x]), np.r_[y, more_y], weights, names, 200)
    if fitted is None:
        raise InputError(
            "The regression did not converge even with a penalty. Look for extreme values among "
            "the covariates and outcomes, or use another learner."
        )
    fitted.penalised = True
    return fitted


def _steady(fitted: ResultsWrapper, step: Floats) -> bool:
    return bool((fitted.bse.to_numpy() * step)[1:].max(initial=0) < _LARGEST_SE)


def _solve(
    link: str, x: Floats, y: Floats, weights: Floats | None, names: list[str], steps: int
) -> ResultsWrapper | None:
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.genmod.families import Binomial, Poisson
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import WLS

    data = pd.Series(y, name="outcome"), pd.DataFrame(x, columns=names, copy=False)
    with warnings.catch_warnings(action="ignore"):
        try:
            if link == "identity":
                model = WLS(*data, weights=1.0 if weights is None else weights, hasconst=True)
                fitted, converged = model.fit(use_t=False), True
            elif link == "log":
                model = GLM(*data, Poisson(), var_weights=weights)
                start = np.r_[np.log(np.average(y, weights=weights)), np.zeros(len(names) - 1)]
                fitted, converged = _fit_glm(model, start, steps, scale="X2", rtol=1e-10, atol=1e-8)
            elif weights is None:
                model = Logit(*data, check_rank=False, hasconst=True)
                fitted = model.fit(disp=False, maxiter=steps, tol=1e-5)
                converged = fitted.mle_retvals["converged"]
            else:
                model = GLM(*data, Binomial(), var_weights=weights)
                fitted, converged = _fit_glm(model, np.zeros(len(names)), steps, tol=1e-10)
            return fitted if converged and np.isfinite(fitted.bse).all() else None
        except np.linalg.LinAlgError, ValueError:
            return None


def _fit_glm(
    model: GLM, start: Floats, steps: int, scale: str | None = None, **tolerances: float
) -> tuple[ResultsWrapper, bool]:
    """The results, and whether they converged."""
    if len(model.endog) > _MOST_ROWS_FOR_IRLS:
        fitted = model.fit(start, steps, "newton", scale=scale, max_start_irls=0, disp=False)
        return fitted, fitted.mle_retvals["converged"]
    # statsmodels starts from the outcomes and stops on their deviance, which refunds leave
    # undefined.
    refunds = {"start_params": start, "tol_criterion": "params"} if model.endog.min() < 0 else {}
    fitted = model.fit(maxiter=steps, scale=scale, **tolerances, **refunds)
    return fitted, fitted.converged
