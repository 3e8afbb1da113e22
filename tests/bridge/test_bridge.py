"""Each known trap of calling grf from Python. Those about start-up need a process of their own."""

import os
import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import causaldecide as cd
from causaldecide import bridge
from causaldecide.bridge import Forest, forest


@pytest.fixture
def python(tmp_path):
    """Run a script as an unactivated kernel would: no R on the PATH, and no R_HOME."""

    def run(script, **variables):
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), **variables}
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(scope="module")
def data():
    x = np.random.default_rng(0).normal(size=(400, 3))
    return {"X": x, "Y": x[:, 2], "seed": 5, "num_trees": 40}


def grow(data, **options):
    return Forest.fit("regression_forest", ["a", "b", "`c` + 1"], **data | options)


def test_start_up_ignores_profiles_and_leaves_the_process_as_it_was(python, tmp_path, data):
    (tmp_path / ".Rprofile").write_text("assign('ran', TRUE, globalenv())\n")
    fitted = grow(data)
    (tmp_path / "forest.pkl").write_bytes(pickle.dumps((fitted, data["X"])))
    printed = python(
        """
        import locale, os, pickle, signal, sys
        def state():
            own = {k: v for k, v in os.environ.items() if not k.startswith("R_")}
            return signal.getsignal(signal.SIGINT), locale.setlocale(locale.LC_ALL), own
        forest, x = pickle.load(open("forest.pkl", "rb"))
        assert "rpy2" not in sys.modules
        before = state()
        print(forest.predict(x, 1)[0].sum())
        assert state() == before, (state(), before)
        from rpy2 import rinterface
        assert list(rinterface.globalenv) == []
        """,
        LANG="C.UTF-8",
    )
    assert float(printed) == fitted.predict(data["X"], 1)[0].sum()


def test_ctrl_c_stops_a_fit_and_r_carries_on(python):
    printed = python("""
        import os, signal, threading, time, numpy as np
        from causaldecide import bridge
        bridge.backend()
        # A job started in the background inherits SIGINT as ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = np.random.default_rng(0).normal(size=(50_000, 5))
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            bridge.Forest.fit("regression_forest", list("abcde"), X=x, Y=x[:, 0], num_trees=20_000)
        except KeyboardInterrupt:
            print("stopped", "grf_version" in bridge.about())
    """)
    assert printed == "stopped True"


@pytest.mark.parametrize("version", ["2.3.2", "3.0.0"])
def test_an_unsuitable_grf_on_the_library_path_is_refused_with_the_cause(python, tmp_path, version):
    source = tmp_path / "grf"
    source.mkdir()
    (source / "NAMESPACE").touch()
    (source / "DESCRIPTION").write_text(f"Package: grf\nVersion: {version}\n")
    (library := tmp_path / "library").mkdir()
    install = [
        os.path.join(bridge.about()["r_home"], "bin", "R"),
        "CMD",
        "INSTALL",
        "-l",
        library,
        source,
    ]
    subprocess.run(install, check=True, capture_output=True)
    script = """
        from causaldecide import bridge
        print(bridge.why_unavailable())
    """
    assert f"version {version}" in python(script, R_LIBS_USER=str(library))


def test_without_a_folder_to_write_in_r_is_unavailable_and_the_process_lives(python):
    script = """
        import tempfile
        from causaldecide import bridge
        tempfile.tempdir, tempfile._candidate_tempdir_list = None, lambda: ["/dev/null"]
        print(bridge.why_unavailable())
    """
    assert "No usable temporary directory" in python(script)


def test_the_users_options_and_random_stream_are_left_alone(r, data, capfd):
    r("function() { set.seed(1); options(grf.verbose = TRUE); 0 }")()
    grow(data, seed=None)
    after = r("function() c(runif(1), options(grf.verbose = NULL)[[1]])")()
    assert after.tolist() == [r("function() { set.seed(1); runif(1) }")()[0], 1]
    assert capfd.readouterr() == ("", "")


def test_matrices_arrive_whole_and_results_outlive_rs_collector(r, data):
    fitted = grow(data)
    kept = fitted.field("X.orig")
    del fitted
    for _ in range(3):
        grow(data | {"X": data["X"] + 1})
        r("function() gc()[1]")()
    np.testing.assert_array_equal(kept, data["X"].ravel(order="F"))


def test_bytes_come_back_whole_through_rpy2s_private_pointer(data):
    fitted = grow(data)
    again = Forest(None, fitted.trees, fitted.to_bytes())
    assert again.held is not fitted.held
    np.testing.assert_array_equal(again.predict(data["X"], 1), fitted.predict(data["X"], 1))


def test_r_errors_and_warnings_become_pythons(data, capfd):
    with pytest.raises(bridge.RError, match="length of observation"):
        grow(data, Y=np.zeros(3))
    causal = {"W": 1.0 * (data["X"][:, 0] > 0), "W_hat": 0.995, "Y_hat": 0}
    fitted = Forest.fit("causal_forest", list("abc"), **data | causal)
    with pytest.warns(cd.StatisticalWarning, match="R: Estimated treatment propensities"):
        bridge.call("projection", held=fitted.held, x=None)
    assert capfd.readouterr().err == ""


def test_threads_get_the_same_numbers(data):
    def job(threads):
        return grow(data, num_threads=threads).predict(data["X"], threads)

    with ThreadPoolExecutor(4) as pool:
        for predictions in pool.map(job, [1, 2, 3] * 3):
            np.testing.assert_array_equal(predictions, job(1))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ci_group_size": 3},
        {"ci_group_size": 3, "num_trees": 41},
        {"tune_parameters": "all", "tune_num_trees": 20, "tune_num_reps": 20},
    ],
)
def test_shards_and_batches_change_nothing(data, monkeypatch, options):
    new, data = np.tile(data["X"], (4, 1)), data | options
    whole = grow(data).predict(new, 1)
    monkeypatch.setattr(forest, "_DRAWS_PER_SHARD", 2500)
    monkeypatch.setattr(forest, "_CELLS_PER_BATCH", 1)
    np.testing.assert_array_equal(grow(data, shard=True).predict(new, 1), whole)


def test_a_fork_during_a_fit_does_not_hang(python):
    printed = python("""
        import os, threading, time, numpy as np
        from causaldecide import bridge
        bridge.backend()
        x = np.random.default_rng(0).normal(size=(3000, 2))
        options = dict(X=x, Y=x[:, 0], num_trees=200, num_threads=1)
        fit = lambda: bridge.Forest.fit("regression_forest", ["a", "b"], **options)
        busy = threading.Thread(target=fit)
        busy.start()
        time.sleep(0.1)
        if os.fork() == 0:
            os._exit(0 if bridge.about() else 1)
        print(os.wait()[1])
    """)
    assert printed == "0"
