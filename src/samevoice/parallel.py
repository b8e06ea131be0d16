"""The one seam for parallel work: `parallel.run(function, items)`, on threads, processes or a cluster."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_chosen: ContextVar[tuple[Executor, int, int] | None] = ContextVar("executor", default=None)
_in_task: ContextVar[bool] = ContextVar("in_task", default=False)


class _OneBlasThread:
    """BLAS has one setting for the whole process: the first thread in limits it, and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                libraries = _libraries(len(sys.modules))
                _aside(lambda: self._limit.enter_context(libraries.limit(limits=1, user_api="blas")))
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                _aside(self._limit.close)


one_blas_thread = _OneBlasThread()


def _aside(change: Callable[[], object]) -> None:
    """While the thread that set a limit lives, threadpoolctl ignores all others. This one ends at once."""
    thread = threading.Thread(target=change)
    thread.start()
    thread.join()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search takes milliseconds, so it is repeated only after an import, which may bring another BLAS."""
    return ThreadpoolController()


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_task() -> bool:
    """Whether the caller is one of several parallel tasks, and so should keep to one core."""
    return _in_task.get()


@contextmanager
def using(executor: Executor, workers: int, *, batch: int = 1) -> Iterator[None]:
    """Send the work of `run` to `executor` within this block, `batch` items at a time."""
    token = _chosen.set((executor, workers, batch))
    try:
        yield
    finally:
        _chosen.reset(token)


def run(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` in order. Few items are in flight, so memory does not grow with their number.

    For a cluster, `function` and the items must pickle.
    """
    rest = iter(items)
    first = list(islice(rest, 2))
    if len(first) < 2 or in_task():
        yield from map(function, chain(first, rest))
    elif chosen := _chosen.get():
        executor, workers, size = chosen
        everything = chain(first, rest)
        batches = iter(lambda: list(islice(everything, size)), [])
        with closing(_in_order(executor, workers, partial(_each, function), batches)) as done:
            yield from chain.from_iterable(done)
    else:
        with ThreadPoolExecutor(cores()) as threads:
            yield from _in_order(threads, cores(), function, chain(first, rest))


def as_task(function: Callable[[Item], Result], item: Item) -> Result:
    """Call `function` as one of several parallel tasks."""
    token = _in_task.set(True)
    try:
        with one_blas_thread:
            return function(item)
    finally:
        _in_task.reset(token)


def _each(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return list(map(function, items))


def _in_order(
    executor: Executor, workers: int, function: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result, None, None]:
    task = partial(as_task, function)  # one object, so that a cluster sends it once
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(task, item))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
