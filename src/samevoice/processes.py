"""Sends the work of `parallel.run` to copies of this process, for commands on many short recordings.

With a small network a quarter of that work is Python's, so threads wait for each other. Only a command
does this: a program that calls samevoice may have threads of its own, which a fork would not survive.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from samevoice import parallel
from samevoice.errors import SamevoiceError

_LEAST_ITEMS = 24  # for each core; fewer do not repay the start
_BATCHES, _LARGEST_BATCH = 24, 8  # for each core, so that they finish together; and in items


@contextmanager
def forked(items: int) -> Iterator[None]:
    """Within this block, work on so many items runs in a process on each core, if that is quicker."""
    cores = parallel.cores()
    # Windows cannot fork, and the libraries of macOS do not allow it.
    if sys.platform != "linux" or cores < 2 or items < _LEAST_ITEMS * cores:
        yield
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    import onnxruntime  # noqa: F401 (loaded once, and not in each copy)

    with parallel.one_blas_thread, ProcessPoolExecutor(cores, get_context("fork"), _follow_parent) as pool:
        try:
            pool.submit(int)  # forks now, before a progress bar starts its thread
            with parallel.using(pool, cores, batch=min(items // (_BATCHES * cores), _LARGEST_BATCH)):
                yield
        except BrokenExecutor:
            raise SamevoiceError("a worker process was killed; is memory short?") from None


def _follow_parent() -> None:
    """End with the parent however it ends, and at once on Ctrl-C."""
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()
