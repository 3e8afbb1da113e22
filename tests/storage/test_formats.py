"""From format 2 on, the files in each folder were written by make_saved.py."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.storage.kinds import KINDS

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("format-*/fields.json"))
pytestmark = [
    pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name),
    pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning"),
]


def test_saved_and_exported_files_still_give_their_decisions(folder):
    for name, expected in pd.read_csv(folder / "decisions.csv").groupby("file"):
        analysis = cd.load(folder / f"{name}.cdz")
        if "held_out" in expected:
            held_out = next(iter(analysis.held_out.values()))["ite"].iloc[:30]
            np.testing.assert_allclose(held_out, expected["held_out"], rtol=1e-6)
            scores = analysis.evaluation.sample.scores.effect()[:30]
            np.testing.assert_allclose(scores, expected["score"], rtol=1e-6)
        for loaded in (analysis, cd.load(folder / f"{name}.cdm")):
            decisions = loaded.decide(analysis.study.data.head(30), "target", budget=40)
            np.testing.assert_allclose(decisions["ecp"], expected["ecp"], rtol=1e-6)
            assert decisions["treat"].tolist() == expected["treat"].tolist()
            forecast = decisions.attrs["profit"]["conf_low"]
            assert forecast == pytest.approx(expected["forecast"].iloc[0])


def test_no_tag_or_stored_field_has_gone(folder):
    today = {tag: {*kind.attributes, *kind.retired} for tag, kind in KINDS.items()}
    for tag, fields in json.loads((folder / "fields.json").read_text()).items():
        assert set(fields.split()) <= today[tag], tag
