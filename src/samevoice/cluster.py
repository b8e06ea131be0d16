"""Sends the work of `parallel.run` to a Dask cluster. Dask is imported only when there is one."""

import os
import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from functools import lru_cache
from importlib.metadata import version
from itertools import cycle
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from samevoice import parallel
from samevoice.errors import SamevoiceError


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Within this block, parallel work runs on the cluster whose scheduler is at `address`, if any.

    Workers need the same release of samevoice, and must see the same files at the same paths.
    """
    if address is None:
        yield
        return
    from distributed import KilledWorker

    with _client(address) as client:
        try:
            with parallel.using(_ClusterExecutor(client), sum(client.nthreads().values())):
                yield
        except KilledWorker:
            raise SamevoiceError(f"{address}: workers keep dying on one task; is memory short?") from None
        except Exception as error:
            # Tasks in flight are cancelled; later calls fail in one of several ways.
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise SamevoiceError(f"{address}: the scheduler stopped before the work was done") from None


@contextmanager
def _client(address: str) -> Iterator[Any]:
    import dask.config
    import distributed

    try:
        client: Any = distributed.Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SamevoiceError(f"{address}: no Dask scheduler answers there ({error})") from None
    # A model is a large task on purpose: see `_ClusterExecutor`.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        try:
            client.wait_for_workers(1, timeout=dask.config.get("distributed.comm.timeouts.connect"))
        except TimeoutError:
            raise SamevoiceError(f"{address}: the cluster has no workers") from None
        ours = version("samevoice")
        for worker, theirs in client.run(version, "samevoice", on_error="return").items():
            if theirs != ours:
                raise SamevoiceError(f"the worker at {worker} needs samevoice {ours}; it answers: {theirs}")
        yield client


class _ClusterExecutor(Executor):
    """Like Dask's own executor, but a function, which may hold a model, travels once and not with each item.

    The function is the result of a task of its own. Scattered data would die with the worker that held it.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._tasks = client.get_executor(pure=False, allow_other_workers=True)
        self._sent: WeakKeyDictionary[Callable[..., Any], tuple[Any, Iterator[str]]] = WeakKeyDictionary()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if fn not in self._sent:
            # Left alone, Dask would queue every item on the one worker that has the function.
            turns = [worker for worker, threads in self._client.nthreads().items() for _ in range(threads)]
            self._sent[fn] = self._client.submit(bytes, pickle.dumps(fn), pure=False), cycle(turns)
        function, workers = self._sent[fn]
        # Pickled here, because Dask searches lists and tuples for the names of its tasks.
        arguments = pickle.dumps((args, kwargs))
        future: Future[Any] = self._tasks.submit(
            _call, function, arguments, Path.cwd(), workers=next(workers, None)
        )
        return future


def _call(function: bytes, arguments: bytes, folder: Path) -> Any:
    with _working_folder.at(folder):
        args, kwargs = pickle.loads(arguments)
        return _load(function)(*args, **kwargs)


@lru_cache(maxsize=2)
def _load(function: bytes) -> Any:
    """Keep a function between tasks, and with it any network that it has opened."""
    try:
        return pickle.loads(function)
    except ModuleNotFoundError as error:
        raise SamevoiceError(f"a worker cannot import {error.name}; install it on every worker") from None


class _WorkingFolder:
    """Gives relative paths on a worker the meaning that they have for the client.

    A process has one working folder, so tasks from clients in different folders take turns.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._tasks = 0
        self._own = self._lent = Path()

    @contextmanager
    def at(self, folder: Path) -> Iterator[None]:
        if not folder.is_dir():
            raise SamevoiceError(f"{folder}: a worker cannot see this folder; run from one that all share")
        with self._changed:
            self._changed.wait_for(lambda: not self._tasks or self._lent == folder)
            if not self._tasks:
                self._own, self._lent = Path.cwd(), folder
                os.chdir(folder)
            self._tasks += 1
        try:
            yield
        finally:
            with self._changed:
                self._tasks -= 1
                if not self._tasks:
                    os.chdir(self._own)
                    self._changed.notify_all()


_working_folder = _WorkingFolder()
