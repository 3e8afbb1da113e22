"""The prices at which several bounds are all met.

At any prices, each row takes the arm with the most ``value - price * use``. If rows instead choose
softly, by a logit at some temperature, use is smooth in the prices, and a gradient method fits it
to all bounds at once. Each fall in temperature leaves fewer options near their row's best. The last
few go to a linear program, whose prices are then checked on every row. So the constants here
change only the time taken. Rows that are alike always get the same mixture.
"""

import numpy as np
from scipy.optimize import Bounds, minimize

from causaldecide.core.arrays import Bools, Floats
from causaldecide.decision.moves import Moves, regrets
from causaldecide.decision.resources import Prices, Resource, Resources, policy_of

# A linear program with so many moves takes about as long as one more fall in temperature.
_FEW = 800
# Beyond so many moves, a sample of the rows stands for them. Its error falls with the temperature.
_SAMPLE = 6000
# An option that is behind by so many temperatures is chosen once in 3,000 times, and is left out.
_REACH = 8.0
# With a faster fall in temperature, the next prices are often out of reach.
_COOLING = 3.0
# The descent stops when each use is within about this share of its own sampling error.
_DESCENT = {"gtol": 0.02, "ftol": 0.0, "maxcor": 20, "maxiter": 100}
# Ties never thin out, so cooling also ends at this share of the first temperature, or this count.
_COLDEST, _MOST_ROUNDS = 1e-6, 40


def priced_policy(value: Floats, resources: Resources, size: Floats) -> tuple[Floats, Prices]:
    """The best policy when rows may be split, and the price of each bounded resource."""
    resources = resources.bounded
    rough, reach = _rough_prices(value, resources, size)
    distance = regrets(value, resources, rough)[0]
    options, count = distance <= reach, _FEW
    while True:
        wanted = np.isfinite(distance)
        if solved := _best_among(options, value, resources, size):
            regret, top = regrets(value, resources, solved[1])
            missed = np.where(options, regret, np.inf).min(axis=0)
            wanted = (regret == 0) & (missed > 1e-9 * top.max())
            if not wanted.any():
                return solved
        wanted &= ~options
        if not wanted.any():
            raise RuntimeError("The allocation could not be solved.")
        # A narrow program's prices may be far out, so the rough ones say whom to hear first.
        options |= wanted & (distance <= np.sort(distance[wanted])[:count][-1])
        count *= 2


def _best_among(
    options: Bools, value: Floats, resources: Resources, size: Floats
) -> tuple[Floats, Prices] | None:
    """As `priced_policy`, if these options can meet the bounds."""
    moves = Moves.among(options, value, resources, size)
    policy = policy_of(moves.base, len(value)).astype(np.float64)
    if not len(moves):
        return (policy, {}) if (moves.room >= 0).all() else None
    if (shares := moves.best_shares()) is None:
        return None
    moved = moves.by_row(shares.amounts, len(value))
    mixed = moved + policy[:, moves.rows] * (1 - moved.sum(axis=0))
    policy[:, moves.rows] = np.where(mixed > 1 - 1e-9, 1.0, mixed * (mixed > 1e-12))
    return policy, resources.named(shares.prices[: len(moves.room)])


def _rough_prices(value: Floats, resources: Resources, size: Floats) -> tuple[Prices, float]:
    """With the regret within which a row's best option is likely to lie."""
    prices, rng = np.zeros(len(resources.names)), np.random.default_rng(0)
    reach = hottest = float(value.max(initial=0))
    if np.count_nonzero(value > 0) <= _FEW:
        return {}, reach
    typical = np.array([_typical_use(resource) for resource in resources])
    for _ in range(_MOST_ROUNDS):
        options = regrets(value, resources, resources.named(prices))[0] <= reach
        choices = options.sum(axis=0) - 1
        rows = np.flatnonzero(choices)
        sampled = rows[rng.random(len(rows)) * choices.sum() < _SAMPLE]
        moves = Moves.among(options, value, resources, size, sampled)
        stands_for = size[rows].sum() / size[sampled].sum() if size[sampled].any() else 1.0
        furthest = reach / typical
        step = _soft_step(moves, stands_for, prices, furthest, reach / _REACH)
        prices = np.maximum(prices + step, 0)
        if (np.abs(step) < 0.99 * furthest).all():
            if choices.sum() <= _FEW or reach < _COLDEST * hottest:
                break
            reach /= _COOLING
    return resources.named(prices), reach


def _typical_use(resource: Resource) -> float:
    """By the options that use it at all."""
    return float(np.abs(resource.use).sum() / max(np.count_nonzero(resource.use), 1)) or 1.0


def _soft_step(
    moves: Moves, stands_for: float, prices: Floats, furthest: Floats, temperature: float
) -> Floats:
    """The change in prices, of at most ``furthest``, at which soft choices best fit the room.

    It minimises ``prices @ room + temperature * log(sum(exp(net / temperature)))``, over all rows.
    """
    mean_size = moves.size.sum() / max(len(moves.size), 1) or 1.0
    size, kind = moves.size / mean_size, moves.of_kind
    first = np.searchsorted(kind, np.arange(len(size)))
    # Steps are in units that give every resource about the same curvature.
    unit = 1 / np.sqrt(moves.use**2 @ size[kind] + (temperature / furthest) ** 2)
    use, room = unit[:, None] * moves.use, unit * moves.room / (stands_for * mean_size)
    ahead = (moves.gain - prices @ moves.use) / temperature

    def dual(step: Floats) -> tuple[float, Floats]:
        net = ahead - step @ use
        top = np.maximum(np.maximum.reduceat(net, first), 0)
        odds = np.exp(net - top[kind])
        total = np.add.reduceat(odds, first) + np.exp(-top)
        used = use @ (odds * (size / total)[kind])
        return size @ (top + np.log(total)) + step @ room, room - used

    unit *= temperature
    bounds = Bounds(-np.minimum(furthest, prices) / unit, furthest / unit)
    return unit * minimize(dual, 0 * unit, jac=True, bounds=bounds, options=_DESCENT).x
