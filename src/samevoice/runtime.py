"""ONNX Runtime sessions: one for each graph and number of threads, shared by all threads of a process."""

import re
import sys
import threading
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, Protocol

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.errors import ModelError

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_NO_CUDA = (
    "ONNX Runtime cannot use CUDA here: it needs an NVIDIA GPU, CUDA and cuDNN, "
    "and the package onnxruntime-gpu in place of onnxruntime"
)
_NO_MEMORY = re.compile(r"bad.alloc|Failed to allocate memory|out of memory")
_sessions_lock = threading.Lock()


class GraphSource(Hashable, Protocol):
    """Names a graph, which is not read until a session has to be opened."""

    @property
    def optimised(self) -> bool:
        """Whether the graph is in its final form, so that ONNX Runtime need spend no time on it."""

    def read(self) -> bytes: ...


@dataclass(frozen=True)
class GraphFile:
    path: Path
    optimised: bool = False

    def read(self) -> bytes:
        return self.path.read_bytes()


def check_device(device: str) -> None:
    if device not in _PROVIDERS:
        raise ModelError(f"no device called {device!r}; choose from {', '.join(_PROVIDERS)}")
    if device == "cuda":
        import onnxruntime

        if _PROVIDERS[device] not in onnxruntime.get_available_providers():
            raise ModelError(_NO_CUDA)


def run_graph(
    source: GraphSource, device: str, inputs: Arrays, outputs: list[str] | None = None, *, small: bool = False
) -> list[Array]:
    """Run on all cores, or on one within a parallel task or if the graph is too `small` to gain from more."""
    threads = 1 if small or parallel.in_task() or device == "cuda" else parallel.cores()
    try:
        with _sessions_lock:
            opening, opened = _session(source, device, threads)
        with opening:  # a large graph takes a while, in which those that are open keep running
            session = opened()
        results: list[Array] = session.run(outputs, inputs)
    except Exception as error:  # ONNX Runtime's errors have no base class, and none for memory
        if _NO_MEMORY.search(str(error)):
            raise MemoryError(f"ONNX Runtime could not allocate on the device {device}") from error
        raise
    return results


@lru_cache(maxsize=12)
def _session(
    source: GraphSource, device: str, threads: int
) -> tuple[AbstractContextManager[object], Callable[[], Any]]:
    return threading.Lock(), cache(partial(_open, source, device, threads))


def _open(source: GraphSource, device: str, threads: int) -> Any:
    import onnxruntime

    # For a program that loaded ONNX Runtime before samevoice could turn its telemetry off.
    onnxruntime.disable_telemetry_events()
    if device == "cuda":
        # The CUDA libraries that pip installs are not on the system's path. Complaints are printed.
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors reach us as exceptions
    options.intra_op_num_threads = threads
    # Waiting threads spin between the nodes of a run, which are short, and sleep between runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A plan of memory holds for one length of input, and would be kept for each length seen.
    options.enable_mem_pattern = False
    # Threads that share an arena hand each other memory that is in the other core's cache: 9% slower.
    options.enable_cpu_mem_arena = threads > 1
    if source.optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # By default cuDNN times its kernels anew for each length, and TF32 makes results depend on the batch.
    settings = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"} if device == "cuda" else {}
    session = onnxruntime.InferenceSession(
        source.read(), options, [(_PROVIDERS[device], settings)], enable_fallback=0
    )
    # Where the CUDA libraries fail to load, ONNX Runtime carries on with the processor.
    if _PROVIDERS[device] not in session.get_providers():
        raise ModelError(_NO_CUDA)
    return session
