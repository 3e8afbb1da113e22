import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd

AWKWARD = ["<script>alert(1)</script>", "a b", "$x$ \\frac{$", "=1+1 `rm`", "東京 Привет\x01"]


class Page(HTMLParser):
    """``text`` is what a reader sees, and ``pictures`` the text inside each image."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.addresses, self.parts = source, set(), [], []
        self.feed(re.sub(r"(?s)<style>.*?</style>", "", source))
        self.text = " ".join(" ".join(self.parts).split())
        images = [base64.b64decode(a.split(",")[1]) for a in self.addresses if "base64" in a]
        self.images = [image.decode() for image in images]
        self.pictures = [" ".join(ElementTree.fromstring(image).itertext()) for image in images]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.parts.append(data)


@pytest.fixture(scope="session")
def read_page():
    return Page


@pytest.fixture(scope="session")
def awkward_names():
    return AWKWARD


@pytest.fixture(scope="session")
def campaign():
    sim = cd.datasets.simulate("smooth", 8000, n_covariates=5)
    study = sim.study(propensity="randomized")
    return cd.analyze(
        study, sim.costs, learner=cd.TLearner(), compare=cd.SLearner(interactions=False)
    )


@pytest.fixture(scope="session")
def awkward():
    """Awkward text in every role, rare labels, and ids."""
    sim, (script, spaced, maths, formula, foreign) = cd.datasets.simulate("smooth", 4000), AWKWARD
    frame = sim.data.rename(columns={"x1": script, "x2": maths, "outcome": spaced})
    frame["id"] = [f"customer{i}" for i in frame.index]
    frame[formula] = np.where(frame["treated"], script, maths)
    frame[foreign] = np.where(frame["x4"] > 0, formula, script)
    frame.loc[frame.index[frame["treated"] == 1][:8], foreign] = "Ms Rare"
    frame.loc[0, script], frame.loc[1, formula] = 6.54321, "customer1"
    study = cd.Study(
        frame,
        outcome=spaced,
        treatment=formula,
        treated=script,
        control=maths,
        covariates=[script, maths, foreign],
    )
    return cd.analyze(
        study, sim.costs, learner=cd.TLearner(), compare={maths: cd.SLearner()}, folds=3,
        row_name=script, outcome_name=maths, currency="<b>$",
    )  # fmt: skip


@pytest.fixture(scope="session")
def offers():
    """Two offers with awkward labels that raise an amount, each in its own half, under a budget."""
    rng, n, labels = np.random.default_rng(4), 3000, ["none", AWKWARD[0], AWKWARD[2]]
    frame = pd.DataFrame({"x": rng.normal(size=n), "offer": rng.choice(labels, n)})
    effect = (frame["offer"] == labels[1]) * frame["x"] - (frame["offer"] == labels[2]) * frame["x"]
    study = cd.Study(
        frame.assign(y=5 * effect + rng.normal(size=n)), outcome="y", treatment="offer",
        control="none", covariates=["x"], propensity="randomized",
    )  # fmt: skip
    costs = {labels[k]: cd.CostBenefit.campaign(value=1, contact=k) for k in (1, 2)}
    return cd.analyze(
        study, costs, learner=cd.TLearner(), compare=[], budget=1500, folds=3,
        row_name="shopper", currency="EUR",
    )  # fmt: skip
