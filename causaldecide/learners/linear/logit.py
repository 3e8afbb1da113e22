"""statsmodels logits for the S- and T-learners, with delta-method intervals.

The fit is plain maximum likelihood wherever that is well behaved. Under separation, collinearity
or fewer than five events per coefficient, each coefficient gets a logistic prior: one extra row
with each outcome (the log-F(2, 2) prior of Greenland and Mansournia, 2015).
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.special import expit

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, Ints, effective_size, z_value
from causaldecide.core.errors import InputError
from causaldecide.data.study import Study
from causaldecide.decision.means import Means

_EVENTS_PER_COEFFICIENT = 5
_LARGEST_SE = 3.0
MAX_COEFFICIENTS = 2000


@dataclass(frozen=True)
class Design:
    """A constant and the covariates that vary, in their own units unless those are extreme."""

    columns: Ints
    center: Floats
    scale: Floats
    names: list[str]

    @classmethod
    def learn(cls, study: Study) -> "Design":
        x, names = np.asfortranarray(study.encoder.fill(study.x)), study.encoder.filled_features
        columns = np.array(study.encoder.independent_columns(), dtype=np.int64)
        if len(columns) > MAX_COEFFICIENTS:
            raise InputError(
                f"A logit takes at most {MAX_COEFFICIENTS:,} columns; these covariates make "
                f"{len(columns):,}. Select fewer, or pass a scikit-learn classifier."
            )
        columns = columns[np.ptp(x, axis=0)[columns] > 0]
        mean, sd = x.mean(axis=0)[columns], x.std(axis=0)[columns]
        extreme = (np.abs(mean) > 1e3 * sd) | (sd > 1e4) | (sd < 1e-4)
        labels = [
            names[j] + " (standardised)" * bool(e) for j, e in zip(columns, extreme, strict=True)
        ]
        return cls(columns, mean * extreme, np.where(extreme, sd, 1.0), ["const", *labels])

    def matrix(self, filled: Floats) -> Floats:
        x = np.ones((len(filled), len(self.names)), order="F")
        x[:, 1:] = (filled[:, self.columns] - self.center) / self.scale
        return x


@dataclass(frozen=True)
class LogitPair:
    """Coefficients of the treated and the control logit, stacked, and their covariance."""

    design: Design
    coefficients: Floats
    covariance: Floats

    def estimate(self, filled: Floats, level: float) -> Means:
        x = self.design.matrix(filled)
        k = x.shape[1]
        index, control = x @ self.coefficients[:k], x @ self.coefficients[k:]
        p11, p10 = expit(index), expit(control)
        v11, v10, v00 = (
            np.einsum("ij,ij->i", x @ block, x)
            for block in (self.covariance[:k, :k], self.covariance[:k, k:], self.covariance[k:, k:])
        )
        d1, d0 = p11 * (1 - p11), p10 * (1 - p10)
        ite_variance = np.maximum(d1**2 * v11 - 2 * d1 * d0 * v10 + d0**2 * v00, 0)
        reach = z_value(level) * np.sqrt(v11)
        bounds = {"treated_low": expit(index - reach), "treated_high": expit(index + reach)}
        covariance = d1**2 * v11 - d1 * d0 * v10
        return Means(p11 - p10, p11, np.sqrt(ite_variance), d1 * np.sqrt(v11), covariance, bounds)


def fit_logits(
    study: Study, parts: list[tuple[Any, Floats, list[str]]]
) -> tuple[list[Any], Floats, Floats]:
    """Fit a logit per ``(rows, matrix, names)``: the results, all coefficients, their covariance.

    With weights or clusters the covariance is the sandwich, across all parts, but in no direction
    smaller than the model's own: a sandwich collapses under separation.
    """
    weights = study.unit_weights * effective_size(study.unit_weights) / len(study)
    weighted = study.row_weights is not None
    with parallel.one_thread():
        results = [
            _fit(x, study.y[rows], weights[rows] if weighted else None, names)
            for rows, x, names in parts
        ]
    coefficients = np.concatenate([result.params for result in results])
    covariance = linalg.block_diag(*[result.cov_params() for result in results])
    if not weighted and study.clusters is None:
        return results, coefficients, covariance
    clusters = np.arange(len(study)) if study.clusters is None else study.clusters
    totals = []
    for (rows, x, _), result in zip(parts, results, strict=True):
        residual = weights[rows] * (study.y[rows] - expit(x @ result.params.to_numpy()))
        shape = (study.n_clusters, len(x))
        totals.append(sparse.csr_array((residual, (clusters[rows], np.arange(len(x)))), shape) @ x)
    root = np.linalg.cholesky(covariance)
    scores = np.hstack(totals) @ root
    # Residuals shrink by the share of the clusters that the coefficients use up.
    small_sample = study.n_clusters / max(study.n_clusters - len(results) - 1, 1)
    inflation, directions = np.linalg.eigh(small_sample * scores.T @ scores)
    root = root @ directions * np.sqrt(np.maximum(inflation, 1))
    covariance, start = root @ root.T, 0
    for result in results:
        at = slice(start, start := start + len(result.params))
        result._results.cov_params_default = covariance[at, at]
        result._results.cov_type = "sandwich"
        result._results._cache.clear()
    return results, coefficients, covariance


def _fit(x: Floats, y: Floats, weights: Floats | None, names: list[str]) -> Any:
    """The result has ``penalised``, which says whether the prior's rows were added."""
    x = np.asfortranarray(x)
    binary = ((x == 0) | (x == 1)).all(axis=0)
    centred = x - x.mean(axis=0)
    gram = centred.T @ centred
    sd = np.where(np.ptp(x, axis=0) > 0, np.sqrt(np.diag(gram) / len(x)), 0)
    step = np.where(binary | (sd < 1e-7), 1.0, sd)
    scarce = min(y.sum(), len(y) - y.sum()) < _EVENTS_PER_COEFFICIENT * x.shape[1]
    if not scarce and (np.linalg.eigvalsh((gram / np.outer(step, step))[1:, 1:]) > 1e-3).all():
        result = _newton(x, y, weights, names, 15)
        if result is not None and (result.bse.to_numpy() * step)[1:].max(initial=0) < _LARGEST_SE:
            result.penalised = False
            return result
    # The prior's scale is 1 per step of a covariate, less if together they would swamp the data.
    tightness = max(np.sqrt(((sd / step) ** 2).sum() / 2), 1.0) if scarce else 1.0
    prior = np.diag(step * tightness)
    prior[0] = x.mean(axis=0)
    extra = np.repeat([0.0, 1.0], len(prior))
    weights = None if weights is None else np.concatenate([weights, np.ones(len(extra))])
    result = _newton(np.vstack([x, prior, prior]), np.concatenate([y, extra]), weights, names, 200)
    if result is None:
        raise InputError(
            "The logit did not converge even with a penalty. Look for extreme values among the "
            "covariates, or pass a scikit-learn classifier."
        )
    result.penalised = True
    return result


def _newton(x: Floats, y: Floats, weights: Floats | None, names: list[str], steps: int) -> Any:
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    data = pd.Series(y, name="outcome"), pd.DataFrame(x, columns=names, copy=False)
    with warnings.catch_warnings(action="ignore"):
        try:
            if weights is None:
                model = Logit(*data, check_rank=False, hasconst=True)
                result = model.fit(disp=False, maxiter=steps, tol=1e-5)
                converged = result.mle_retvals["converged"]
            else:
                result = GLM(*data, Binomial(), var_weights=weights).fit(maxiter=steps, tol=1e-10)
                converged = result.converged
            return result if converged and np.isfinite(result.bse).all() else None
        except (np.linalg.LinAlgError, ValueError):
            return None
