"""The regressions of one study, fitted together so that they have one covariance."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg, sparse

from causaldecide.core import parallel
from causaldecide.core.arrays import Bools, Floats, effective_size, group_sums
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument, literal
from causaldecide.data.family import inverse_link, link_slope
from causaldecide.data.pooling import pooled_range
from causaldecide.data.study import Study
from causaldecide.learners.linear.design import ArmRegressions, Design
from causaldecide.learners.linear.fitting import Outcome, fit_regression

if TYPE_CHECKING:
    from statsmodels.base.wrapper import ResultsWrapper


@dataclass(frozen=True)
class Part:
    """The rows of one regression, with its matrix and the names of its columns."""

    rows: Bools | slice
    x: Floats
    names: list[str]


def _chosen_link(study: Study, link: str | None) -> str:
    # The rows of one fold may hold no buyer.
    family = study.family if study.y.max() > 0 else study.family.shaped_by(study.y)
    if link is None:
        return family.regression_link
    allowed = ["identity", "log"] if family.link == "log" else [family.link]
    if link not in allowed:
        raise InputError(
            f"{argument('link', link)} does not suit the outcome {study.outcome!r}, which takes "
            f"{' or '.join(map(literal, allowed))}.",
            argument="link",
        )
    return link


def fit_parts(
    study: Study,
    design: Design,
    link: str | None,
    parts: list[Part],
    to_arms: Floats | sparse.sparray,
) -> tuple[list[ResultsWrapper], ArmRegressions]:
    """Return each part's statsmodels results, and the model of every arm.

    The matrix ``to_arms`` takes the parts' coefficients to the arms'.
    """
    link = _chosen_link(study, link)
    weights = study.unit_weights * effective_size(study.unit_weights) / len(study)
    weighted = study.row_weights is not None
    floor = _floor(study) if link == "log" else 0.0
    y = study.y - floor
    outcome = Outcome(link, float(y.mean()), float(y.var()) or 1.0)
    with parallel.one_thread():
        results = [
            fit_regression(outcome, p.x, y[p.rows], weights[p.rows] if weighted else None, p.names)
            for p in parts
        ]
        if link == "logit" and not weighted and study.clusters is None:
            covariance = linalg.block_diag(*[fitted.cov_params() for fitted in results])
        else:
            covariance = _sandwich(study, y, outcome, weights, parts, results)
            _show_in_results(results, covariance)
    coefficients = to_arms @ np.concatenate([fitted.params for fitted in results])
    ceiling = _ceiling(study.y) if link == "log" else np.inf
    covariance = to_arms @ (to_arms @ covariance).T
    by_arm = coefficients.reshape(study.n_arms, -1)
    return results, ArmRegressions(design, link, by_arm, covariance, ceiling, floor)


def _ceiling(y: Floats) -> float:
    """The logarithm of a mean that no row should have: twice the top amounts, or all together."""
    positive = y[y > 0]
    return float(np.log(2 * pooled_range(positive)[1] or positive.sum()))


def _floor(study: Study) -> float:
    """The least mean that refunds allow: what they take from a row of the arm that has most."""
    refunds = group_sums(study.arm, study.unit_weights * np.minimum(study.y, 0))
    return float((refunds / group_sums(study.arm, study.unit_weights)).min())


def _sandwich(
    study: Study,
    y: Floats,
    outcome: Outcome,
    weights: Floats,
    parts: list[Part],
    results: list[ResultsWrapper],
) -> Floats:
    """The robust covariance across all parts, but in no direction smaller than the model's own:
    a sandwich collapses under separation, and where a few large outcomes hold the variance."""
    clusters = np.arange(len(study)) if study.clusters is None else study.clusters
    totals, roots = [], []
    for part, fitted in zip(parts, results, strict=True):
        scores, modelled = _scores(outcome, part.x, y[part.rows], weights[part.rows], fitted)
        at, shape = (clusters[part.rows], np.arange(len(scores))), (study.n_clusters, len(scores))
        roots.append(np.linalg.cholesky(modelled))
        totals.append(sparse.csr_array((scores, at), shape) @ (part.x @ roots[-1]))
    # Residuals shrink by the share of the clusters that the coefficients use up.
    small_sample = study.n_clusters / max(study.n_clusters - len(results) - 1, 1)
    stacked = np.hstack(totals)
    inflation, directions = np.linalg.eigh(small_sample * stacked.T @ stacked)
    root = linalg.block_diag(*roots) @ directions * np.sqrt(np.maximum(inflation, 1))
    return root @ root.T


def _scores(
    outcome: Outcome, x: Floats, y: Floats, weights: Floats, fitted: ResultsWrapper
) -> tuple[Floats, Floats]:
    """Each row's residual as it enters the likelihood's slope, and the model's own covariance.

    An amount's residuals are those of leaving the row out (HC3).
    """
    mean = inverse_link(outcome.link, x @ fitted.params.to_numpy())
    slope = link_slope(outcome.link, mean)
    if outcome.link == "logit":
        return weights * (y - mean), np.asarray(fitted.cov_params())
    inverse = np.asarray(fitted.normalized_cov_params)
    leverage = weights * slope * np.einsum("ij,ij->i", x @ inverse, x)
    # An arm without buyers shows no variance of its own, so all arms together lend it one row's.
    lent = outcome.dispersion / (np.count_nonzero(y != np.median(y)) or 1)
    pearson = (weights * (y - mean) ** 2 / slope).sum() / max(len(y) - leverage.sum(), 1)
    dispersion = pearson + lent
    return weights * (y - mean) / np.maximum(1 - leverage, 0.1) / dispersion, dispersion * inverse


def _show_in_results(results: list[ResultsWrapper], covariance: Floats) -> None:
    """statsmodels has no public way to hand a result its covariance, so its version is bounded."""
    start = 0
    for fitted in results:
        at = slice(start, start := start + len(fitted.params))
        fitted._results.cov_params_default = covariance[at, at]
        fitted._results.cov_type = "sandwich"
        fitted._results._cache.clear()
