"""Checks what a system from another package returns, before a mistake can pass for a result."""

import json
from typing import Any

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.errors import PluginError
from samevoice.systems.base import Settings, System


def checked_arrays(system: System[Any], method: str, arrays: Arrays) -> Arrays:
    """Only named arrays of plain values can be stored without a pickle."""
    if not isinstance(arrays, dict):
        raise _fault(system, method, f"{type(arrays).__name__}, not a dict of NumPy arrays")
    for name, array in arrays.items():
        if not (isinstance(name, str) and isinstance(array, np.ndarray | np.generic)):
            raise _fault(system, method, f"{type(array).__name__} for {name!r}, not a named NumPy array")
        if array.dtype.hasobject:
            raise _fault(system, method, f"an array of Python objects for {name!r}")
    return arrays


def checked_state(system: System[Any]) -> tuple[Settings, Arrays]:
    settings, arrays = system.state()
    try:
        json.dumps(settings, sort_keys=True)
    except (TypeError, ValueError) as error:
        raise _fault(system, "state", f"settings that are not JSON ({error})") from None
    return settings, checked_arrays(system, "state", arrays)


def checked_scores(system: System[Any], scores: Array, shape: tuple[int, int]) -> Array:
    if np.shape(scores) != shape:
        raise _fault(system, "score", f"the shape {np.shape(scores)} for (tests, voiceprints) of {shape}")
    if not np.isfinite(scores).all():
        raise _fault(system, "score", "a score that is not finite")
    return np.asarray(scores, np.float32)


def _fault(system: System[Any], method: str, what: str) -> PluginError:
    return PluginError(f"the system {system.name!r}: {method} gave {what}")
