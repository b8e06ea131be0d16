"""Recognise a speaker in a language other than the one they enrolled in."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from samevoice.adaptation.fitting import adapt as adapt
    from samevoice.audio import Audio as Audio
    from samevoice.conversation import timeline as timeline
    from samevoice.corpus.manifests import read_manifest as read_manifest
    from samevoice.errors import SamevoiceError as SamevoiceError
    from samevoice.evaluation.experiment import evaluate as evaluate
    from samevoice.gallery import Gallery as Gallery
    from samevoice.models.comparison import compare as compare
    from samevoice.models.embedding import embed as embed
    from samevoice.models.ready import load_model as load_model

# ONNX Runtime reads this as it loads. Left on, it stores a device identifier and reports to Microsoft.
# It is set here because every way in, a worker's included, imports this package first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Imported on first use, so that the command starts without loading NumPy.
_HOMES = {
    "Audio": "audio",
    "Gallery": "gallery",
    "SamevoiceError": "errors",
    "adapt": "adaptation.fitting",
    "compare": "models.comparison",
    "evaluate": "evaluation.experiment",
    "embed": "models.embedding",
    "load_model": "models.ready",
    "read_manifest": "corpus.manifests",
    "timeline": "conversation",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
