"""Finds the systems and encoders that other packages offer through entry points.

Nothing is searched for until it is needed, and nothing is imported but the plug-in that was asked for.
"""

import inspect
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from samevoice.errors import PluginError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Base = TypeVar("Base")

_KINDS = {"samevoice.systems": "system", "samevoice.encoders": "encoder"}


@dataclass(frozen=True)
class Plugin:
    name: str
    kind: str
    package: str
    entry_point: "EntryPoint"

    def fault(self, cause: str) -> PluginError:
        return PluginError(f"the {self.kind} {self.name!r} from the package {self.package} {cause}")

    def load(self, base: type[Base]) -> type[Base]:
        """Import its class, which has to be a complete subclass of `base`."""
        try:
            with redirect_stdout(sys.stderr):  # results go to stdout
                found = self.entry_point.load()
        except (Exception, SystemExit) as error:
            raise self.fault(f"cannot be imported ({type(error).__name__}: {error})") from error
        if not (isinstance(found, type) and issubclass(found, base)):
            raise self.fault(f"is {self.entry_point.value}, not a subclass of samevoice.{base.__name__}")
        if inspect.isabstract(found):
            raise self.fault(f"lacks {', '.join(sorted(vars(found)['__abstractmethods__']))}")
        return found


def installed() -> list[Plugin]:
    """Every plug-in on offer, whether or not it works. Of two copies of a package, the first counts."""
    from importlib.metadata import distributions

    packages: dict[str, list[Plugin]] = {}
    for package in distributions():
        # One package's malformed metadata must not hide the plug-ins of the others.
        with suppress(TypeError, ValueError):
            if points := [one for one in package.entry_points if one.group in _KINDS]:
                offered = [Plugin(one.name, _KINDS[one.group], package.name, one) for one in points]
                packages.setdefault(package.name, offered)
    return sorted((one for offered in packages.values() for one in offered), key=lambda one: one.name)


def find(name: str) -> Plugin | None:
    """Systems and encoders share one set of names, since `train` takes either."""
    found = [one for one in installed() if one.name == name]
    if len(found) > 1:
        packages = " and ".join(sorted(one.package for one in found))
        raise PluginError(f"the name {name!r} is offered more than once, by {packages}; remove or rename one")
    return found[0] if found else None


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == __package__
