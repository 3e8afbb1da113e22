"""Small exports of every learner, and random edits of them. benchmarks/exports.py uses them too."""

import copy
import io
import json
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

import causaldecide as cd
from causaldecide import learners
from causaldecide.storage.archive import digest

NAMES = [name for name in dir(learners) if name[0].isupper() and name != "Learner"]
_SHORT_CHAINS = {"num_trees": 5, "num_draws": 10, "num_burnin": 2, "num_chains": 1}
_SMALL = {
    "BART": _SHORT_CHAINS,
    "BayesianCausalForest": _SHORT_CHAINS,
    "DragonNet": {"max_epochs": 1},
    "ResidualNet": {"max_epochs": 1},
    "CausalMARS": {"num_bags": 2},
    "CausalBoosting": {"num_trees": 3},
}


def small_learner(name):
    return getattr(cd, name)(**_SMALL.get(name, {}))


def with_forests():
    """An effect inside a ball, for which the default learner needs its forests."""
    rng, names = np.random.default_rng(0), list("abcde")
    x, treated = rng.uniform(-1, 1, (5300, 5)), rng.integers(2, size=5300)
    y = 5 * treated * ((x[:, :4] ** 2).sum(axis=1) < 0.9) + 4 * (x[:, :3].sum(axis=1) > 0)
    frame = pd.DataFrame(x, columns=names).assign(w=treated, y=y + rng.normal(size=5300))
    study = cd.Study(frame[:5000], outcome="y", treatment="w", covariates=names, propensity=0.5)
    costs = cd.CostBenefit.campaign(value=1, contact=1)
    return cd.analyze(study, costs, compare=[], test=frame[5000:])


def unzipped(path):
    """The members by name, with the manifest parsed."""
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return members | {"manifest.json": json.loads(members["manifest.json"])}


def zipped(members, path, new_digest=True, method=ZIP_DEFLATED):
    """With a ``new_digest``, as a careful editor would write, only the other checks can refuse."""
    manifest = members["manifest.json"]
    with ZipFile(path, "w", method, compresslevel=1) as archive:
        for name in members.keys() - {"manifest.json"}:
            archive.writestr(name, members[name])
        if new_digest:
            manifest = manifest | {"digest": digest(archive, manifest.get("content"))}
        archive.writestr("manifest.json", json.dumps(manifest))
    return path


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def read_npy(data):
    return np.load(io.BytesIO(data))


def places(node):
    """Every (container, key) in some JSON."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def records(members):
    """The tag and the fields of every record."""
    return [part[key] for part, key in places(members["manifest.json"]) if key == "record"]


def _with_entry(array, value, rng):
    changed = array.copy()
    if array.size:
        changed.flat[rng.integers(array.size)] = np.array(value).astype(array.dtype)
    return changed


ARRAY_EDITS = {
    "halved": lambda a, _: a[: len(a) // 2],
    "narrowed": lambda a, _: a[..., :-1],
    "emptied": lambda a, _: a[:0],
    "doubled": lambda a, _: np.concatenate([a, a]),
    "another axis": lambda a, _: a[None],
    "flattened": lambda a, _: a.ravel(),
    "transposed": lambda a, _: a.T,
    "reversed": lambda a, _: a[::-1],
    "zeros": lambda a, _: np.zeros_like(a),
    "one huge": lambda a, rng: _with_entry(a, 2**31 - 1, rng),
    "one negative": lambda a, rng: _with_entry(a, -5, rng),
    "one past the end": lambda a, rng: _with_entry(a, a.max(initial=0) + 1, rng),
    "one zero": lambda a, rng: _with_entry(a, 0, rng),
    "one NaN": lambda a, rng: _with_entry(a.astype(float), np.nan, rng),
    "another type": lambda a, rng: a.astype(
        rng.choice(["f2", "f4", ">f8", "i1", "u1", "u8", "?", "c16", "U3"])
    ),
}
_VALUES = [None, True, 0, -1, 1, 10**12, 10**400, 0.5, -1e300, "", "x", [], [[]], {}]
_VALUES += [{"float": ["nan"]}, {"range_index": [0, 10**11, 1, None]}, {"tuple": [1]}]


def _edit_json(root, rng):
    spots = list(places(root))
    (part, key), (other, other_key) = (spots[k] for k in rng.integers(len(spots), size=2))
    before, choice = json.dumps(part[key])[:60], rng.random()
    if choice < 0.2:
        del part[key]
        return f"{key}: {before} removed"
    new = other[other_key] if choice < 0.45 else _VALUES[rng.integers(len(_VALUES))]
    part[key] = copy.deepcopy(new)
    return f"{key}: {before} became {json.dumps(new)[:60]}"


def edited(members, rng):
    """The members with one random edit, and what it was."""
    members = members | {"manifest.json": copy.deepcopy(members["manifest.json"])}
    if rng.random() < 0.4:
        return members, _edit_json(members["manifest.json"]["content"], rng)
    endings = sorted({name.split(".")[-1] for name in members} - {"json"})
    ending = rng.choice(endings) if rng.random() < 0.4 else "npy"
    name = rng.choice(sorted(name for name in members if name.endswith(ending)))
    if ending == "text":
        chain = json.loads(members[name])
        edit = _edit_json(chain, rng)
        members[name] = json.dumps(chain).encode()
    elif ending == "npy" and rng.random() < 0.95:
        edit = rng.choice(list(ARRAY_EDITS))
        members[name] = npy(ARRAY_EDITS[edit](read_npy(members[name]), rng))
    else:
        # Headers come first.
        data, at = bytearray(members[name]), rng.integers(min(len(members[name]), 2000))
        data[at] ^= 1 << rng.integers(8)
        members[name], edit = bytes(data), f"a bit of byte {at}"
    return members, f"{name}: {edit}"


def outcome(path, rows):
    """How far a file gets. Any error but `InputError` is raised."""
    try:
        model = cd.load(path)
    except cd.InputError:
        return "refused by load"
    try:
        repr(model)
        model.decide(rows, drift="warn")
        model.reasons(rows.head(2), action="target", drift="ignore")
    except cd.InputError:
        return "refused by decide"
    return "sound"
