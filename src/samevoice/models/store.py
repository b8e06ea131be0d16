"""A model on disk: a folder with `model.json` and `arrays.npz`. Opening one runs no code from it."""

import json
import logging
import os
from pathlib import Path
from typing import Any

import numpy as np

from samevoice.arrays import Arrays, nest, unnest
from samevoice.errors import ModelError, PluginError
from samevoice.files import atomic, check_writable
from samevoice.learning.calibration import Calibration
from samevoice.learning.classifier import Classifier
from samevoice.models.model import Model
from samevoice.npz import read_npz
from samevoice.plugins import is_ours
from samevoice.systems import SYSTEMS, stored_class
from samevoice.systems.base import Settings, System
from samevoice.systems.contract import checked_state

FORMAT = 2  # the first had no ceiling in a calibration
_DESCRIPTION = "model.json"
_ARRAYS = "arrays.npz"


def check_vacant(folder: str | os.PathLike[str]) -> None:
    """Refuse a place that holds anything: galleries may depend on a model that is there."""
    path = Path(folder)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ModelError(f"{folder}: already exists; choose a new folder, or delete this one first")
    check_writable(path)


def save_model(model: Model, folder: str | os.PathLike[str]) -> None:
    check_vacant(folder)
    for system in model.system.subsystems():
        if not is_ours(type(system).__module__):
            _check_reopens(system, folder)
    settings, arrays = flatten(model)
    with atomic(Path(folder).resolve()) as draft:
        draft.mkdir()
        description = {"format": FORMAT, "system": model.system.name, "settings": settings}
        (draft / _DESCRIPTION).write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")
        np.savez(draft / _ARRAYS, allow_pickle=False, **arrays)


def _check_reopens(system: System[Any], folder: str | os.PathLike[str]) -> None:
    """A model records only its system's name. It must not come back as some other class of that name."""
    try:
        found = stored_class(system.name)
    except PluginError:
        logging.getLogger(__name__).warning(
            "%s: opens only where an entry point offers the system %r", folder, system.name
        )
        return
    if found is not type(system):
        raise PluginError(
            f"{folder}: would open as {found.__name__}; give {type(system).__name__} a name of its own"
        )


def read_model(folder: Path, name: str) -> Model:
    if not (folder / _DESCRIPTION).is_file():
        raise ModelError(f"{folder}: not a model, because it has no {_DESCRIPTION}")
    try:
        description = json.loads((folder / _DESCRIPTION).read_bytes())
        if description["format"] > FORMAT:
            raise ModelError(f"{folder}: made by a newer samevoice (format {description['format']}); upgrade")
        return assemble(name, description["system"], description["settings"], read_npz(folder / _ARRAYS))
    except PluginError as error:
        raise PluginError(f"{folder}: {error}") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{folder}: the model is damaged ({type(error).__name__}: {error})") from None


def flatten(model: Model) -> tuple[Settings, Arrays]:
    settings, arrays = checked_state(model.system)
    return settings, (
        nest("system", arrays)
        | nest("calibration", model.calibration.arrays() if model.calibration else {})
        | nest("identifier", model.identifier.arrays() if model.identifier else {})
    )


def assemble(name: str, system: str, settings: Settings, arrays: Arrays) -> Model:
    """The inverse of `flatten`."""
    calibration, identifier = unnest("calibration", arrays), unnest("identifier", arrays)
    built = stored_class(system).from_state(settings, unnest("system", arrays))
    if name == system and built.identity and system not in SYSTEMS:
        name += " (trained)"  # a gallery that recorded the bare name would reopen with the bare encoder
    return Model(
        name,
        built,
        Calibration(**calibration) if calibration else None,
        Classifier(**identifier) if identifier else None,
    )
