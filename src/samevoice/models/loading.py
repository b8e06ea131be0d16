"""Opens a model by whatever users call it: a ready model's name, a folder, an encoder, or A+B."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

from samevoice import plugins
from samevoice.encoders.pretrained import PLUGIN_PREFIX, PRETRAINED, best_installed
from samevoice.errors import ModelError
from samevoice.files import PARAMETERS
from samevoice.models.model import Model
from samevoice.models.spoken_language import Languages, expecting
from samevoice.models.store import read_model
from samevoice.systems import SYSTEMS
from samevoice.systems.neural import NeuralSystem
from samevoice.systems.score_fusion import ScoreFusion

ModelLike = str | os.PathLike[str] | Model | None


def load_model(
    reference: ModelLike = None,
    *,
    device: Literal["cpu", "cuda"] = "cpu",
    precision: Literal["int8", "float32"] = "int8",
    languages: Languages = None,
) -> Model:
    """With no reference, the most accurate ready model that is installed. Nothing is downloaded.

    A `Model` keeps its own device, precision and languages where these are left at their defaults.
    """
    model = expecting(reference if isinstance(reference, Model) else _open(reference), languages)
    moves = None if device == "cpu" else device, None if precision == "int8" else precision
    system = model.system.running_on(*moves) if any(moves) else model.system
    if system is not model.system:
        return replace(model, system=system)
    if device != "cpu":
        raise ModelError(f"{model.name}: runs on the processor only, and not on {device}")
    return model


def _open(reference: str | os.PathLike[str] | None) -> Model:
    if reference is None:
        reference = best_installed()
    path = Path(reference).resolve()
    if reference in PRETRAINED:
        return read_model(PARAMETERS / reference, str(reference))
    if isinstance(reference, str) and reference.startswith(PLUGIN_PREFIX) and "+" not in reference:
        return Model(reference, NeuralSystem.plain(reference), None)
    if path.is_dir():
        return read_model(path, str(path))
    if path.is_file():
        return Model(str(path), NeuralSystem.plain(str(path)), None)
    if isinstance(reference, str) and all(names := reference.split("+")) and len(names) > 1:
        parts = [_open(name) for name in names]
        return Model("+".join(one.name for one in parts), ScoreFusion.of([one.system for one in parts]), None)
    plugin = plugins.find(reference) if isinstance(reference, str) else None
    if plugin and plugin.kind == "encoder":
        return _open(PLUGIN_PREFIX + plugin.name)
    if plugin or reference in SYSTEMS:
        raise ModelError(f"{reference}: is a system, not a model; train it, and give the folder that results")
    encoders = [one.name for one in plugins.installed() if one.kind == "encoder"]
    names = list(dict.fromkeys([*PRETRAINED, *encoders]))
    raise ModelError(f"{reference}: no such model; give {', '.join(names)}, a model folder or an ONNX file")
