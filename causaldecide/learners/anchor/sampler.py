"""One regression's posterior, from a few chains."""

from dataclasses import dataclass, replace

import joblib
import numpy as np

from causaldecide.core.seeds import derive_seeds
from causaldecide.learners.anchor import prior
from causaldecide.learners.anchor.link import Forms, Link
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.anchor.state import Draw
from causaldecide.learners.anchor.training import Training


@dataclass(frozen=True)
class Effort:
    """Each chain takes ``warm_up`` steps and then keeps ``draws``. A step is ``sweeps`` sweeps."""

    chains: int
    warm_up: int
    draws: int
    sweeps: int = 1

    def suited_to(self, rows: int, covariates: int) -> Effort:
        """Many covariates take longer to search, and many rows leave less to average over."""
        if rows > 100_000:
            return replace(self, chains=max(self.chains // 2, 2))
        return replace(self, sweeps=2 * self.sweeps) if covariates > 20 and rows < 10_000 else self


# ``benchmarks/anchor.py chains`` measures how far the shorter chains are from the long ones.
LIGHT, FULL, LONG = Effort(2, 12, 18), Effort(4, 21, 24), Effort(8, 24, 32, 4)
EFFORTS = {"light": LIGHT, "full": FULL, "long": LONG}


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
        pilot, (full_seed, level_seed) = replace(self, effort=LIGHT), derive_seeds(seed + 1, 2)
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

        def run(seed: int) -> list[Draw]:
            chain = Chain(rows, link, forms or link.form_priors, seed)
            chain.warm_up(self.effort.warm_up, self.effort.sweeps)
            return chain.sample(self.effort.draws, self.effort.sweeps)

        jobs = map(joblib.delayed(run), derive_seeds(seed, self.effort.chains))
        chains = joblib.Parallel(min(self.threads, self.effort.chains), backend="threading")(jobs)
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
        parts = draw[1:], _baseline(others[first], size), _baseline(others[first + half], -size)
        fields: list[np.ndarray] = [np.concatenate(field) for field in zip(*parts, strict=True)]
        widened.append(Draw(draw.form, *fields))
    return widened


def _baseline(draw: Draw, scale: float) -> tuple[np.ndarray, ...]:
    kept = draw.patterns == prior.BASELINE
    return *(field[kept] for field in draw[1:-1]), scale * draw.coefficients[kept]
