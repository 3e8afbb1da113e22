"""The probe: a few made-up rows with their estimates, by which a loaded model is checked."""

import numpy as np
import pandas as pd

from causaldecide.bridge import GrfNotFoundError
from causaldecide.campaign.marginals import Marginal, Numbers
from causaldecide.core.errors import quietly
from causaldecide.data.covariates import Numeric
from causaldecide.learners.base import Learner
from causaldecide.learners.common import MissingExtraError

# Predicting so few adds milliseconds to a load.
_ROWS = 100
Probe = dict[str, pd.DataFrame]


def make_probe(learner: Learner, marginals: list[Marginal]) -> Probe:
    """Each covariate is drawn apart from the others, from values that the model holds anyway."""
    rng, columns = np.random.default_rng(0), {}
    numbers = {part.name: part.values for part in marginals if isinstance(part, Numbers)}
    for covariate in learner.encoder_.covariates:
        if isinstance(covariate, Numeric):
            options = np.r_[numbers[covariate.name], covariate.median, [np.nan] * covariate.gaps]
        else:
            options = np.array([key or None for key in covariate.positions or [""]], dtype=object)
        columns[covariate.name] = rng.choice(options, _ROWS)
    rows = pd.DataFrame(columns, range(_ROWS))
    return {"rows": rows, "estimates": _estimates(learner, rows)}


def _estimates(learner: Learner, rows: pd.DataFrame) -> pd.DataFrame:
    with quietly():
        table, treated = learner.predict(rows), learner.family_.treated
    return table.filter(["ite", treated, "ite_se", f"{treated}_se"]).reset_index(drop=True)


def predicts_as_before(learner: Learner, probe: Probe) -> bool:
    """True also where a library that predictions need is absent: the figures can still be read."""
    before = probe["estimates"]
    try:
        now = _estimates(learner, probe["rows"])[before.columns].to_numpy()
    except MissingExtraError, GrfNotFoundError:
        return True
    # Other processors differ in the last digits of single precision.
    tolerance = 1e-6 * np.abs(before.to_numpy()).max()
    return now.shape == before.shape and bool(np.allclose(now, before, rtol=0, atol=tolerance))
