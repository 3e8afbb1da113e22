import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import causaldecide as cd

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("SHARED", Path(__file__).resolve().parents[2] / "shared"))
HILLSTROM_COVARIATES = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in getattr(item, "fixturenames", ()):
            item.add_marker("public_data")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data. Its absence fails the tests that need it."""
    assert (SHARED / "data").is_dir(), f"No public data in {SHARED / 'data'}; see CONTRIBUTING.md."
    return SHARED


@pytest.fixture(scope="session")
def hillstrom_frame(shared):
    return pd.read_csv(shared / "data" / "hillstrom.csv.gz")


@pytest.fixture(scope="session")
def hillstrom(hillstrom_frame):
    return cd.Study(
        hillstrom_frame,
        outcome="visit",
        treatment="segment",
        treated="Womens E-Mail",
        control="No E-Mail",
        covariates=HILLSTROM_COVARIATES,
    )


@pytest.fixture(scope="session")
def cells():
    """Build rows from ``(x, w, positives, rows)`` cells."""

    def build(*spec, repeat=1):
        rows = [(x, w, int(i < k)) for x, w, k, n in spec for i in range(n)]
        return pd.DataFrame(rows * repeat, columns=["x", "w", "y"])

    return build


@pytest.fixture(scope="session")
def case_d(cells):
    """Effects +0.6 at x=1 and -0.2 at x=0."""
    return lambda repeat=1: cells(
        (1, 1, 8, 10), (1, 0, 2, 10), (0, 1, 3, 10), (0, 0, 5, 10), repeat=repeat
    )


@pytest.fixture(scope="session")
def case_u(cells):
    """90% treated, and no effect anywhere."""
    return lambda repeat=1: cells(
        (0, 1, 18, 90), (0, 0, 2, 10), (1, 1, 72, 90), (1, 0, 8, 10), repeat=repeat
    )


@pytest.fixture
def case_q():
    return pd.DataFrame({"w": [1, 0] * 4, "y": [1, 0, 1, 0, 0, 1, 0, 1]})


@pytest.fixture(scope="session")
def make_study():
    """A study of ``y`` and ``w``; by default the other columns are covariates."""

    def build(frame, covariates=None, **options):
        if covariates is None:
            roles = {"y", "w", options.get("cluster"), options.get("weights")}
            covariates = [name for name in frame.columns if name not in roles]
        return cd.Study(frame, outcome="y", treatment="w", covariates=covariates, **options)

    return build


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def r():
    """Turn R source into a function of arrays, by a route that shares nothing with the bridge."""
    cd.bridge.backend()
    from rpy2 import robjects

    def convert(value):
        if value is None:
            return robjects.NULL
        array = np.asarray(value, dtype=float)
        vector = robjects.FloatVector(array.ravel(order="F"))
        return robjects.r.matrix(vector, nrow=len(array)) if array.ndim == 2 else vector

    return lambda source: lambda *values: np.array(robjects.r(source)(*map(convert, values)))
