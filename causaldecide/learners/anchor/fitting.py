"""Fitting the model: which regressions an outcome needs."""

from dataclasses import replace

import numpy as np

from causaldecide.core import parallel
from causaldecide.core.seeds import derive_seeds
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.sampler import FULL, Effort, Sampler
from causaldecide.learners.anchor.small_arms import small_arm_errors
from causaldecide.learners.anchor.spend import fit_refunds, fit_size
from causaldecide.learners.anchor.training import Training


def fit_anchor(data: Training, seed: int, effort: Effort = FULL, threads: int = 1) -> AnchorModel:
    """Sample the posterior. The result does not depend on ``threads``."""
    rng, (mean_seed, size_seed, refund_seed) = np.random.default_rng(seed), derive_seeds(seed, 3)
    rows, bins = data.take(np.arange(len(data))), data.x.bins
    sampler = Sampler(effort.suited_to(rows.headcount, len(bins)), threads)
    with parallel.one_thread():
        if size := fit_size(sampler, rows, size_seed):
            chance = sampler.regress(replace(rows, y=np.sign(rows.y).clip(0)), "logit", mean_seed)
            model = AnchorModel(bins, chance, *size, *fit_refunds(sampler, rows, refund_seed))
        else:
            model = AnchorModel(bins, sampler.regress(rows, rows.family.link, mean_seed))
        return replace(model, arm_errors=small_arm_errors(model, rows, rng))
