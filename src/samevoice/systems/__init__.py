"""The table of methods. Each is imported only when asked for, which keeps start-up quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from samevoice.errors import ModelError

if TYPE_CHECKING:
    from samevoice.systems.base import System

SYSTEMS = {
    "gmm": "gmm:Gmm",
    "multistyle": "gmm:Multistyle",
    "fusion": "language_fusion:LanguageFusion",
    "lid-norm": "lid_norm:LidNorm",
    "lid-norm-whisper": "lid_norm:WhisperLidNorm",
    "pr-norm": "pr_norm:PrNorm",
    "gmm-ubm": "gmm_ubm:GmmUbm",
    "jfa": "jfa:Jfa",
    "jfa-language": "jfa:JfaLanguage",
    "jfa-language-only": "jfa:JfaLanguageOnly",
    "jfa-fused": "jfa:JfaFused",
    "ivector": "ivector:Ivector",
    "ivector-fused": "ivector_fused:IvectorFused",
    "fused": "score_fusion:ScoreFusion",
    "embedding": "neural:NeuralSystem",
}


def system_class(name: str) -> "type[System[Any]]":
    """The system of that name, or the fusion of several joined by +."""
    if "+" in name:
        from samevoice.systems.score_fusion import fusion_of

        return fusion_of(name.split("+"))
    if name not in SYSTEMS:
        raise ModelError(f"no system called {name!r}; choose from {', '.join(SYSTEMS)}")
    module, attribute = SYSTEMS[name].split(":")
    found: type[System[Any]] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found
