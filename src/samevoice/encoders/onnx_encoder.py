"""A speaker encoder in an ONNX file: from WeSpeaker or 3D-Speaker, or exported for sherpa-onnx."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import RATE
from samevoice.audio.spectrum import WIDTH
from samevoice.audio.speech import FRAME, FULL_SCALE
from samevoice.encoders.base import Encoder, Hops
from samevoice.encoders.front_ends import KaldiFrontEnd, NemoFrontEnd, features_of
from samevoice.errors import ModelError
from samevoice.runtime import run_graph

_MAX_BYTES = 2**31  # the most that one protobuf message can hold
_MAX_BINS = 256
# The toolkits' own exports have no metadata, but always these names for their input and output.
_OWN_EXPORTS = {
    ("feats", "embs"): {"framework": "wespeaker"},
    ("feature", "embedding"): {"framework": "3d-speaker", "feature_normalize_type": "global-mean"},
}


@dataclass(frozen=True)
class _CheckedFile:
    path: Path
    sha256: str
    optimised = False

    def read(self) -> bytes:
        content = self.path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise ModelError(f"{self.path}: has changed since it was opened")
        return content


@dataclass(frozen=True)
class OnnxEncoder(Encoder):
    front_end: KaldiFrontEnd | NemoFrontEnd
    inputs: tuple[str, ...]
    output: str

    def encode_batch(self, windows: Array, hops: Hops = 1) -> tuple[Array, Array, Array]:
        features = features_of(windows, self.front_end)
        values = [features]
        if isinstance(self.front_end, NemoFrontEnd):
            values = [features.swapaxes(1, 2).copy(), np.full(len(features), features.shape[1], np.int64)]
        source = _CheckedFile(Path(self.reference), self.identity)
        try:
            (embeddings,) = run_graph(
                source, self.device, dict(zip(self.inputs, values, strict=True)), [self.output]
            )
        except (ModelError, OSError, MemoryError):
            raise
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise ModelError(f"{self.reference}: cannot be run ({error})") from None
        if np.ndim(embeddings) != 2 or len(embeddings) != len(windows):
            raise ModelError(f"{self.reference}: gives {np.shape(embeddings)}, not one vector a recording")
        nothing = np.zeros((len(windows), 0), np.float32)
        return embeddings.astype(np.float32), nothing, nothing


def open_file(reference: str) -> OnnxEncoder:
    path = Path(reference).resolve()
    if not path.is_file():
        raise ModelError(f"{path}: no such file")
    if path.stat().st_size > _MAX_BYTES:
        raise ModelError(f"{path}: is larger than the limit of 2 GB")
    content = path.read_bytes()
    try:
        described = _describe(_parse(content))
    except ValueError as error:
        raise ModelError(f"{path}: {error}") from None
    return OnnxEncoder(str(path), hashlib.sha256(content).hexdigest(), "cpu", *described)


def _parse(content: bytes) -> Any:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        raise ValueError("is not an ONNX file") from None
    # External data is a path, which ONNX Runtime would read.
    tensors = (part for part in _parts(model) if isinstance(part, onnx.TensorProto))
    if any(tensor.external_data or tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in tensors):
        raise ValueError("refers to data in other files; save it as one file")
    return model


def _parts(message: Any) -> Iterator[Any]:
    """Every message nested in this one: tensors also hide in attributes, subgraphs and functions."""
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part)


def _describe(model: Any) -> tuple[KaldiFrontEnd | NemoFrontEnd, tuple[str, ...], str]:
    """The front end, the inputs and the output."""
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = {
        one.name: one.type.tensor_type.shape.dim for one in model.graph.input if one.name not in weights
    }
    outputs = [one.name for one in model.graph.output]
    for (source, target), implied in _OWN_EXPORTS.items():
        if "framework" not in metadata and source in inputs and target in outputs:
            metadata, outputs = implied | metadata, [target]
    framework = metadata.get("framework")
    if framework not in ("wespeaker", "3d-speaker", "nemo"):
        raise ValueError("is neither a WeSpeaker nor a 3D-Speaker export, and lacks sherpa-onnx's metadata")
    if int(metadata.get("sample_rate", RATE)) != RATE:
        raise ValueError(f"is made for {metadata['sample_rate']} Hz; only {RATE} Hz encoders work")
    shapes = list(inputs.values())
    if not outputs or len(shapes) != (2 if framework == "nemo" else 1) or len(shapes[0]) != 3:
        raise ValueError("does not take a batch of filterbanks")
    bins = shapes[0][1 if framework == "nemo" else 2].dim_value or int(metadata.get("feat_dim", 80))
    if not 0 < bins <= _MAX_BINS:
        raise ValueError(f"asks for {bins} filterbank bins")
    return _front_end(framework, metadata, bins), tuple(inputs), "embs" if "embs" in outputs else outputs[-1]


def _front_end(framework: str, metadata: dict[str, str], bins: int) -> KaldiFrontEnd | NemoFrontEnd:
    normalisation = metadata.get("feature_normalize_type", "")
    if framework == "wespeaker":
        # Its exports for sherpa-onnx leave out the window and the mean with which they were trained.
        return KaldiFrontEnd(bins, "hamming", FULL_SCALE)
    if framework == "3d-speaker" and normalisation in ("", "global-mean"):
        scale = 1 if int(metadata.get("normalize_samples", 1)) else FULL_SCALE
        return KaldiFrontEnd(bins, "povey", scale, centred=bool(normalisation))
    width, step = (int(metadata.get(f"window_{key}_ms", 0)) * RATE // 1000 for key in ("size", "stride"))
    usual = normalisation, metadata.get("window_type"), step
    if framework == "nemo" and usual == ("per_feature", "hann", FRAME) and FRAME <= width <= WIDTH:
        return NemoFrontEnd(bins, width)
    raise ValueError(f"its metadata asks for a {framework} filterbank that samevoice does not compute")
