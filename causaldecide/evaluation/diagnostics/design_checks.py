"""Checks of the study itself: balance, random assignment, overlap, events and unnamed clusters."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from causaldecide.core.arrays import Floats, batches, effective_size, group_sums
from causaldecide.data.folds import count_split
from causaldecide.data.study import Study
from causaldecide.evaluation.leaks import giveaway
from causaldecide.nuisance import cross_fitting

_MIN_ID_GROUPS = 10


def _inverse_weights(study: Study, chance: Floats) -> Floats:
    return study.unit_weights / np.where(study.w == 1, chance, 1 - chance)


def balance(study: Study, chance: Floats) -> pd.DataFrame:
    """Standardised mean differences, as observed and after weighting by the propensity."""
    x, names = study.encoder.fill(study.x), study.encoder.filled_features
    arms = np.array([study.w, 1 - study.w])
    raw, adjusted = (
        arms * w / (arms @ w)[:, None]
        for w in (study.unit_weights, _inverse_weights(study, chance))
    )
    means = raw @ x
    variance = [(raw * (x[:, j] - means[:, j, None]) ** 2).sum() / 2 for j in range(x.shape[1])]
    sd = np.where(np.ptp(x, axis=0) > 0, np.sqrt(np.maximum(variance, 1e-300)), np.inf)
    table = {
        "covariate": names,
        "treated_mean": means[0],
        "control_mean": means[1],
        "difference": (means[0] - means[1]) / sd,
        "weighted_difference": (adjusted[0] - adjusted[1]) @ x / sd,
    }
    return pd.DataFrame(table).iloc[: len(names) if study.covariates else 0]


def assignment_test(study: Study) -> dict[str, float]:
    """Score test that treatment follows the declared chance, or else a constant one."""
    x, weights = study.encoder.fill(study.x), study.unit_weights
    declared = study.known_propensity is not None and study.propensity != "randomized"
    chance: Any = study.known_propensity if declared else np.average(study.w, weights=weights)
    center, sd = weights @ x / weights.sum(), np.maximum(x.std(axis=0), 1e-300)
    sd[np.ptp(x, axis=0) == 0] = np.inf
    design = np.column_stack([(x - center) / sd, np.full(len(x), float(declared))])
    residual = weights * (study.w - chance)
    score = residual @ design
    # The variance under the hypothesis is steadier than the observed one, where it is known.
    whole = study.clusters is None or count_split(study.clusters, study.w) == 0
    spread = weights * np.sqrt(chance * (1 - chance)) if whole else residual
    design *= spread[:, None]
    if study.clusters is not None:
        design = np.column_stack([group_sums(study.clusters, values) for values in design.T])
    variance = sum(design[rows].T @ design[rows] for rows in batches(len(design), 100_000))
    sizes, directions = np.linalg.eigh(variance)
    kept = sizes > 1e-9 * sizes.max(initial=0)
    statistic = float(((score @ directions[:, kept]) ** 2 / sizes[kept]).sum())
    p_value = float(chdtrc(kept.sum(), statistic)) if kept.any() else 1.0
    return {"statistic": statistic, "df": int(kept.sum()), "p_value": p_value}


def overlap(study: Study, chance: Floats) -> pd.DataFrame:
    """By arm: events, the range of the propensity, and how many rows the weights leave."""
    weights, poor = _inverse_weights(study, chance), cross_fitting.poor_overlap(study, chance)
    return pd.DataFrame(
        {
            "arm": name,
            "rows": int(rows.sum()),
            "events": int(study.y[rows].sum()),
            "effective_rows": effective_size(weights[rows]),
            "propensity_min": chance[rows].min(),
            "propensity_median": np.median(chance[rows]),
            "propensity_max": chance[rows].max(),
            "poor_overlap": int(poor[rows].sum()),
        }
        for name, rows in (("treated", study.w == 1), ("control", study.w == 0))
    )


def histogram_by_arm(values: Floats, w: Floats, weights: Floats, bins: int = 30) -> pd.DataFrame:
    """Each arm's share of rows in equal bins of a probability."""
    low, high = values.min(), values.max()
    edges = np.linspace(max(low - 0.005, 0), min(high + 0.005, 1), bins + 1)
    found = {"low": edges[:-1], "high": edges[1:]}
    for name, own in (("treated", weights * w), ("control", weights * (1 - w))):
        found[name] = np.histogram(values, bins, (edges[0], edges[-1]), weights=own / own.sum())[0]
    return pd.DataFrame(found)


def giveaways(study: Study) -> list[tuple[Any, str, str]]:
    """``(covariate, role, description)`` for covariates that reveal the outcome or the arm."""
    found = []
    for covariate, at in study.encoder.blocks():
        columns = list(study.x[:, at].T)
        if len(columns) == 1 and np.isnan(columns[0]).any():
            columns.append(np.isnan(columns[0]).astype(np.float64))
        for role, target in (("outcome", study.y), ("treatment", study.w)):
            hits = (giveaway(values, target, strict=role == "outcome") for values in columns)
            if description := next(filter(None, hits), None):
                found.append((covariate.name, role, description))
    return found


def unnamed_clusters(study: Study) -> list[tuple[Any, int]]:
    """Id-like columns, with their group counts, within which treatment never varies."""
    found, chance = [], max(study.w.mean(), 1 - study.w.mean())
    for j, name in enumerate(study.data.columns):
        values = study.data.iloc[:, j]
        if name in (study.treatment, study.outcome, study.cluster):
            continue
        if values.dtype.kind == "f" and (values.head(1000).dropna().to_numpy(float) % 1).any():
            continue
        # A look at the first rows rules out most columns cheaply.
        for rows in (slice(5000), slice(None)):
            try:
                groups = pd.factorize(values.iloc[rows])[0]
            except TypeError:
                break
            known = groups >= 0
            if known.any() and count_split(groups[known], study.w[rows][known]):
                break
        else:
            count = int(groups.max()) + 1
            units = known.sum() if study.clusters is None else len(np.unique(study.clusters[known]))
            if count >= _MIN_ID_GROUPS and (units - count) * np.log(chance) < np.log(1e-6):
                found.append((name, count))
    return found
