"""Neural speaker embeddings on ONNX Runtime."""

from pathlib import Path

from samevoice.encoders.base import Encoder, Encoding
from samevoice.encoders.campplus.encoder import Campplus
from samevoice.encoders.foreign import Foreign

__all__ = ["Encoder", "Encoding", "open_encoder"]


def open_encoder(reference: str | Path, *, device: str = "cpu", precision: str = "int8") -> Encoder:
    """`reference` is "campplus" or an ONNX file. `precision` applies to campplus on a processor."""
    encoder = Campplus.installed() if reference == "campplus" else Foreign.from_file(Path(reference))
    return encoder.running_on(device, precision)
