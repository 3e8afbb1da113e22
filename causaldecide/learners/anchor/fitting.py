"""Fitting the model: which regressions an outcome needs, and the chains that sample each."""

from dataclasses import dataclass, replace

import joblib
import numpy as np

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, batches, effective_size, group_sums
from causaldecide.core.seeds import derive_seeds
from causaldecide.learners.anchor import prior
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.link import Link
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.anchor.state import Draw
from causaldecide.learners.anchor.training import Rows, Training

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


LIGHT, FULL, LONG = Effort(2, 12, 18), Effort(4, 21, 24), Effort(8, 24, 32, 4)


def fit_anchor(data: Training, seed: int, effort: Effort = FULL, threads: int = 1) -> AnchorModel:
    """Sample the posterior. The result does not depend on ``threads``."""
    rng, (mean_seed, size_seed) = np.random.default_rng(seed), derive_seeds(seed, 2)
    with parallel.one_thread():
        bins, bin_means = Bins.learn(data.x, data.widths)
        rows = data.binned(bins).take(np.sort(rng.permutation(len(data.y))[:_MOST_ROWS]))
        effort = effort.suited_to(len(rows), len(bins))
        sampler = _Sampler(bins, Dictionary.of(bins, bin_means), effort, threads)
        if data.binary or not _is_spend(rows.y):
            link = "logit" if data.binary else "log" if rows.y.min() >= 0 else "identity"
            return AnchorModel(bins, sampler.regress(rows, link, mean_seed))
        chance = sampler.regress(replace(rows, y=np.sign(rows.y)), "logit", mean_seed)
        buyers = rows.take(np.flatnonzero(rows.y))
        buyers = replace(buyers, y=np.log(buyers.y))
        size = sampler.regress(buyers, "identity", size_seed)
        return AnchorModel(bins, chance, size, _smearing(size, buyers, rng))


def _is_spend(y: Floats) -> bool:
    """Whether an outcome is often zero and otherwise positive, but not a small count."""
    sizes = y[y != 0]
    if len(sizes) > 0.7 * len(y) or len(sizes) < 10 or sizes.min() < 0:
        return False
    return not (np.all(sizes % 1 == 0) and np.median(sizes) <= 5)


@dataclass(frozen=True)
class _Sampler:
    bins: Bins
    dictionary: Dictionary
    effort: Effort
    threads: int

    def regress(self, rows: Rows, link_name: str, seed: int) -> Regression:
        from causaldecide.learners.anchor.chain import Chain

        link, effort = Link.of(link_name, rows.y, rows.weights), self.effort

        def run(seed: int) -> list[Draw]:
            chain = Chain(rows, self.bins, self.dictionary, link, seed)
            chain.warm_up(effort.warm_up, effort.sweeps)
            return chain.sample(effort.draws, effort.sweeps)

        jobs = map(joblib.delayed(run), derive_seeds(seed, effort.chains))
        chains = joblib.Parallel(min(self.threads, effort.chains), backend="threading")(jobs)
        draws = [draw for chain in chains for draw in chain]
        return Regression.of(draws, self.dictionary, link, prior.arm_patterns(rows.shares)[0])


def _smearing(size: Regression, buyers: Rows, rng: np.random.Generator) -> Floats:
    """Draws of Duan's (1983) factor for each arm, shrunk towards that of all arms."""
    fitted = np.hstack(
        [size.draws(buyers.bins[:, at].copy()).mean(axis=1) for at in batches(len(buyers), 512)]
    )
    residual = buyers.y - fitted[buyers.arm, np.arange(len(buyers))]
    residual -= np.average(residual, weights=buyers.weights)
    pooled = np.average(np.exp(residual), weights=buyers.weights)
    # A row's pull on the logarithm of the factor, beyond its pull on the regression.
    pull = np.exp(residual) / pooled - 1 - residual
    noise = np.average(pull**2, weights=buyers.weights) / effective_size(buyers.weights) + 1e-12
    shares, count = buyers.shares[:, None], len(size.forms)
    variance = 1 / (shares / noise + prior.SMEARING_SD**-2)
    sums = group_sums(buyers.arm, buyers.weights * pull, buyers.n_arms) / buyers.weights.sum()
    own = rng.normal(variance * sums[:, None] / noise, np.sqrt(variance), (len(shares), count))
    return pooled * np.exp(own - shares.T @ own + rng.normal(0, np.sqrt(noise), count))
