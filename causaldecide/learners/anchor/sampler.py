"""One regression's posterior, from a few chains."""

import math
from dataclasses import dataclass, replace

import joblib
import numpy as np

from causaldecide.core.seeds import derive_seeds
from causaldecide.data.observations import LARGE_STUDY
from causaldecide.learners.anchor import prior
from causaldecide.learners.anchor.link import Forms, Link
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.anchor.state import Draw
from causaldecide.learners.anchor.training import Training


@dataclass(frozen=True)
class Effort:
    """Each chain takes ``warm_up`` steps and then keeps ``draws``. A step is ``sweeps`` sweeps.

    In a large study its draws come from ``rounds`` of `Refinement` on all rows.
    """

    chains: int
    warm_up: int
    draws: int
    sweeps: int = 1
    rounds: int = 2

    def suited_to(self, rows: int, covariates: int) -> Effort:
        """Many covariates take longer to search, and many rows leave less to average over."""
        if rows > LARGE_STUDY:
            rounds = math.ceil(self.rounds * min(100_000 / rows, 1))
            fewer = replace(self, chains=self.chains // 2, rounds=rounds)
            one_chain = replace(fewer, chains=1, draws=fewer.chains * self.draws)
            return one_chain if rows > _MOST_ROWS_FOR_TWO else fewer
        return replace(self, sweeps=2 * self.sweeps) if covariates > 20 and rows < 10_000 else self


# ``benchmarks/anchor.py chains`` measures how far the shorter chains are from the long ones.
LIGHT, FULL, LONG = Effort(2, 12, 18), Effort(4, 21, 24, rounds=4), Effort(8, 24, 32, 4, rounds=12)
EFFORTS = {"light": LIGHT, "full": FULL, "long": LONG}
# A chain takes some 130 bytes a row, so beyond this there is only one.
_MOST_ROWS_FOR_TWO = 3_000_000
# Rows and steps of the chain that a refinement starts from. More of either did no better.
_SAMPLE_ROWS, _SAMPLE_STEPS = 8000, 3


@dataclass(frozen=True)
class Sampler:
    effort: Effort
    threads: int

    def regress(
        self, rows: Training, link_name: str, seed: int, forms: Forms | None = None
    ) -> Regression:
        """The regression of ``rows.y`` on the covariates and the arm, whatever is adjusted for.

        With columns ``z`` to adjust for, it is fitted to ``y - g(x, z) + E[g | x]``, where ``g`` is
        a first fit's mean over the arms. That has the same mean given ``x``, and less of ``z``.
        """
        link = Link.of(link_name, rows.y, rows.weights)
        if rows.adjusted is None:
            return _joined(self._draws(rows, link, seed, forms), rows, link)
        pilot = replace(self, effort=LIGHT.suited_to(rows.headcount, 0))
        full_seed, level_seed = derive_seeds(seed + 1, 2)
        full = replace(rows, x=rows.adjusted, adjusted=None)
        g = rows.shares @ pilot.regress(full, link_name, full_seed, forms).means(full.x.located)
        line = Link.of("identity", g, rows.weights)
        levels = pilot._draws(replace(rows, y=g), line, level_seed)
        level = rows.shares @ _joined(levels, rows, line).means(rows.x.located)
        draws = self._draws(replace(rows, y=rows.y - g + level), link, seed, forms)
        if link.name != "logit":
            # A chance keeps its whole variance. An amount's no longer holds the error of E[g | x].
            draws = _with_error_of(draws, levels, line.slope / link.slope)
        return _joined(draws, rows, link)

    def _draws(
        self, rows: Training, link: Link, seed: int, forms: Forms | None = None
    ) -> list[Draw]:
        from causaldecide.learners.anchor.chain import Chain
        from causaldecide.learners.anchor.refinement import Refinement

        effort, chances = self.effort, forms or link.form_priors

        def run(seed: int) -> list[Draw]:
            if rows.headcount <= LARGE_STUDY:
                chain = Chain(rows, link, chances, seed)
                chain.warm_up(effort.warm_up, effort.sweeps)
                return chain.sample(effort.draws, effort.sweeps)
            sample_seed, chain_seed, refining_seed = derive_seeds(seed, 3)
            sample = rows.thinned(_SAMPLE_ROWS, np.random.default_rng(sample_seed))
            chain = Chain(sample, link, chances, chain_seed)
            chain.warm_up(_SAMPLE_STEPS, 1)
            refinement = Refinement(rows, sample, link, chances, refining_seed)
            return refinement.refine(chain.sample(_SAMPLE_STEPS, 1), effort.rounds, effort.draws)

        jobs = map(joblib.delayed(run), derive_seeds(seed, effort.chains))
        chains = joblib.Parallel(min(self.threads, effort.chains), backend="threading")(jobs)
        return [draw for chain in chains for draw in chain]


def _joined(draws: list[Draw], rows: Training, link: Link) -> Regression:
    return Regression.of(draws, rows.x.dictionary, link, prior.arm_patterns(rows.shares)[0])


def _with_error_of(draws: list[Draw], others: list[Draw], scale: float) -> list[Draw]:
    """Add to each baseline an error like that of the ``others``: two of them, less one another.

    Every difference is added once and taken away once, so the posterior mean stays.
    """
    widened, half = [], len(others) // 2
    for k, draw in enumerate(draws):
        first, size = k // 2 % half, (-1) ** k * scale / np.sqrt(2)
        errors = _baseline(others[first], size), _baseline(others[first + half], -size)
        widened.append(draw.plus(*errors))
    return widened


def _baseline(draw: Draw, scale: float) -> Draw:
    kept = draw.patterns == prior.BASELINE
    terms = draw.factors[kept], draw.patterns[kept], draw.centres[kept]
    return Draw(draw.form, *terms, scale * draw.coefficients[kept])
