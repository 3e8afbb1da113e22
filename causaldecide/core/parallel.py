"""Running jobs through joblib, and showing progress."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache
from multiprocessing.pool import ThreadPool

import joblib
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from causaldecide.core.errors import InputError, check_count, warn

# In seconds. A quicker job needs no bar, and one that is shown is redrawn this often.
PROGRESS_DELAY, _REFRESH = 3, 0.5
# With fewer rows, threads wait for one another longer than they work. With more, memory is short.
_FEWEST_FOR_THREADS, _MOST_FOR_THREADS = 100_000, 3_000_000
_outer_bar: ContextVar[tqdm | None] = ContextVar("outer_bar", default=None)


@dataclass(frozen=True)
class Steps:
    """A job's count of its steps. One that runs within another only keeps that one's bar alive."""

    bar: tqdm
    owns_bar: bool

    def expect(self, count: int) -> None:
        self.bar.total += count * self.owns_bar

    def done(self, count: int = 1) -> None:
        # No other thread may write to R's console.
        if self.owns_bar or threading.current_thread() is threading.main_thread():
            self.bar.update(count * self.owns_bar)

    def through[T](self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            yield item
            self.done()


@contextmanager
def counting(total: int, description: str) -> Iterator[Steps]:
    """Show a bar once a job has run for a few seconds, unless an outer job has one."""
    if (outer := _outer_bar.get()) is not None:
        yield Steps(outer, False)
        return
    with tqdm(None, description, total, leave=False, delay=PROGRESS_DELAY, miniters=0) as bar:
        _outer_bar.set(bar)
        try:
            yield Steps(bar, True)
        finally:
            _outer_bar.set(None)


def progress[T](items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """`counting`, for a job whose steps are these."""
    with counting(total, description) as steps:
        yield from steps.through(items)


def in_threads[T](jobs: Sequence[Callable[[], T]], threads: int, steps: Steps) -> list[T]:
    """Run jobs that are safe in threads. Each is a step."""
    # The limit is set once for all jobs, or the first to finish would lift it for the others.
    with one_thread(), ThreadPool(threads) as pool:
        running = results = [pool.apply_async(copy_context().run, [job]) for job in jobs]
        while running:
            running[0].wait(_REFRESH)
            finished = [result for result in running if result.ready()]
            running = [result for result in running if result not in finished]
            # A job's error is raised here, without waiting for the rest.
            steps.done(len([result.get() for result in finished]))
        return [result.get() for result in results]


def side_by_side[T](jobs: Sequence[Callable[[], T]], rows: int, description: str) -> list[T]:
    """Run jobs that each pass over so many ``rows``: in two threads, if the rows are many.

    NumPy lets another thread run while it works on a long array. More threads would mostly wait
    for memory, and each would take its own.
    """
    if not _FEWEST_FOR_THREADS < rows <= _MOST_FOR_THREADS:
        return [job() for job in progress(jobs, len(jobs), description)]
    with counting(len(jobs), description) as steps:
        return in_threads(jobs, min(thread_count(None), 2), steps)


def workers() -> int:
    """How many jobs the active joblib backend runs at once."""
    return int(joblib.effective_n_jobs(None))


def run[T](jobs: Sequence[Callable[[], T]], description: str) -> list[T]:
    """`each`, with a bar."""
    return list(progress(each(jobs), len(jobs), description))


def each[T](jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
    """Run jobs on the active joblib backend: here and in turn, unless the user configured one."""
    if workers() == 1 or len(jobs) == 1:
        yield from (job() for job in jobs)
        return
    home = os.getpid()
    finished = joblib.Parallel(return_as="generator")(
        joblib.delayed(_run_remotely)(job, home) for job in jobs
    )
    for result, raised in finished:
        for message, category in raised:
            warn(message, category)
        yield result


def _run_remotely[T](job: Callable[[], T], home: int) -> tuple[T, list[tuple[str, type[Warning]]]]:
    """Run one job without further fan-out or bars, and carry its warnings back."""
    _outer_bar.set(tqdm(total=0, disable=True))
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
