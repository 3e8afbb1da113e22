"""Running jobs through joblib, and showing progress."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cache

import joblib
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from causaldecide.core.errors import InputError, check_count, warn

# In seconds. A quicker job needs no bar.
PROGRESS_DELAY = 3
_showing_progress = ContextVar("showing_progress", default=False)


def progress[T](items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Show a bar once a job has run for a few seconds, unless an outer job has one."""
    outer = _showing_progress.get()
    hidden = {"disable": True} if outer else {}
    _showing_progress.set(True)
    try:
        yield from tqdm(items, description, total, leave=False, delay=PROGRESS_DELAY, **hidden)
    finally:
        _showing_progress.set(outer)


def workers() -> int:
    """How many jobs the active joblib backend runs at once."""
    return int(joblib.effective_n_jobs(None))


def run[T](jobs: Sequence[Callable[[], T]], description: str) -> list[T]:
    """Run jobs on the active joblib backend: here and in turn, unless the user configured one."""
    if workers() == 1 or len(jobs) == 1:
        return [job() for job in progress(jobs, len(jobs), description)]
    home = os.getpid()
    finished = joblib.Parallel(return_as="generator")(
        joblib.delayed(_run_remotely)(job, home) for job in jobs
    )
    results = []
    for result, raised in progress(finished, len(jobs), description):
        results.append(result)
        for message, category in raised:
            warn(message, category)
    return results


def _run_remotely[T](job: Callable[[], T], home: int) -> tuple[T, list[tuple[str, type[Warning]]]]:
    """Run one job without further fan-out or bars, and carry its warnings back."""
    _showing_progress.set(True)
    with joblib.parallel_config(backend="sequential"):
        if os.getpid() == home:
            return job(), []
        with warnings.catch_warnings(record=True) as raised:
            # rpy2's remark is about Ctrl-C, which a worker never gets.
            warnings.filterwarnings("ignore", "R is not initialized by the main thread")
            return job(), [(str(w.message), w.category) for w in raised]


def thread_count(n_jobs: int | None) -> int:
    """Threads for one fit. ``None`` is every core, or a worker's share of them."""
    cores = int(joblib.cpu_count())
    if n_jobs is None:
        # joblib and Dask tell each worker its share through this variable.
        share = os.environ.get("OMP_NUM_THREADS", "")
        return int(share) if share.isdigit() and int(share) > 0 else cores
    if (count := check_count("n_jobs", n_jobs, -1024, 1024)) == 0:
        raise InputError("n_jobs must not be 0; give a number of threads, or -1 for all.")
    return count if count > 0 else max(cores + 1 + count, 1)


@cache
def _thread_pools() -> ThreadpoolController:
    import sklearn.ensemble  # noqa: F401  (loads OpenMP, so that the controller finds it)

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Limit BLAS and OpenMP: small fits are faster so, and sums do not depend on the cores."""
    return _thread_pools().limit(limits=1)
