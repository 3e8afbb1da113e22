import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.datasets import WORLDS, fetch_hillstrom, simulate


@pytest.mark.parametrize("world", WORLDS)
def test_draws_follow_the_stated_truth(world):
    sim = simulate(world, 100_000, n_covariates=5)
    data, truth = sim.data, sim.truth
    chance = truth["p11"].where(data["treated"] == 1, truth["p10"])
    for observed, expected in ((data["outcome"], chance), (data["treated"], truth["propensity"])):
        error = (observed - expected).groupby([expected > expected.median(), data["x2"] > 0]).mean()
        assert error.abs().max() < 0.02
    assert 0.05 < (sim.costs.ecp(truth["ite"], truth["p11"]) > 0).mean() < 0.95
    np.testing.assert_array_equal(data, simulate(world, 100_000, n_covariates=5).data)


@pytest.fixture
def server(tmp_path, shared):
    folder = tmp_path / "served"
    folder.mkdir()
    text = gzip.decompress((shared / "data" / "hillstrom.csv.gz").read_bytes())
    (folder / "good.csv").write_bytes(b"\r\n".join(text.splitlines()))
    (folder / "cut.csv").write_bytes(text[:100_000])
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", folder
        running.shutdown()


def test_hillstrom_is_downloaded_once_and_checked(server, tmp_path, hillstrom_frame, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (address, folder), cache = server, tmp_path / "cache"
    with pytest.raises(cd.InputError, match="not Hillstrom's file"):
        fetch_hillstrom(cache=cache, url=f"{address}/cut.csv")
    with pytest.raises(cd.InputError, match="Could not download.*path="):
        fetch_hillstrom(cache=cache, url=f"{address}/absent.csv")
    assert list(cache.iterdir()) == []
    fetch_hillstrom(cache=cache, url=f"{address}/good.csv")
    (folder / "good.csv").unlink()
    pd.testing.assert_frame_equal(
        fetch_hillstrom(cache=cache, url=f"{address}/good.csv"), hillstrom_frame
    )


def test_a_local_copy_serves(shared):
    assert len(fetch_hillstrom(shared / "data" / "hillstrom.csv.gz")) == 64_000


def test_one_changed_cell_is_noticed(hillstrom_frame, tmp_path):
    changed = hillstrom_frame.copy()
    changed.loc[5, "history"] += 0.01
    changed.to_csv(tmp_path / "changed.csv", index=False)
    with pytest.raises(cd.InputError, match="differ from the published"):
        fetch_hillstrom(tmp_path / "changed.csv")


@pytest.mark.parametrize("world", cd.datasets.ARM_WORLDS)
def test_the_truth_of_a_world_with_arms_is_its_mean(world):
    sim = simulate(world, 60_000, n_covariates=5)
    study = sim.study()
    treated = sim.truth[study.family.treated].to_numpy().reshape(len(study), -1)
    control = sim.truth[study.family.control].to_numpy()[:: study.n_arms - 1]
    error = study.y - np.column_stack([control, treated])[np.arange(len(study)), study.arm]
    cells = pd.Series(error).groupby([study.arm, sim.data["x2"] > 0])
    assert (cells.mean() / cells.sem()).abs().max() < 4
