"""The makers' checkpoint, read without PyTorch."""

import hashlib
import io
import math
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.encoders.pretrained import Download
from samevoice.errors import ModelError


def read_checkpoint(download: Download, path: Path) -> Arrays:
    """The tensors of the makers' file, by name. Any other file is refused before it is parsed."""
    with path.open("rb") as file:
        content = file.read(download.size + 1)
    if hashlib.sha256(content).hexdigest() != download.sha256:
        raise ModelError(
            f"{path}: damaged, or not the CAM++ checkpoint; run `samevoice models pull campplus`"
        )
    return read_state_dict(content)


def read_state_dict(content: bytes) -> Arrays:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return dict(_TensorsOnly(archive).load())


class _TensorsOnly(pickle.Unpickler):
    """Knows the four names that a state dict needs, so a file can run no other code."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        super().__init__(io.BytesIO(archive.read("archive/data.pkl")))
        self._archive = archive

    def find_class(self, module: str, name: str) -> Any:
        known = {
            "collections.OrderedDict": OrderedDict,
            "torch._utils._rebuild_tensor_v2": _tensor,
            "torch.FloatStorage": "<f4",
            "torch.LongStorage": "<i8",
        }
        if f"{module}.{name}" not in known:
            raise ModelError(f"the checkpoint asks for {module}.{name}, which is not part of a tensor")
        return known[f"{module}.{name}"]

    def persistent_load(self, pid: Any) -> Array:
        _, dtype, key, *_ = pid
        return np.frombuffer(self._archive.read(f"archive/data/{key}"), dtype)


def _tensor(storage: Array, offset: int, shape: tuple[int, ...], *_: object) -> Array:
    """Every tensor in the makers' file is contiguous, so its strides say nothing new."""
    return storage[offset : offset + math.prod(shape)].reshape(shape)
