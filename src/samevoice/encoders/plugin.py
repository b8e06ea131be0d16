"""An encoder from another package, which has only to turn sound into a vector."""

import sys
import threading
from abc import ABC, abstractmethod
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Self

import numpy as np

from samevoice import plugins
from samevoice.arrays import Array
from samevoice.cache import digest
from samevoice.encoders.base import Encoder, Hops
from samevoice.encoders.pretrained import PLUGIN_PREFIX
from samevoice.errors import PluginError


class EncoderPlugin(ABC):
    """The base of an encoder that a package offers. A process makes one, with no arguments."""

    @property
    @abstractmethod
    def identity(self) -> str:
        """Names its weights and features. A model that was fitted to one identity refuses any other."""

    @abstractmethod
    def embed(self, samples: Array) -> Array:
        """One vector for 0.1 to 20 s of float32 speech at 16 kHz. Threads call it at the same time."""


_instances: dict[type[EncoderPlugin], EncoderPlugin] = {}
_starting = threading.Lock()


@dataclass(frozen=True)
class ExternalEncoder(Encoder):
    """Holds the plug-in's class and not its weights, so each worker loads them for itself."""

    plugin_class: type[EncoderPlugin]

    def running_on(self, device: str | None, precision: str | None) -> Self:
        """A plug-in chooses both for itself."""
        return self

    def encode_batch(self, windows: Array, hops: Hops = 1) -> tuple[Array, Array, Array]:
        plugin, identity = _started(self.reference, self.plugin_class)
        if identity != self.identity:
            raise PluginError(f"{self.reference}: has another identity here than where the work was started")
        # A copy, because a plug-in may scale its samples in place.
        vectors = [np.asarray(plugin.embed(window.astype(np.float32)), np.float32) for window in windows]
        if vectors[0].ndim != 1 or not vectors[0].size:
            raise PluginError(f"{self.reference}: embed gave the shape {vectors[0].shape}, not one vector")
        nothing = np.zeros((len(windows), 0), np.float32)
        return np.stack(vectors), nothing, nothing


def open_plugin(reference: str) -> ExternalEncoder:
    name = reference.removeprefix(PLUGIN_PREFIX)
    plugin = plugins.find(name)
    if plugin is None or plugin.kind != "encoder":
        raise PluginError(f"no installed package offers the encoder {name!r}")
    plugin_class = encoder_class(plugin)
    return ExternalEncoder(reference, _started(reference, plugin_class)[1], "cpu", plugin_class)


def encoder_class(plugin: plugins.Plugin) -> type[EncoderPlugin]:
    return plugin.load(EncoderPlugin)  # type: ignore[type-abstract]


def _started(reference: str, plugin_class: type[EncoderPlugin]) -> tuple[EncoderPlugin, str]:
    """This process's instance, and an identity that no other plug-in shares."""
    with _starting:
        if plugin_class not in _instances:
            try:
                with redirect_stdout(sys.stderr):
                    _instances[plugin_class] = plugin_class()
            except (Exception, SystemExit) as error:
                raise PluginError(f"{reference}: cannot start ({type(error).__name__}: {error})") from error
    plugin = _instances[plugin_class]
    return plugin, digest(reference, plugin.identity)
