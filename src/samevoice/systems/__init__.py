"""The table of methods. Each is imported only when asked for, which keeps start-up quick."""

import logging
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from samevoice import plugins
from samevoice.encoders.pretrained import PLUGIN_PREFIX
from samevoice.errors import ModelError, PluginError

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
NAMESAKE = "is ignored, because samevoice has one of that name; rename it"


def system_class(name: str) -> "type[System[Any]]":
    """The system that a user asks to train: one of ours, a plug-in, or the fusion of several joined by +."""
    if not isinstance(name, str):
        raise ModelError(f"a system is given by its name, not as {name!r}; an entry point can give it one")
    if name in SYSTEMS:
        _warn_of_namesakes(name)
    return stored_class(name)


def stored_class(name: str) -> "type[System[Any]]":
    """The system that a stored model names. Ours always win, so no plug-in changes what a model computes."""
    if "+" in name:
        from samevoice.systems.score_fusion import fusion_of

        return fusion_of(name.split("+"))
    if name in SYSTEMS:
        module, attribute = SYSTEMS[name].split(":")
        found: type[System[Any]] = getattr(import_module(f"{__name__}.{module}"), attribute)
        return found
    if not (plugin := plugins.find(name)):
        choices = ", ".join(dict.fromkeys([*SYSTEMS, *(one.name for one in plugins.installed())]))
        raise PluginError(
            f"no system called {name!r}; install the package that offers it, or choose from {choices}"
        )
    if plugin.kind == "encoder":
        from samevoice.systems.neural import system_around

        return system_around(PLUGIN_PREFIX + name)
    return offered_system(plugin)


def offered_system(plugin: plugins.Plugin) -> "type[System[Any]]":
    from samevoice.systems.base import System

    found: type[System[Any]] = plugin.load(System)  # type: ignore[type-abstract]
    # A saved model records the class's name, and has to find the class again by it.
    if getattr(found, "name", None) != plugin.name:
        raise plugin.fault(f'must set name = "{plugin.name}" in its class, as its entry point is called')
    return found


@cache
def _warn_of_namesakes(name: str) -> None:
    for plugin in plugins.installed():
        if plugin.name == name:
            logging.getLogger(__name__).warning("%s", plugin.fault(NAMESAKE))
