"""ONNX Runtime sessions: one for each graph and number of threads, shared by all threads of a process."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from samevoice import parallel
from samevoice.errors import ModelError

Session = Any  # ONNX Runtime has no type hints

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_opening = threading.Lock()


def session_for(read_graph: Callable[[], bytes], device: str) -> Session:
    """A session on one core within a parallel task, and on all of them otherwise."""
    with _opening:
        return _open(read_graph, device, 1 if parallel.in_task() else parallel.cores())


@lru_cache(maxsize=8)
def _open(read_graph: Callable[[], bytes], device: str, threads: int) -> Session:
    import onnxruntime

    if device not in _PROVIDERS:
        raise ModelError(f"no device called {device!r}; choose from {', '.join(_PROVIDERS)}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(read_graph(), options, [_PROVIDERS[device]])
