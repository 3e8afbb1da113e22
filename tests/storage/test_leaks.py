"""No label, cut or bound in an export comes from fewer than five rows."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.data.encoding import Encoder
from causaldecide.data.pooling import pooled, pooled_cuts
from tests.storage.exports import NAMES, read_npy, records, unzipped

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")
HERE = Path(__file__).parent


def numbers_in(members):
    """Every number in the file, by where it is. Those in text count too."""
    owners = {
        name: f"{tag}.{field}"
        for tag, fields in records(members)
        for field, value in fields.items()
        for name in re.findall(r'"npy": "(.*?)"', json.dumps(value))
    }
    for name, data in members.items():
        if name.endswith("npy"):
            yield owners[name], read_npy(data).astype(float).ravel()
        elif name.endswith("arrow"):
            yield (
                name,
                pa.ipc.open_stream(data).read_pandas().select_dtypes("number").values.ravel(),
            )
        else:
            text = json.dumps(data) if isinstance(data, dict) else data.decode()
            yield name, np.array(re.findall(r"-?\d+\.\d+(?:e[-+]?\d+)?", text), dtype=float)
    # Steps and hinges lie on standardised columns.
    for _, fields in records(members):
        if isinstance(basis := fields.get("basis"), dict) and basis["record"][0] == "basis":
            center, scale = (
                read_npy(members[basis["record"][1][k]["npy"]]) for k in ("center", "scale")
            )
            for name in re.findall(r'"(steps|hinges)": {"npy": "(.*?)"', json.dumps(fields)):
                line, at = read_npy(members[name[1]]).T[:2]
                j = line.astype(int)[line > 0] - 1
                yield f"standardised {name[0]}", center[j] + scale[j] * at[line > 0]


def telling(values):
    """Numbers that would give a row away: those of all rows, and then those of the extremes."""
    distinct, counts = np.unique(values.dropna(), return_counts=True)
    lone, median = distinct[counts < 5], values.median()
    ends = np.r_[lone[:4], lone[-4:]]
    of_ends = [ends, np.log(abs(ends)), (ends[1:] + ends[:-1]) / 2, ends - values.min()]
    of_ends += [median + k * (ends - median) for k in (30, -30)]
    of_ends += [ends + k * (values.max() - values.min()) for k in (0.1, -0.1)]
    return np.r_[lone, (lone[1:] + lone[:-1]) / 2], np.concatenate(of_ends)


def matches(numbers, wanted, tolerance):
    wanted, numbers = np.sort(wanted[wanted != 0]), numbers[np.isfinite(numbers)]
    above = np.searchsorted(wanted, numbers).clip(1, len(wanted) - 1)
    near = np.isclose(numbers, wanted[[above - 1, above]], rtol=tolerance, atol=0)
    return numbers[near.any(axis=0)]


def leaks(path, frame, columns):
    places = set()
    for place, numbers in numbers_in(unzipped(path)):
        for name in columns:
            of_all, of_ends = telling(frame[name])
            # Single precision could hide a value, but among all rows' it would match by chance.
            exact = 2e-7 if place.startswith("standardised") else 1e-12
            if len(matches(numbers, of_all, exact)) or len(matches(numbers, of_ends, 1e-7)):
                places.add((place, name))
    return places


@pytest.mark.parametrize("name", NAMES)
def test_an_export_holds_nothing_of_single_rows(name, exported):
    analysis, path = exported(name)
    members = unzipped(path)
    content = b"".join(data for data in members.values() if isinstance(data, bytes))
    content += json.dumps(members["manifest.json"]).encode()
    assert re.findall(b"shared inbox", content)
    assert re.findall(b"@example", content) == []
    assert analysis.learner.training_.fingerprint.encode() not in content
    assert leaks(path, analysis.study.data, ["income", "age", "spend"]) == set()
    assert leaks(path, analysis.test.data, ["income", "age", "spend", "worth"]) == set()


def test_the_default_learners_forests_split_between_rows(exported):
    analysis, path = exported("forests")
    assert "grf-splits" in dict(records(unzipped(path)))
    assert leaks(path, analysis.study.data, "abcdey") == set()


def test_a_plain_forest_does_leak_and_so_is_refused(exported, tmp_path):
    analysis, path = exported("TLearner")[0], tmp_path / "m.cdm"
    forest = cd.CausalForest(preset="grf", num_trees=30)
    plain = cd.analyze(
        analysis.study, analysis.costs, learner=forest, compare=[], test=analysis.test.data
    )
    with pytest.raises(cd.InputError, match="plain grf forest.*allow_study_values=True"):
        plain.export(path)
    assert not path.exists()
    plain.export(path, allow_study_values=True)
    assert ("grf-splits.threshold", "income") in leaks(path, plain.study.data, ["income"])


@pytest.mark.parametrize(
    "name", ["format-1/t_learner.cdz", "format-2/offers.cdz", "format-2/offers.cdm"]
)
def test_what_an_older_version_fitted_is_refused_even_once_saved_again(name, tmp_path):
    older, again = cd.load(HERE / name), tmp_path / Path(name).name
    older.save(again) if name.endswith("z") else older.export(again, allow_study_values=True)
    for loaded in (older, cd.load(again)):
        with pytest.raises(cd.InputError, match="an older version.*allow_study_values=True"):
            loaded.export(tmp_path / "m.cdm")


def test_an_analysis_cannot_pass_for_an_export(exported, tmp_path):
    with pytest.raises(cd.InputError, match="holds the study's rows"):
        exported("TLearner")[0].save(tmp_path / "m.cdm")


def test_rare_labels_share_a_level_with_new_ones():
    labels = ["a"] * 20 + ["b"] * 5 + ["c"] * 4 + ["d"]
    encoder = Encoder.learn(pd.DataFrame({"x": labels}), ["x"], frozenset())
    assert encoder.features == ["x=a", "x=b", "x=(other)"]
    with pytest.warns(cd.StatisticalWarning, match=r"^1 rows.*\('e'\).*\(other\)"):
        x = encoder.encode(pd.DataFrame({"x": list("abcde")}))
    assert x.argmax(axis=1).tolist() == [0, 1, 2, 2, 2]
    # A level for the four would be theirs alone.
    assert Encoder.learn(pd.DataFrame({"x": labels[:-1]}), ["x"], frozenset()).features == ["x=b"]


@pytest.mark.parametrize("wild", [[], [1e9]])
def test_the_encoder_does_not_depend_on_the_four_highest_values(wild, rng):
    values = np.sort(rng.lognormal(size=501))
    moved = np.r_[values[:-4], values[-4:] * 1.37]
    first, second = (
        Encoder.learn(pd.DataFrame({"x": np.r_[x, wild]}), ["x"], frozenset())
        for x in (values, moved)
    )
    assert first == second and first.covariates[0].median not in values


columns = st.lists(st.integers(0, 40) | st.integers(0, 3), max_size=80).map(
    lambda values: np.exp(np.array(values, dtype=float) / 7)
)


@given(columns)
def test_a_pooled_value_is_one_that_five_rows_share_or_a_mean(values):
    result, ordered = pooled(values), np.sort(values)
    means = [
        ordered[start:stop].mean()
        for start in range(len(values))
        for stop in range(start + 5, len(values) + 1)
    ]
    assert all(np.isclose(value, means or [0]).any() for value in result)
    shared = (values[:, None] == values).sum(axis=1) >= 5
    np.testing.assert_array_equal(result[shared], values[shared])


@given(columns)
def test_pooled_cuts_leave_five_rows_between_them_in_any_unit(values):
    cuts = pooled_cuts(values, values)
    distinct = np.unique(cuts[np.isfinite(cuts)])
    assert not np.isin(distinct, values).any()
    assert len(distinct) == 0 or np.bincount(np.searchsorted(distinct, values)).min() >= 5
    np.testing.assert_allclose(pooled_cuts(2.54 * values + 9, 2.54 * values + 9), 2.54 * cuts + 9)
    for cut in values:
        if 5 <= (below := (values <= cut).sum()) <= len(values) - 5:
            assert (values <= pooled_cuts(values, np.array([cut]))).sum() == below
