"""What is believed of the parameters of `belief` before the held-out rows are looked at.

The constants were chosen by simulation, with ``benchmarks/verdict.py``.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import block_diag

from causaldecide.core.arrays import Floats
from causaldecide.evaluation.predictions import Predictions

# The chance that the differences in effect which an unshrunk model predicts are all noise.
_NOISE = 0.2
# A shrunk model whose predictions have this share of its stated variance may as well see noise.
_EVEN_ODDS = 0.13
_SLOPE_SD, _SHRUNK_SLOPE_SD, _KNOWN_SLOPE_SD = 0.25, 0.2, 0.25
# Predictions may be on quite another scale than the truth, as when observed revenue judges them.
_OFF_SCALE, _OFF_SCALE_SD = 0.005, 5.0
_DEPARTURE = 0.2
# Chances that the arms' mean profit lies about so far from 0, in standard deviations of a score.
_FROM_BREAK_EVEN = ((0.35, 0.02), (0.58, 0.1))
# How far apart the arms' effects may lie, in standard errors. Each is as likely as the others.
_ARM_SPREADS = (0.3, 0.7, 1.5, 3.0, 10.0, 100.0)


@dataclass(frozen=True)
class Normal:
    """One part of a mixture."""

    log_weight: float
    mean: Floats
    covariance: Floats


def prior(predictions: Predictions, means: Floats, error: float, lists: int) -> Iterator[Normal]:
    """Over each arm's mean, the slope of each part of the predictions, and the departures of so
    many ``lists``.

    ``means`` are the arms' observed profits, and ``error`` their typical standard error.
    """
    for (chance, slopes, sds), arms in product(
        _slopes(predictions), list(_arms(predictions, means, error))
    ):
        departure = _DEPARTURE * np.hypot(slopes, sds)[:-1].max()
        rest = np.diag(np.r_[sds, np.full(lists, departure)] ** 2)
        mean = np.r_[arms.mean, slopes, np.zeros(lists)]
        yield Normal(np.log(chance) + arms.log_weight, mean, block_diag(arms.covariance, rest))


def _slopes(predictions: Predictions) -> Iterator[tuple[float, Floats, Floats]]:
    """Each case's chance, with the means and deviations of the slopes.

    A model that does not shrink has a slope near its reliability, the share of its variation that
    survives refitting. One that shrinks, as a Bayesian one does, has a slope near 1 unless it saw
    only noise. It is known by predictions that vary less than its standard errors would have them.
    """
    spread, refitted, stated = predictions.variances()
    spread = np.maximum(spread, 1e-150)
    moving = spread if refitted is None else np.maximum(refitted, 1e-150)
    shrunk, nothing, noise = 0.3, np.full(len(spread), _NOISE), spread / 2
    if stated:
        noise = stated * (moving / moving.sum())
        usual = np.sqrt(spread.sum() * moving.sum())
        shrunk = float(np.interp(usual / stated, [0.6, 0.9], [0.98, 0.02]))
        nothing = np.clip(1 / (1 + (spread / noise / _EVEN_ODDS) ** 2), 0.02, 0.8)
    reliability = np.maximum(1 - (noise if refitted is None else refitted) / spread, 0)
    kinds = [
        (1 - shrunk, np.full(len(spread), _NOISE), 0.35 + reliability / 2, _SLOPE_SD),
        (shrunk, nothing, 1 / (1 - nothing), _SHRUNK_SLOPE_SD),
    ]
    for (chance, empty, slope, sd), real in product(kinds, np.ndindex((2,) * len(spread))):
        own = chance * np.where(real, 1 - empty, empty).prod()
        yield own, np.r_[slope * real, 1.0], np.r_[sd * np.array(real), _KNOWN_SLOPE_SD]
    yield _OFF_SCALE, np.ones(len(spread) + 1), np.full(len(spread) + 1, _OFF_SCALE_SD)


def _arms(predictions: Predictions, means: Floats, error: float) -> Iterator[Normal]:
    """The arms share an unknown effect on the outcome, and each differs from it a little or a lot.

    That pulls in an arm that looks best by chance, while their costs still set them apart.
    """
    sample, count = predictions.rule.sample, len(means)
    without_effect = predictions.mean(sample.payoff.plane.ecp(0.0, sample.scores.expected[0]))
    shared = predictions.mean(predictions.worth)
    shared = shared / size if (size := np.linalg.norm(shared)) > 0 else np.full(count, count**-0.5)
    apart = without_effect - shared * (shared @ without_effect)
    score_sd = error * np.sqrt(len(sample) * count)
    levels = [(chance, 0.0, far * score_sd) for chance, far in _FROM_BREAK_EVEN]
    levels.append((1 - sum(own[0] for own in levels), float(shared @ means), score_sd))
    together = np.outer(shared, shared)
    for (chance, level, sd), spread in product(levels, _ARM_SPREADS if count > 1 else [0.0]):
        own = sd**2 * together + (spread * error) ** 2 * (np.eye(count) - together)
        # The widest spread must fit any data at all.
        centre = means - together @ means if spread == _ARM_SPREADS[-1] else apart
        yield Normal(np.log(chance), centre + level * shared, own)
