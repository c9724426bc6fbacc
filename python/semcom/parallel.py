"""Running jobs on local processes, or on a Dask cluster."""

import io
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, as_completed
from typing import Any, TypeVar

from semcom.errors import InputError, require

Result = TypeVar("Result")

CONNECT_TIMEOUT_S = 10
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")

_shared: tuple[Any, ...] = ()  # in a local worker
_one_at_a_time = threading.Lock()  # in a Dask worker with several threads


class Pool:
    """Runs jobs on local processes, or on the Dask cluster at the address `scheduler`.

    A context in which `map` may be called many times. Leaving it, as by Ctrl-C, ends all local work.

    Functions, jobs and results travel by value, so no file system need be shared.

    Args:
        scheduler: A Dask scheduler's address, as `dask scheduler` prints it. None uses local processes.
        workers: How many local processes, by default one for each core. A cluster has its own.
        shared: Arguments that follow the job in every call. They are sent to each worker once.

    >>> with Pool(workers=2) as pool:  # doctest: +SKIP
    ...     results = dict(pool.map(abs, [-1, -2]))
    """

    def __init__(
        self, scheduler: str | None = None, workers: int | None = None, shared: tuple[Any, ...] = ()
    ):
        require(workers is None or workers >= 1, f"there must be one worker or more, not {workers}")
        self._backend = _Cluster(scheduler, shared) if scheduler else _Processes(workers, shared)

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *exception: object) -> None:
        self._backend.close()

    def map(self, function: Callable[..., Result], jobs: Iterable[Any]) -> Iterator[tuple[int, Result]]:
        """Yields each job's index and `function(job, *shared)` as it completes, or raises what that raised.

        A process runs one job at a time, so a job may use global state such as torch's seed. A cluster
        runs the jobs of a lost worker again, so a job must be safe to repeat.

        Args:
            function: On a cluster, its module must be installed on the workers.
            jobs: The first argument of each call. All are submitted at once.
        """
        return self._backend.map(function, jobs)


class _Processes:
    def __init__(self, workers: int | None, shared: tuple[Any, ...]) -> None:
        import loky

        cores = loky.cpu_count()
        workers = workers or cores
        threads = {name: os.environ.get(name, str(max(1, cores // workers))) for name in _THREAD_LIMITS}
        self._executor = loky.ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(os.getpid(), shared), env=threads
        )

    def map(self, function: Callable[..., Result], jobs: Iterable[Any]) -> Iterator[tuple[int, Result]]:
        try:
            pending = {
                self._executor.submit(_call_in_process, function, job): i for i, job in enumerate(jobs)
            }
            for future in as_completed(pending):
                yield pending.pop(future), future.result()
        except BrokenExecutor as error:
            raise ChildProcessError(
                "a worker process crashed or was killed, perhaps for lack of memory: try fewer workers"
            ) from error

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class _Cluster:
    def __init__(self, address: str, shared: tuple[Any, ...]) -> None:
        try:
            import distributed
        except ImportError as error:
            raise InputError("--scheduler needs Dask: pip install 'gr-semcom[dask]'") from error
        try:
            self._client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address}: give the address that `dask scheduler` prints"
            ) from error
        self._address = address
        if not self._client.nthreads():
            logging.getLogger(__name__).warning("waiting for a `dask worker` to join %s", address)
        # A task, unlike scattered data, is made again when the workers that held it are lost.
        self._shared = self._client.submit(_Sealed.open, _Sealed(shared), pure=False)

    def map(self, function: Callable[..., Result], jobs: Iterable[Any]) -> Iterator[tuple[int, Result]]:
        import distributed

        client = self._client
        pending = {
            client.submit(
                _call_in_cluster, _Sealed((function, job)), self._shared, pure=False, priority=-i
            ): i
            for i, job in enumerate(jobs)
        }
        for future in distributed.as_completed(pending, loop=client.loop):
            try:
                result = future.result()
            except distributed.KilledWorker as error:
                raise ChildProcessError(
                    "a job killed one Dask worker after another: see the workers' logs"
                ) from error
            except (distributed.client.FutureCancelledError, OSError) as error:
                if future.status == "error":  # the job's own
                    raise
                raise ConnectionError(
                    f"lost the Dask scheduler at {self._address}: start it, and run again"
                ) from error
            yield pending.pop(future), result
            future.release()

    def close(self) -> None:
        self._client.close()


class _Sealed:
    """Keeps Dask from reading a job's lists and tuples as parts of its own graph."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value


class _NoTerminal(io.TextIOWrapper):
    """Keeps the workers' progress bars from drawing over the parent's."""

    def isatty(self) -> bool:
        return False


def _call_in_cluster(call: _Sealed, shared: tuple[Any, ...]) -> Any:
    function, job = call.open()
    with _one_at_a_time:
        return function(job, *shared)


def _call_in_process(function: Callable[..., Result], job: Any) -> Result:
    return function(job, *_shared)


def _start_worker(parent: int, shared: tuple[Any, ...]) -> None:
    from tqdm import tqdm

    global _shared
    _shared = shared
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
    sys.stderr = _NoTerminal(sys.stderr.buffer, errors="backslashreplace", line_buffering=True)
    signal.signal(signal.SIGINT, lambda *_: None)  # the parent answers Ctrl-C
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
