"""Tables of the study itself: balance, random assignment and overlap."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from causaldecide.core.arrays import Floats, Ints, batches, effective_size, group_sums, take_rows
from causaldecide.core.types import Label
from causaldecide.data.family import Family
from causaldecide.data.fences import standardise
from causaldecide.data.folds import count_split
from causaldecide.data.frames import stack_by_arm
from causaldecide.data.study import Study
from causaldecide.nuisance import cross_fitting

# As many bars as a plot of half a page shows clearly.
_BINS = 30
_BATCH_ROWS = 20_000


def shown_arms(study: Study) -> dict[Label, int]:
    """Each arm's name in a table, with its number. The control comes last."""
    names = ["control", "treated"] if study.n_arms == 2 else study.labels
    return {names[arm]: arm for arm in [*range(1, study.n_arms), 0]}


def _inverse_weights(study: Study, chances: Floats) -> Floats:
    return study.unit_weights / chances[study.arm, np.arange(len(study))]


def balance(study: Study, chances: Floats) -> pd.DataFrame:
    """Standardised mean differences, as observed and after weighting by the propensity."""
    x, names = study.encoder.fill(study.x), study.encoder.filled_features
    # Any rows give a centre and a scale that keep the squares accurate.
    _, center, scale = standardise(x[:: -(-len(x) // _BATCH_ROWS)])
    weights, inverse = study.unit_weights, _inverse_weights(study, chances)

    def check(arm: int) -> pd.DataFrame:
        arms = np.array([study.arm == arm, study.arm == 0]) * study.rows_of_pair(arm)
        sums, totals = np.zeros((3, 2, x.shape[1])), np.zeros((3, 2, 1))
        for rows in batches(len(x), _BATCH_ROWS):
            part = (x[rows] - center) / scale
            raw, adjusted = (arms[:, rows] * w[rows] for w in (weights, inverse))
            sums += [raw @ part, raw @ part**2, adjusted @ part]
            totals += np.sum([raw, raw, adjusted], axis=2, keepdims=True)
        means, squares, weighted = sums / totals
        sd = np.sqrt(np.maximum((squares - means**2).mean(axis=0), 1e-12))
        table = {
            "covariate": names,
            "treated_mean": center + scale * means[0],
            "control_mean": center + scale * means[1],
            "difference": (means[0] - means[1]) / sd,
            "weighted_difference": (weighted[0] - weighted[1]) / sd,
        }
        return pd.DataFrame(table).iloc[: len(names) if study.covariates else 0]

    return stack_by_arm(study.labels, check)


def assignment(study: Study) -> pd.DataFrame:
    def test(arm: int) -> pd.DataFrame:
        return pd.DataFrame(
            [study.remember(("assignment", arm), lambda: assignment_test(study, arm))]
        )

    return stack_by_arm(study.labels, test)


def assignment_test(study: Study, arm: int = 1) -> dict[str, float]:
    """Score test that an arm, against the control, follows the declared chance or a constant."""
    rows = study.rows_of_pair(arm)
    w, weights, known = study.w[rows], study.unit_weights[rows], study.known_propensities
    declared = known is not None and (study.propensity != "randomized" or known.shape[1] > 1)
    chance: Any = np.average(w, weights=weights)
    if known is not None and declared:
        chance = np.broadcast_to(known[arm] / (known[0] + known[arm]), len(study))[rows]
    x = standardise(study.encoder.fill(study.x if rows.all() else take_rows(study.x.T, rows).T))[0]
    x -= weights @ x / weights.sum()
    design = np.vstack([x.T, np.ones(len(x))]).T if declared else x
    residual = weights * (w - chance)
    score = residual @ design
    # The variance under the hypothesis is steadier than the observed one, where it is known.
    whole = study.clusters is None or count_split(study.clusters[rows], w) == 0
    design *= (weights * np.sqrt(chance * (1 - chance)) if whole else residual)[:, None]
    if study.clusters is not None:
        design = np.column_stack([group_sums(study.clusters[rows], values) for values in design.T])
    sizes, directions = np.linalg.eigh(design.T @ design)
    kept = sizes > 1e-9 * sizes.max(initial=0)
    statistic = float(((score @ directions[:, kept]) ** 2 / sizes[kept]).sum())
    p_value = float(chdtrc(kept.sum(), statistic)) if kept.any() else 1.0
    return {"statistic": statistic, "df": int(kept.sum()), "p_value": p_value}


def overlap(study: Study, chances: Floats) -> pd.DataFrame:
    """By arm: events, the range of the propensity, and how many rows the weights leave.

    An event is an outcome other than zero. The propensity is the chance of treatment or, with
    several arms, of the row's own arm.
    """
    weights, people = _inverse_weights(study, chances), study.row_people
    poor, lines = cross_fitting.scarce_arms(study, chances).any(axis=0), []
    for name, arm in shown_arms(study).items():
        rows = study.arm == arm
        chance = chances[1 if study.n_arms == 2 else arm, rows]
        lines.append(
            {
                "arm": name,
                "rows": round(people[rows].sum()),
                "events": round(people[rows & (study.y != 0)].sum()),
                "effective_rows": effective_size(weights[rows], people[rows]),
                "propensity_min": chance.min(),
                "propensity_median": np.median(chance),
                "propensity_max": chance.max(),
                "poor_overlap": round(people[rows & poor].sum()),
            }
        )
    return pd.DataFrame(lines)


def histogram_by_arm(
    study: Study, values: Floats, arms: Ints, weights: Floats, family: Family
) -> pd.DataFrame:
    """Each arm's share of rows in equal bins of ``values``, which are means of that ``family``."""
    margin = 0.005 * (1 if family.binary else np.abs(values).max() or 1)
    ends = max(values.min() - margin, family.low), min(values.max() + margin, family.high)
    edges = np.linspace(*ends, _BINS + 1)
    table: dict[Label, Floats] = {"low": edges[:-1], "high": edges[1:]}
    for name, arm in shown_arms(study).items():
        in_arm = weights * (arms == arm)
        heading = f"arm {name}" if name in ("low", "high", "learner") else name
        table[heading] = np.histogram(values, _BINS, ends, weights=in_arm / in_arm.sum())[0]
    return pd.DataFrame(table)
