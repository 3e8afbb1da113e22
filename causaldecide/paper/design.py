"""The paper's data sets, models and scenarios, and its published figures."""

from importlib.resources import files

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from causaldecide import datasets
from causaldecide.core.arrays import z_value
from causaldecide.core.errors import InputError
from causaldecide.core.types import PathLike
from causaldecide.data.study import Study
from causaldecide.decision.costs import CostBenefit
from causaldecide.learners import CausalForest, SLearner, TLearner
from causaldecide.learners.base import Learner

# The text gives a cost of 10 for both, but the first scenario's tables add up only with 12.
SCENARIOS = {
    "b11 > b10": CostBenefit(b11=120, b10=100, c11=12, c01=12),
    "b11 < b10": CostBenefit(b11=100, b10=120, c11=10, c01=10),
}
MODELS = tuple(f"{method}-{base}" for method in ("CF", "T", "S") for base in ("LR", "XGBoost"))
BANK = "Bank (simulated stand-in)"
# The authors' code lets in two columns that were recorded after the e-mail.
LEAKY = "Hillstrom (leaky, as published)"
KEYS = ["data", "scenario", "learner"]

# The paper's folds train on each other's outcomes, which can double the variance of a pooled
# figure. So a 95% interval here is a nominal one at this level: wider by the root of 2.
WIDENED_LEVEL = float(2 * ndtr(np.sqrt(2) * z_value(0.95)) - 1)

# Table 1. For Bank it prints churn rates; outcome 1 is staying, so these are their complements.
PUBLISHED_DATA = pd.DataFrame(
    [
        [10_000, 16, 5000, 0.49, 5000, 0.57, 0.08],
        [10_043, 160, 5939, 0.75, 4104, 0.87, 0.12],
        [11_647, 12, 11_292, 0.04, 355, 0.41, 0.37],
        *[[14_232, 17, 7102, 0.10, 7130, 0.15, 0.04]] * 2,
    ],
    ["Synthetic", BANK, "Criteo", "Hillstrom", LEAKY],
    ["rows", "covariates", "control", "control_rate", "treated", "treated_rate", "difference"],
)


def published() -> pd.DataFrame:
    """Tables 2 to 4, a row per figure."""
    with files(__package__).joinpath("published.csv").open() as source:
        table = pd.read_csv(source, comment="#").replace({"data": {"Bank": BANK}})
    table = pd.concat([table, table.query("data == 'Hillstrom'").assign(data=LEAKY)])
    return table.melt([*KEYS, "ranker"], var_name="metric", value_name="published")


def learner(name: str) -> Learner:
    """One of `MODELS`. A forest's base learner models its outcome and its propensity."""
    method, base = name.split("-")
    model = None
    if base == "XGBoost":
        try:
            from xgboost import XGBClassifier
        except ImportError as error:
            raise InputError(f"{name} needs XGBoost: pip install xgboost") from error
        model = XGBClassifier()
    if method == "CF":
        if model is None:
            model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        return CausalForest(outcome_model=model, propensity_model=model)
    return TLearner(model) if method == "T" else SLearner(model, interactions=False)


def studies(
    hillstrom: PathLike | None, criteo: PathLike | None, rows: int | None, seed: int
) -> dict[str, Study]:
    """Each at the paper's size, or at ``rows``."""
    size = {name: rows or int(count) for name, count in PUBLISHED_DATA["rows"].items()}
    by_name = {
        "Synthetic": datasets.simulate_madelon(size["Synthetic"], random_state=seed).study(
            accept="leak"  # One of its covariates can all but decide the outcome.
        ),
        BANK: datasets.simulate("bank", size[BANK], random_state=seed).study(),
    }
    if criteo is not None:
        features = [f"f{j}" for j in range(12)]
        try:
            frame = pd.read_csv(criteo, usecols=[*features, "exposure", "visit"])
        except (OSError, ValueError) as error:
            raise InputError(f"{criteo} is not Criteo's uplift file: {error}") from error
        by_name["Criteo"] = _sampled(frame, "exposure", features, size["Criteo"], seed)
    if hillstrom is not None:
        frame = datasets.fetch_hillstrom(hillstrom).query("segment != 'Mens E-Mail'")
        frame = frame.assign(mailed=frame["segment"] == "Womens E-Mail")
        before = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
        by_name["Hillstrom"] = _sampled(frame, "mailed", before, size["Hillstrom"], seed)
        by_name[LEAKY] = by_name["Hillstrom"].with_covariates(["conversion", "spend"])
    return by_name


def _sampled(frame: pd.DataFrame, arm: str, covariates: list[str], rows: int, seed: int) -> Study:
    """A sample that keeps the share of each arm and outcome."""
    if rows < len(frame) - 4:
        cells = 2 * frame[arm] + frame["visit"]
        frame = train_test_split(frame, train_size=rows, stratify=cells, random_state=seed)[0]
    # The paper takes Criteo's exposure for the treatment, though only the treated could be exposed.
    return Study(frame, outcome="visit", treatment=arm, covariates=covariates, accept="campaign")
