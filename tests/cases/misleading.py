"""Studies that mislead, and clean trials that only look as if they might.

Every function returns a frame with outcome ``y`` and treatment ``w``, and the other arguments for
``Study``. In the misleading ones the treatment has no effect, unless the docstring gives one.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

X = ["x1", "x2", "x3"]
ROWS = 3000
START = pd.Timestamp("2024-03-01")


def _people(rng, rows=ROWS):
    return pd.DataFrame(rng.normal(size=(rows, 3)), columns=X)


def _drawn(rng, chance):
    return (rng.random(np.shape(chance)) < chance) * 1


def _arms(rng, chances):
    """``chances`` has axes (arm, row)."""
    return (np.cumsum(chances, axis=0)[:-1] < rng.random(np.shape(chances)[1])).sum(axis=0)


def _over_days(rng, share, base=lambda day: np.where(day < 14, 0.1, 0.3), days=None):
    day = rng.integers(28, size=ROWS) if days is None else days
    frame = _people(rng).assign(w=_drawn(rng, share(day)), y=_drawn(rng, base(day)))
    return frame, day


def _ramp(day):
    return np.where(day < 14, 0.1, 0.5)


def _dates(day):
    return START + pd.to_timedelta(day, "D")


def ramped_by_date(rng):
    frame, day = _over_days(rng, _ramp)
    return frame.assign(when=_dates(day)), {"covariates": X}


def ramped_by_timestamp_as_text(rng):
    frame, day = _over_days(rng, _ramp, days=rng.uniform(0, 28, ROWS))
    written = _dates(day).strftime("%Y-%m-%d %H:%M:%S")
    return frame.assign(when=written), {"covariates": X, "propensity": "randomized"}


def ramped_by_row_id(rng):
    frame, _ = _over_days(rng, _ramp, days=np.sort(rng.integers(28, size=ROWS)))
    return frame.assign(when=frame.index + 1000), {"covariates": X}


def ramped_by_phase(rng):
    frame, day = _over_days(rng, _ramp)
    return frame.assign(when=np.where(day < 14, "pilot", "rollout")), {"covariates": X}


def ramped_by_week(rng):
    frame, day = _over_days(rng, lambda day: np.array([0.05, 0.1, 0.25, 0.5])[day // 7])
    return frame.assign(when=day // 7 + 1), {"covariates": X}


def ramped_by_month(rng):
    frame, day = _over_days(rng, lambda day: np.array([0.13, 0.22, 0.36, 0.44])[day // 7])
    return frame.assign(when=[f"2024-0{1 + k}" for k in day // 7]), {"covariates": X}


def ramped_by_the_index(rng):
    frame, day = _over_days(rng, _ramp)
    return frame.set_axis(_dates(day)), {"covariates": X}


def ramped_gradually(rng):
    frame, day = _over_days(rng, lambda day: 0.1 + day / 60, lambda day: 0.1 + day / 120)
    return frame.assign(when=_dates(day)), {"covariates": X}


def ramped_with_traffic(rng):
    """Three times as many rows come each day in the second half."""
    days = rng.integers(14, size=ROWS) + 14 * _drawn(rng, np.full(ROWS, 0.75))
    frame, day = _over_days(rng, _ramp, days=days)
    return frame.assign(when=day), {"covariates": X}


def ramped_as_customers_change(rng):
    """A covariate drifts with the days too, so that the arm seems to follow it."""
    frame, day = _over_days(rng, _ramp)
    return frame.assign(when=day, x1=frame["x1"] + day / 20), {"covariates": X}


def rolled_out_to_all(rng):
    frame, day = _over_days(rng, lambda day: np.where(day < 22, 0.5, 1), lambda day: 0.1 + day / 90)
    return frame.assign(when=_dates(day)), {"covariates": X}


def unused_sites(rng):
    site, level = rng.integers(25, size=ROWS), rng.normal(size=25)
    chances = np.clip(expit(level), 0.15, 0.85)[site], expit(level - 1)[site]
    frame = _people(rng).assign(w=_drawn(rng, chances[0]), y=_drawn(rng, chances[1]))
    return frame.assign(when=[f"site {k}" for k in site]), {"covariates": X}


def _late_arm(rng):
    day = rng.integers(28, size=ROWS)
    chances = np.where(day < 14, [[1 / 2], [1 / 2], [0]], 1 / 3)
    frame = _people(rng).assign(
        w=np.array(["none", "a", "b"])[_arms(rng, chances)],
        y=_drawn(rng, np.where(day < 14, 0.1, 0.3)),
    )
    return frame, day, {"covariates": X, "control": "none", "treated": ["b", "a"]}


def arm_added_in_a_phase(rng):
    frame, day, options = _late_arm(rng)
    return frame.assign(when=1 + (day >= 14)), options


def arm_added_on_a_date(rng):
    frame, day, options = _late_arm(rng)
    return frame.assign(when=_dates(day)), options | {"propensity": "randomized"}


def arm_added_late_as_declared(rng):
    frame, day, options = _late_arm(rng)
    frame = frame.assign(
        when=1 + (day >= 14), p_a=np.where(day < 14, 1 / 2, 1 / 3), p_b=(day >= 14) / 3
    )
    return frame, options | {"propensity": {"a": "p_a", "b": "p_b"}, "strata": "when"}


def _joined(rng, orders):
    customers = _people(rng, 600).assign(
        who=rng.permutation(9000)[:600],
        w=rng.integers(2, size=600),
        y=_drawn(rng, np.full(600, 0.3)),
    )
    frame = customers.loc[customers.index.repeat(orders)].sample(frac=1, random_state=rng)
    return frame.reset_index(drop=True).assign(x3=rng.normal(size=len(frame)))


def joined_to_orders(rng):
    return _joined(rng, 5), {"covariates": X}


def joined_with_the_id_as_index(rng):
    frame = _joined(rng, 1 + rng.poisson(4, 600)).set_index("who")
    return frame.assign(x1=frame["x1"] > 0, x2=frame["x2"].round()), {"covariates": X}


def joined_without_an_id(rng):
    return _joined(rng, 5).drop(columns="who").round({"x1": 2, "x2": 2}), {"covariates": X}


def stores_not_named(rng):
    store = rng.integers(40, size=ROWS)
    level = rng.uniform(0.15, 0.45, 40)[store]
    frame = _people(rng).assign(w=rng.permutation(40)[store] % 2, y=_drawn(rng, level))
    return frame.assign(who=store), {"covariates": X}


def covariate_after_treatment(rng):
    """The effect is 10."""
    w = rng.integers(2, size=ROWS)
    visits = rng.poisson(3 + 2 * w)
    frame = _people(rng).assign(w=w, visits=visits, y=20 + 5 * visits + rng.normal(0, 5, ROWS))
    return frame, {"covariates": [*X, "visits"], "propensity": "randomized"}


def _campaign(rng, exceptions, held_out=0.1):
    frame = _people(rng)
    score = frame["x1"] + frame["x2"]
    chosen = (score > 0).to_numpy()
    held = chosen & (rng.random(ROWS) < held_out)
    mailed = chosen & ~held
    mailed[rng.choice(np.flatnonzero(~chosen), exceptions, replace=False)] = True
    listed = {"ecp": score, "treat": chosen & ~held, "holdout": held}
    listed |= {"rank": (-score).rank().astype(int), "treat_probability": chosen * (1 - held_out)}
    return frame.assign(**listed, w=mailed * 1, y=_drawn(rng, expit(score - 1)))


def campaign_with_exceptions(rng):
    return _campaign(rng, 3), {"covariates": ["x3"]}


def campaign_with_many_exceptions(rng):
    return _campaign(rng, 120), {"covariates": ["x3"], "propensity": "randomized"}


def campaign_without_a_holdout(rng):
    return _campaign(rng, 3, held_out=0), {"covariates": ["x3"]}


def campaign_without_its_columns(rng):
    return _campaign(rng, 15)[[*X, "w", "y"]], {"covariates": X}


def tiny_arm(rng):
    w = np.repeat(["none", "a", "b"], [1500, 1500, 12])
    frame = _people(rng, len(w)).assign(w=w, y=_drawn(rng, np.full(len(w), 0.1)))
    return frame, {"covariates": X, "control": "none", "treated": ["b", "a"]}


RAMPS = [
    ramped_by_date, ramped_by_timestamp_as_text, ramped_by_row_id, ramped_by_phase, ramped_by_week,
    ramped_by_month, ramped_gradually, ramped_with_traffic, ramped_as_customers_change,
    unused_sites,
]  # fmt: skip
LATE_ARMS = [arm_added_in_a_phase, arm_added_on_a_date, arm_added_late_as_declared]
REPEATS = [joined_to_orders, joined_with_the_id_as_index, joined_without_an_id, stores_not_named]
CAMPAIGNS = [
    campaign_with_exceptions, campaign_with_many_exceptions, campaign_without_a_holdout,
    campaign_without_its_columns,
]  # fmt: skip
MISLEADING = [
    *RAMPS, ramped_by_the_index, rolled_out_to_all, *LATE_ARMS, *REPEATS, *CAMPAIGNS,
    covariate_after_treatment, tiny_arm,
]  # fmt: skip


def clean_trial(rng):
    """A trial of a random size and kind, with unused dates, ids and results of treatment."""
    rows = int(np.exp(rng.uniform(np.log(300), np.log(20_000))))
    mixes = [[1, 1], [1, 1], [7, 3], [1, 9], [3, 17], [1, 1, 1], [2, 1, 1], [1, 1, 1, 1, 1]]
    mix = np.array(mixes[rng.integers(len(mixes))], dtype=float)
    mix /= mix.sum()
    frame = _people(rng, rows).assign(
        age=rng.integers(18, 80, rows),
        region=rng.choice(list("abcdef"), rows),
        member=rng.random(rows) < 0.03,
        history=np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(4, 1, rows).round(2)),
    )
    options = {"covariates": list(frame), "control": 0}
    unit, chances, design = np.arange(rows), np.tile(mix[:, None], rows), rng.integers(6)
    if design == 0:
        unit = rng.integers(max(rows // int(rng.choice([2, 10, 50])), 60), size=rows)
        frame["group"], options["cluster"] = unit, "group"
    elif design == 1:
        frame["site"], options["strata"] = (site := rng.integers(5, size=rows)), "site"
        chances[0] *= 1 + site / 3
        chances /= chances.sum(axis=0)
    elif design == 2:
        frame["weight"], options["weights"] = rng.lognormal(0, 0.7, rows), "weight"
    given = dict(enumerate(mix)) if design != 1 else None
    options["propensity"] = [None, "randomized", given][rng.integers(3)]
    arm = _arms(rng, chances)[unit]
    treated, day = arm > 0, rng.integers(int(rng.choice([7, 28, 365])), size=rows)
    strength = rng.choice([0, 0.3, 1])
    visits = rng.poisson(3 + 2 * strength * treated)
    engaged = _drawn(rng, 0.2 + 0.25 * strength * treated)
    index = (
        frame["x1"] / 2 + day / day.max() + (visits - 3) / 5 + engaged + treated * frame["x2"] / 3
    )
    bought = _drawn(rng, expit(index - rng.choice([1.5, 4])))
    outcomes = [bought, bought * rng.lognormal(4, 1, rows).round(2), rng.poisson(np.exp(index / 2))]
    y = [*outcomes, (10 * index + rng.normal(50, 10, rows)).round()][rng.integers(4)]
    delay = rng.exponential(5 + 10 * strength * treated + 5 * engaged)
    frame = frame.assign(
        w=arm,
        y=y,
        customer=rng.permutation(rows),
        joined=_dates(day - rng.integers(1000, size=rows)),
        enrolled=_dates(day).strftime("%Y-%m-%d"),
        last_seen=_dates(day + delay),
        answered=_dates(delay.round()),
        shipped=_dates(day + 2 + rng.choice([1, 3, 5]) * treated),
        reviewed=_dates(day + rng.poisson(3 + 4 * treated)),
        purchased=_dates(day + delay).where(bought == 1),
        visits=visits,
        engaged=engaged,
        minutes=engaged * rng.lognormal(3, 0.5, rows) + rng.random(rows),
        status=np.array(["lapsed", "quiet", "active"])[np.digitize(visits, [2, 5])],
        rating=np.clip((index + rng.normal(3, 1, rows)).round(), 1, 5),
        opened=treated * _drawn(rng, np.full(rows, 0.4)),
        took_up=_drawn(rng, np.where(treated, 0.65, 0.05)),
        basket=bought * rng.lognormal(3, 1, rows),
        net=40 * y - 1.5 * arm,
        treat=treated,
        holdout=0,
    )
    if rng.random() < 0.3:
        frame = frame.sort_values(rng.choice(["w", "enrolled", "y"]), ignore_index=True)
    return frame.assign(line=np.arange(rows)), options | {
        "outcome_type": None if y is bought else "amount"
    }
