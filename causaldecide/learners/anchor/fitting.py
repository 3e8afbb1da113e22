"""Fitting the model: which regressions an outcome needs, and the chains that sample each."""

from dataclasses import dataclass, replace

import joblib
import numpy as np

from causaldecide.core import parallel
from causaldecide.core.seeds import derive_seeds
from causaldecide.learners.anchor import prior
from causaldecide.learners.anchor.link import Forms, Link
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.anchor.spend import fit_size
from causaldecide.learners.anchor.state import Draw
from causaldecide.learners.anchor.training import Training

# A chain holds every term's value in every row, so a larger study is sampled.
_MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class Effort:
    """Each chain takes ``warm_up`` steps and then keeps ``draws``. A step is ``sweeps`` sweeps."""

    chains: int
    warm_up: int
    draws: int
    sweeps: int = 1

    def suited_to(self, rows: int, covariates: int) -> "Effort":
        """Many covariates take longer to search, and many rows leave less to average over."""
        if rows > 100_000:
            return replace(self, chains=min(self.chains, max(self.chains // 2, 2)))
        return replace(self, sweeps=2 * self.sweeps) if covariates > 20 and rows < 10_000 else self


# ``benchmarks/anchor.py chains`` measures how far the shorter chains are from the long ones.
LIGHT, FULL, LONG = Effort(2, 12, 18), Effort(4, 21, 24), Effort(8, 24, 32, 4)
EFFORTS = {"light": LIGHT, "full": FULL, "long": LONG}


def fit_anchor(data: Training, seed: int, effort: Effort = FULL, threads: int = 1) -> AnchorModel:
    """Sample the posterior. The result does not depend on ``threads``."""
    rng, (mean_seed, size_seed) = np.random.default_rng(seed), derive_seeds(seed, 2)
    with parallel.one_thread():
        rows, bins = data.take(np.sort(rng.permutation(len(data))[:_MOST_ROWS])), data.x.bins
        sampler = _Sampler(effort.suited_to(len(rows), len(bins)), threads)
        if size := fit_size(sampler.regress, rows, size_seed):
            chance = sampler.regress(replace(rows, y=np.sign(rows.y)), "logit", mean_seed)
            return AnchorModel(bins, chance, *size)
        link = "logit" if data.family.binary else "log" if rows.y.min() >= 0 else "identity"
        return AnchorModel(bins, sampler.regress(rows, link, mean_seed))


@dataclass(frozen=True)
class _Sampler:
    effort: Effort
    threads: int

    def regress(
        self, rows: Training, link_name: str, seed: int, forms: Forms | None = None
    ) -> Regression:
        from causaldecide.learners.anchor.chain import Chain

        link, effort = Link.of(link_name, rows.y, rows.weights), self.effort

        def run(seed: int) -> list[Draw]:
            chain = Chain(rows, link, forms or link.form_priors, seed)
            chain.warm_up(effort.warm_up, effort.sweeps)
            return chain.sample(effort.draws, effort.sweeps)

        jobs = map(joblib.delayed(run), derive_seeds(seed, effort.chains))
        chains = joblib.Parallel(min(self.threads, effort.chains), backend="threading")(jobs)
        draws = [draw for chain in chains for draw in chain]
        return Regression.of(draws, rows.x.dictionary, link, prior.arm_patterns(rows.shares)[0])
