import os
from pathlib import Path

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import causaldecide as cd
from causaldecide.core import parallel
from causaldecide.core.errors import warn


@pytest.fixture(scope="module")
def sim():
    return cd.datasets.simulate("step", 600, n_covariates=5)


def work(sim, learner):
    study = sim.study(propensity="randomized")
    return pd.concat(
        [cd.cross_predict(learner, study, folds=3), learner.fit(study).predict(sim.data)]
    )


def test_a_dask_cluster_gives_the_same_numbers_even_when_a_worker_dies(sim, tmp_path):
    class Fragile(cd.CausalForest):
        marker, home = str(tmp_path / "died"), os.getpid()

        def _fit(self, study):
            if os.getpid() != self.home and not Path(self.marker).exists():
                Path(self.marker).touch()
                os._exit(1)
            super()._fit(study)

    expected = work(sim, cd.CausalForest(num_trees=40, random_state=1))
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with LocalCluster(**options) as cluster, Client(cluster), joblib.parallel_config("dask"):
        found = work(sim, Fragile(num_trees=40, random_state=1))
    assert (tmp_path / "died").exists()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_worker_processes_share_the_cores_and_send_warnings_home():
    def job():
        warn("from afar")
        return os.getpid(), parallel.thread_count(None)

    with (
        joblib.parallel_config("loky", n_jobs=2),
        pytest.warns(cd.StatisticalWarning, match="afar"),
    ):
        (pid, threads), _ = parallel.run([job, job], "Testing")
    assert pid != os.getpid()
    assert threads <= max(joblib.cpu_count() // 2, 1)


def test_long_jobs_show_one_bar_and_short_ones_none(capsys, monkeypatch):
    parallel.run([int, int], "Quick")
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(parallel, "PROGRESS_DELAY", 0)
    parallel.run([lambda: parallel.run([int], "Inner")], "Outer")
    shown = capsys.readouterr().err
    assert "Outer" in shown
    assert "Inner" not in shown
