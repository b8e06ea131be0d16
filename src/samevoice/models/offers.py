"""What `models list` shows of each plug-in."""

import inspect
from typing import NamedTuple

from samevoice import plugins
from samevoice.encoders.plugin import encoder_class
from samevoice.encoders.pretrained import PRETRAINED
from samevoice.errors import PluginError
from samevoice.systems import NAMESAKE, SYSTEMS, offered_system


class Offer(NamedTuple):
    plugin: plugins.Plugin
    description: str  # the first line of its docstring
    error: str | None


def offers() -> list[Offer]:
    """Each plug-in is imported, to see whether it can be. No encoder's weights are loaded."""
    return [_tried(plugin) for plugin in plugins.installed()]


def _tried(plugin: plugins.Plugin) -> Offer:
    try:
        if plugin.name in SYSTEMS or plugin.name in PRETRAINED:
            raise plugin.fault(NAMESAKE)
        if "+" in plugin.name:
            raise plugin.fault("is ignored, because + joins the parts of a fusion; rename it")
        plugins.find(plugin.name)
        found = offered_system(plugin) if plugin.kind == "system" else encoder_class(plugin)
    except PluginError as error:
        return Offer(plugin, "", str(error))
    return Offer(plugin, inspect.cleandoc(found.__doc__ or "").partition("\n")[0], None)
