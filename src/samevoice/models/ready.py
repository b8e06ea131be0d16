"""Opens a model by whatever users call it: a ready model's name, a folder or an ONNX encoder."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

from samevoice.errors import ModelError
from samevoice.models.download import is_installed
from samevoice.models.model import Model
from samevoice.models.store import read_model
from samevoice.systems.embedding import Embedding

READY = ("campplus", "builtin")
PARAMETERS = Path(__file__).parent / "parameters"

ModelLike = str | os.PathLike[str] | Model | None


def load_model(
    reference: ModelLike = None,
    *,
    device: Literal["cpu", "cuda"] = "cpu",
    precision: Literal["int8", "float32"] = "int8",
) -> Model:
    """With no reference, campplus if it is installed and builtin if not. Nothing is downloaded."""
    if isinstance(reference, Model):
        return reference
    if reference is None:
        reference = "campplus" if is_installed("campplus") else "builtin"
    path = Path(reference).resolve()
    if reference in READY:
        model = read_model(PARAMETERS / reference, str(reference))
    elif path.is_dir():
        model = read_model(path, str(path))
    elif path.is_file():
        model = Model(str(path), Embedding.plain(str(path)), None)
    else:
        raise ModelError(
            f"{reference}: no such model; give {', '.join(READY)}, a model folder or an ONNX file"
        )
    if isinstance(model.system, Embedding):
        return replace(model, system=model.system.running_on(device, precision))
    if device != "cpu":
        raise ModelError(f"{reference}: only neural models run on {device}")
    return model
