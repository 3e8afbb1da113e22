"""`load` refuses an edited export, and no edit leads to any other error."""

import io
import json
import tracemalloc
from collections import Counter
from zipfile import ZIP_BZIP2

import numpy as np
import pyarrow as pa
import pytest

import causaldecide as cd
from causaldecide.storage.kinds import KINDS
from causaldecide.storage.records import entries
from tests.storage.exports import NAMES, edited, npy, outcome, read_npy, records, unzipped, zipped

pytestmark = [
    pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


@pytest.fixture
def refuse(tmp_path, monkeypatch):
    """Refused for this reason, with no prediction tried and little memory taken."""

    def check(members, reason, **options):
        path = zipped(members, tmp_path / "edited.cdm", **options)
        with monkeypatch.context() as patch, pytest.raises(cd.InputError, match=reason):
            patch.setattr("causaldecide.api.loading.predicts_as_before", pytest.fail)
            tracemalloc.start()
            try:
                cd.load(path)
            finally:
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
        assert peak < 2**25

    return check


def member_of(members, tag, field):
    return next(fields for kind, fields in records(members) if kind == tag)[field]["npy"]


def declared(tag):
    lines = [step for step in KINDS[tag].layout if isinstance(step, str)]
    return {name for line in lines for name, _, spec in entries(line) if spec}


@pytest.mark.parametrize("name", [*NAMES, "forests"])
def test_every_array_and_record_has_its_layout(name, exported):
    for tag, fields in records(unzipped(exported(name)[1])):
        holding = {k for k, node in fields.items() if '"npy"' in json.dumps(node)}
        assert holding <= declared(tag), tag


@pytest.mark.parametrize("name", ["CausalForest", "TLearner", "CausalTree", "BART"])
def test_random_edits_are_refused_or_harmless(name, exported, tmp_path, rng):
    analysis, path = exported(name)
    members, rows, counts = unzipped(path), analysis.test.data.head(20), Counter()
    assert outcome(zipped(members, tmp_path / "same.cdm", new_digest=False), rows) == "sound"
    for _ in range(15):
        changed, edit = edited(members, rng)
        print(edit)
        counts[outcome(zipped(changed, tmp_path / "edited.cdm"), rows)] += 1
    assert counts["refused by load"] > 0


def _set(at, value):
    def edit(array):
        changed = array.copy()
        changed[at] = value
        return changed

    return edit


@pytest.mark.parametrize(
    ("name", "tag", "field", "edit"),
    [
        ("Anchor", "anchor-regression", "values", lambda a: a[: len(a) // 2]),
        ("Anchor", "anchor-regression", "terms", _set((0, 0), 60_000)),
        ("Anchor", "anchor-regression", "terms", _set((0, 3), 60_000)),
        ("Anchor", "anchor-regression", "terms", lambda a: a.astype(float)),
        ("Anchor", "anchor-regression", "covariate", _set(-1, -1)),
        ("Anchor", "anchor-regression", "start", _set(2, 2)),
        ("Anchor", "anchor-bins", "upper", lambda a: np.nan_to_num(a, posinf=0)),
        ("Anchor", "anchor-bins", "share", lambda a: a / 2),
        ("Anchor", "anchor-bins", "first", lambda a: a[None]),
        ("Anchor", "anchor-bins", "width", _set(-1, 4)),
        ("Stack", "boosted-trees", "feature", _set(1, 99)),
        ("forests", "grf-splits", "left", lambda a: a[: len(a) // 2]),
        ("forests", "grf-splits", "left", _set(-1, 0)),
        ("forests", "grf-splits", "leaf", _set(-1, 10**6)),
        ("forests", "grf-splits", "column", _set(0, 50)),
        ("forests", "grf-splits", "depths", _set(0, 2**32 - 1)),
        ("forests", "grf-splits", "threshold", _set(-1, 0)),
        ("TLearner", "arm-regressions", "covariance", lambda a: a[1:]),
        ("TLearner", "number-marginal", "shares", lambda a: a[1:]),
    ],
)
def test_a_wrong_shape_or_index_is_refused(name, tag, field, edit, exported, refuse):
    members = unzipped(exported(name)[1])
    member = member_of(members, tag, field)
    refuse(members | {member: npy(edit(read_npy(members[member])))}, f"damaged.*{tag}")


def test_a_cycle_in_a_tree_is_refused(exported, refuse):
    members = unzipped(exported("Stack")[1])
    for side in ("left", "right"):
        member = member_of(members, "boosted-trees", side)
        members[member] = npy(_set(1, 1)(read_npy(members[member])))
    members[member_of(members, "boosted-trees", "roots")] = npy(np.array([1]))
    refuse(members, "boosted-trees do not fit")


@pytest.mark.parametrize(("field", "value"), [("left", 0), ("right", 99), ("split_index", 99)])
def test_stochtrees_chains_are_checked_before_it_reads_them(field, value, exported, refuse):
    members = unzipped(exported("BART")[1])
    member = next(name for name in members if name.endswith("text"))
    chain = json.loads(members[member])
    trees = chain["forests"]["forest_0"]["forest_0"].values()
    next(t for t in trees if isinstance(t, dict) and t["left"][0] > 0)[field][0] = value
    refuse(members | {member: json.dumps(chain)}, "bart do not fit")


def test_nothing_large_is_made_from_a_small_file(exported, refuse):
    members = unzipped(exported("TLearner")[1])
    array = member_of(members, "arm-regressions", "covariance")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**11,)}
    )
    refuse(members | {array: header.getvalue()}, "not hold what its header says")
    refuse(members | {array: npy(np.empty((10**11, 0)))}, "not hold what its header says")
    refuse(members | {array: npy(np.zeros(10**7))}, "far more than its size")
    refuse(members, "packed by another method", method=ZIP_BZIP2)

    table = members["manifest.json"]["content"]["probe"]["dict"][1][0]["table"]
    for column, compression, reason in (
        (pa.nulls(10**8), None, "far more than its size"),
        (pa.array(np.zeros(1000)), "zstd", "not a plain table"),
    ):
        sink, rows = io.BytesIO(), pa.table({"x": column})
        options = pa.ipc.IpcWriteOptions(compression=compression)
        with pa.ipc.new_stream(sink, rows.schema, options=options) as stream:
            stream.write_table(rows)
        refuse(members | {table[0]: sink.getvalue()}, reason)
    table[1] = {"range_index": [0, 10**11, 1, None]}
    refuse(members, "far more than its size")


def test_an_edit_that_leaves_a_sound_model_is_refused_too(exported, refuse):
    members = unzipped(exported("TLearner")[1])
    member = member_of(members, "number-marginal", "values")
    halved = members | {member: npy(read_npy(members[member]) / 2)}
    refuse(halved, "changed after it was written", new_digest=False)
    dict(records(members))["cost-benefit"]["c01"] = 1.0
    refuse(members, "changed after it was written", new_digest=False)
    del members["manifest.json"]["digest"]
    refuse(members, "damaged", new_digest=False)


def test_the_probe_hides_no_other_error(exported, monkeypatch):
    def fail(*_):
        raise RuntimeError("cannot cache function")

    path = exported("TLearner")[1]
    monkeypatch.setattr(cd.TLearner, "_estimate", fail)
    with pytest.raises(RuntimeError, match="cannot cache function"):
        cd.load(path)
