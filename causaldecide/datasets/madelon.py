"""A synthetic trial in the manner of Olaya and others (2021), with its true probabilities."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import multivariate_normal

from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.errors import check_count, check_number
from causaldecide.datasets.simulate import Simulation
from causaldecide.decision.costs import CostBenefit

# The clouds' shapes belong to the world, so they do not change with the sample's seed.
_SHAPE_SEED = 2021


def simulate_madelon(
    n: int = 10_000, *, effect: float = 0.08, random_state: int | None = 0
) -> Simulation:
    """Simulate a trial whose hidden classes are Gaussian clouds, as in Guyon's Madelon data.

    Half of the rows have outcome 1 whatever is done; ``x1`` to ``x3`` tell of that, and ``x4`` and
    ``x5`` are noise. Apart from this, some rows have outcome 1 if treated; ``x6`` to ``x15`` tell
    of that. ``x16`` mixes a covariate of each kind. The arms are of equal size.

    Parameters
    ----------
    effect : float
        The average treatment effect, below 0.5.

    Examples
    --------
    >>> round(float(simulate_madelon().truth["ite"].mean()), 2)
    0.08
    """
    n, effect = check_count("n", n, 2), check_number("effect", effect, 0.001, 0.499)
    shapes, rng = np.random.default_rng(_SHAPE_SEED), np.random.default_rng(random_state)
    always, base, p10 = _clouds(n, 3, 3, 0.5, shapes, rng)
    persuaded, uplift, persuadable = _clouds(n, 10, 5, 2 * effect, shapes, rng)
    mixed = 0.6 * base[:, 0] - 0.8 * uplift[:, 0]
    x = np.column_stack([base, rng.standard_normal((n, 2)), uplift, mixed])
    treated = rng.permutation(n) % 2 == 1
    names = [f"x{j + 1}" for j in range(x.shape[1])]
    data = pd.DataFrame(x, columns=names).assign(
        treated=treated.astype(np.int8), outcome=(always | treated & persuaded).astype(np.int8)
    )
    ite = (1 - p10) * persuadable
    truth = pd.DataFrame({"ite": ite, "p11": p10 + ite, "p10": p10, "propensity": 0.5})
    return Simulation(data, truth, CostBenefit(b11=120, b10=100, c11=12, c01=12), names)


def _clouds(
    n: int,
    width: int,
    apart: int,
    share: float,
    shapes: np.random.Generator,
    rng: np.random.Generator,
) -> tuple[Bools, Floats, Floats]:
    """A hidden class, its covariates, and the chance of the class given those.

    The two clouds sit on corners of a cube that differ in ``apart`` coordinates.
    """
    corner = shapes.choice([-1.0, 1.0], width)
    centres = [corner, np.where(np.arange(width) < apart, -corner, corner)]
    # The added sphere keeps a cloud from being so flat that it gives its class away.
    spreads = [a @ a.T + 0.3 * np.eye(width) for a in shapes.uniform(-1, 1, (2, width, width))]
    clouds = [multivariate_normal(*pair) for pair in zip(centres, spreads, strict=True)]
    member = rng.random(n) < share
    outside, inside = (cloud.rvs(n, random_state=rng) for cloud in clouds)
    x = np.where(member[:, None], inside, outside)
    return member, x, expit(logit(share) + clouds[1].logpdf(x) - clouds[0].logpdf(x))
