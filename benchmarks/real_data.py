"""The public trials as studies, each with costs under which targeting is a real question."""

import os
from pathlib import Path

import pandas as pd

import causaldecide as cd

DATA = Path(os.environ.get("SHARED", Path(__file__).parents[2] / "shared")) / "data"


def hillstrom() -> tuple[cd.Study, cd.CostBenefit]:
    study = cd.Study(
        cd.datasets.fetch_hillstrom(DATA / "hillstrom.csv.gz"),
        outcome="visit",
        treatment="segment",
        treated="Womens E-Mail",
        control="No E-Mail",
        covariates=["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"],
    )
    return study, cd.CostBenefit.campaign(value=100, contact=4)


def criteo() -> tuple[cd.Study, cd.CostBenefit]:
    frame = pd.read_csv(DATA / "criteo10k.csv.gz")
    study = cd.Study(frame, outcome="visit", treatment="treatment", covariates=frame.columns[:12])
    return study, cd.CostBenefit.campaign(value=100, contact=1)


def ggl2008() -> tuple[cd.Study, cd.CostBenefit]:
    study = cd.Study(
        pd.read_csv(DATA / "ggl2008.csv.gz"),
        outcome="voted",
        positive="Yes",
        treatment="treatment",
        treated="Neighbors",
        control="Control",
        covariates=["sex", "yob", "g2000", "g2002", "p2000", "p2002", "p2004", "hh_size"],
        cluster="hh_id",
    )
    return study, cd.CostBenefit.campaign(value=100, contact=8)


TRIALS = {"Hillstrom": hillstrom, "Criteo": criteo, "GGL 2008": ggl2008}
