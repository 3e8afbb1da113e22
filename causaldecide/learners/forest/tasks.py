"""The two jobs that a forest may do for the anchor, and what it splits on."""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_shares
from causaldecide.data.study import Study
from causaldecide.learners.anchor.training import of_arm
from causaldecide.learners.forest.slopes import expected_chi_squared

# A forest's time grows with its columns. Six covariates are twice what an anchor's term can hold.
_COVARIATES, _COLUMNS_PER_COVARIATE, _READINGS = 6, 3, 3
# The anchor's estimate is rounded to this many steps per standard deviation. grf splits at values
# that it saw, so without rounding the last bit of a sum could decide a row's side.
_STEPS = 100


@dataclass(frozen=True)
class Features:
    """What a forest splits on: some encoded ``columns``, and ``readings @ anchor``, rounded."""

    columns: Ints
    readings: Floats

    def __call__(self, x: Floats, anchor: Floats) -> Floats:
        return np.column_stack([x[:, self.columns], np.round(self.readings @ anchor).T])


@dataclass(frozen=True)
class Task:
    """One forest's job. Its outputs estimate ``replaces @ means`` and what the anchor leaves of
    that. ``exposure`` (output, row) is how far each output moves each row's outcome, and
    ``to_means`` (arm, output) how it moves the means."""

    role: str
    features: Features
    replaces: Floats
    exposure: Floats
    to_means: Floats


def effect_task(study: Study, chances: Floats, anchor: Floats, importance: Floats) -> Task:
    """A causal forest for the whole effects, to be averaged with the anchor's."""
    count = study.n_arms - 1
    contrasts = np.column_stack([-np.ones(count), np.eye(count)])
    exposure = study.in_arm[1:] - chances[1:]
    # Each arm moves, and the mean over all arms stays.
    to_means = np.eye(count + 1)[:, 1:] - _shares(study)[1:]
    features = _features(study, anchor, contrasts, exposure, importance)
    return Task("causal_forest", features, contrasts, exposure, to_means)


def level_task(study: Study, anchor: Floats, importance: Floats) -> Task:
    """A regression forest for what the anchor leaves of the outcome, alike in all arms."""
    shares, exposure = _shares(study)[None], np.ones((1, len(study)))
    features = _features(study, anchor, shares, exposure, importance)
    return Task("regression_forest", features, 0 * shares, exposure, np.ones((study.n_arms, 1)))


def _shares(study: Study) -> Floats:
    return group_shares(study.arm, study.unit_weights)


def _features(
    study: Study, anchor: Floats, readings: Floats, exposure: Floats, importance: Floats
) -> Features:
    """The covariates that clearly matter to the anchor's ``readings``, and those readings.

    A covariate picked for its luck would look as lucky to out-of-bag rows, since they helped to
    pick it. The luckiest of p has a squared z near 2 log p, so each must reach twice that.
    """
    centred = readings @ (anchor - anchor.mean(axis=1, keepdims=True))
    residual = study.y - of_arm(anchor, study.arm)
    whole = expected_chi_squared(study, (exposure * centred).sum(axis=0), residual)
    blocks = [np.r_[at] for _, at in study.encoder.blocks()]
    importance = importance / importance.sum()
    strongest = np.argsort(-importance[: len(blocks)], kind="stable")[:_COVARIATES]
    clear = strongest[whole * importance[strongest] > 4 * np.log(1 + study.x.shape[1])]
    columns = sorted(j for k in clear for j in _best_columns(study, blocks[k], centred))
    if len(readings) > _READINGS:
        readings = np.linalg.eigh(centred @ centred.T)[1][:, -_READINGS:].T @ readings
    spread = (readings @ anchor).std(axis=1, keepdims=True)
    varies = spread > 1e-9 * np.abs(anchor).max()
    scaled = np.divide(_STEPS * readings, spread, out=np.zeros_like(readings), where=varies)
    return Features(np.array(columns, dtype=np.int64), scaled)


def _best_columns(study: Study, columns: Ints, centred: Floats) -> Ints:
    """Of a category's many columns, those that go most with the anchor's estimates."""
    if len(columns) <= _COLUMNS_PER_COVARIATE:
        return columns
    flags = np.nan_to_num(study.x[:, columns])
    explained = ((centred @ flags) ** 2).sum(axis=0) / (1 + flags.sum(axis=0))
    return columns[np.argsort(-explained, kind="stable")[:_COLUMNS_PER_COVARIATE]]
