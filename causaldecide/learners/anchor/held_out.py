"""What the model would say of each training row, had it not seen that row."""

import numpy as np

from causaldecide.core.arrays import Floats, batches
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.noise import relative_variance, tempered_precision
from causaldecide.learners.anchor.training import Training


def held_out_means(model: AnchorModel, data: Training) -> Floats:
    """The training rows' means without the row or its cluster, with axes (arm, row).

    To first order, a row pulls any posterior mean by its covariance with the row's log likelihood
    (Giordano, Broderick and Jordan, 2018). Its pull on each arm's overall mean is left in: taking
    that out would set every estimate against its own outcome.
    """
    n, rows = len(data.y), data.binned(model.bins)
    means, own = np.empty((data.n_arms, n)), np.empty((n, len(model.mean.forms)), np.float32)
    overall = np.zeros((data.n_arms, own.shape[1], 1))
    for at, draws in model.batched_draws(data.x):
        means[:, at] = draws.mean(axis=1)
        draws -= means[:, None, at]
        own[at] = draws[rows.arm[at], :, np.arange(draws.shape[2])]
        overall += draws.sum(axis=2, keepdims=True) / n

    fitted = means[rows.arm, np.arange(n)]
    residual = data.y - fitted
    if data.binary:
        variance = fitted * (1 - fitted) + 1e-4
    else:
        variance = relative_variance(rows, model.bins, fitted, residual)
        variance = variance * np.mean(residual**2 / variance) + 1e-300
    score = tempered_precision(rows, variance, residual) * residual
    for at in batches(n, 10_000):
        own[at] *= score[at, None]
    unit = np.arange(n) if rows.clusters is None else rows.clusters
    if rows.clusters is not None:
        own = np.array([np.bincount(unit, one) for one in own.T], np.float32).T
    for at, draws in model.batched_draws(data.x):
        draws -= means[:, None, at] + overall
        means[:, at] -= np.einsum("adr,rd->ar", draws, own[unit[at]]) / (own.shape[1] - 1)
    return means
