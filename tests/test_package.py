"""The package as users get it."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

WITHOUT_R = """
import sys, warnings
sys.modules["rpy2"] = None
import causaldecide as cd
assert "installed" in cd.__file__, cd.__file__
sim = cd.datasets.simulate("smooth", 1000)
with warnings.catch_warnings(record=True) as raised:
    analysis = cd.analyze(sim.study(), sim.costs)
assert sum("conda install" in str(w.message) for w in raised) == 1
assert isinstance(analysis.learner, cd.Anchor)
assert "needs no R, decides alone" in repr(analysis)
assert "needs no R, decides alone" in analysis.summary().attrs["notes"][0]
try:
    cd.analyze(sim.study(), sim.costs, learner=cd.CausalForest())
except cd.InputError as error:
    print(error)
"""


def python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_is_whole_and_works_without_r(tmp_path):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
        packed = set(wheel.namelist())
    sources = [
        p
        for p in (ROOT / "causaldecide").rglob("*")
        if p.is_file() and "__pycache__" not in p.parts
    ]
    assert {p.relative_to(ROOT).as_posix() for p in sources} <= packed
    assert "conda install -c conda-forge r-grf" in python(
        "-c", WITHOUT_R, cwd=tmp_path / "installed"
    )


@pytest.mark.parametrize(
    ("uses", "unwanted"),
    [
        ("cd.analyze, cd.CausalForest()", ["rpy2", "matplotlib", "torch"]),
        ("cd.decide, cd.evaluate", ["causaldecide.learners", "causaldecide.bridge"]),
    ],
)
def test_imports_stay_light(uses, unwanted):
    loaded = python("-c", f"import sys, causaldecide as cd; {uses}; print(*sys.modules)").split()
    assert not set(unwanted) & set(loaded)


def test_make_says_how_to_get_conda(tmp_path):
    for name in ("Makefile", "environment.yml", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "make", tmp_path / "make")
    done = subprocess.run(["make", "demo", "CONDA="], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert "Install Miniforge" in done.stdout
