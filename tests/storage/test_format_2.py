"""The files in format-2/ were written by make_saved.py."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.storage.kinds import KINDS

HERE = Path(__file__).parent / "format-2"
DECISIONS = pd.read_csv(HERE / "decisions.csv")


@pytest.mark.parametrize("name", DECISIONS["file"].unique())
def test_saved_and_exported_files_still_give_their_decisions(name):
    analysis, expected = cd.load(HERE / f"{name}.cdz"), DECISIONS[DECISIONS["file"] == name]
    for loaded in (analysis, cd.load(HERE / f"{name}.cdm")):
        found = loaded.decide(analysis.study.data.head(30), "target", budget=40)
        np.testing.assert_allclose(found["ecp"], expected["ecp"], rtol=1e-6)
        assert found["treat"].tolist() == expected["treat"].tolist()
        assert found.attrs["profit"]["conf_low"] == pytest.approx(expected["forecast"].iloc[0])


def test_no_tag_or_stored_field_has_gone():
    today = {kind.tag: {*kind.attributes, *kind.retired.split()} for kind in KINDS}
    for tag, fields in json.loads((HERE / "fields.json").read_text()).items():
        assert set(fields.split()) <= today[tag], tag
