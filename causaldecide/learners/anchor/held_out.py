"""What the model would say of each training row, had it not seen that row."""

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.noise import relative_variance, tempered_precision
from causaldecide.learners.anchor.training import Training, of_arm


def held_out_means(model: AnchorModel, rows: Training) -> Floats:
    """The training rows' means without the row or its cluster, with axes (arm, row).

    To first order, a row pulls any posterior mean by its covariance with the row's log likelihood
    (Giordano, Broderick and Jordan, 2018). Its pull on each arm's overall mean is left in: taking
    that out would set every estimate against that row's outcome.
    """
    n, n_draws = len(rows), len(model.mean.forms)
    means, log_likelihood = np.empty((rows.n_arms, n)), np.empty((n, n_draws), np.float32)
    overall = np.zeros((rows.n_arms, n_draws, 1))
    for at, draws in model.located_draws(rows.x.located):
        means[:, at] = draws.mean(axis=1)
        draws -= means[:, None, at]
        log_likelihood[at] = draws[rows.arm[at], :, np.arange(draws.shape[2])]
        overall += draws.sum(axis=2, keepdims=True) / n

    fitted = of_arm(means, rows.arm)
    residual = rows.y - fitted
    if rows.family.binary:
        variance = fitted * (1 - fitted) + 1e-4
    else:
        variance = relative_variance(rows, fitted, residual, rows.family.link == "log")
        variance = variance * np.average(residual**2 / variance, weights=rows.people) + 1e-300
    score = tempered_precision(rows, variance, residual) * residual
    log_likelihood *= score[:, None]
    unit = np.arange(n) if rows.clusters is None else rows.clusters
    if rows.clusters is not None:
        log_likelihood = np.array(
            [np.bincount(unit, draw) for draw in log_likelihood.T], np.float32
        ).T
    for at, draws in model.located_draws(rows.x.located):
        draws -= means[:, None, at] + overall
        means[:, at] -= np.einsum("adr,rd->ar", draws, log_likelihood[unit[at]]) / (n_draws - 1)
    return means
