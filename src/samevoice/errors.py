"""Errors that a user can act on. Each message names the thing at fault and the cause."""


class SamevoiceError(Exception):
    """Base of every error that samevoice raises on purpose."""


class AudioError(SamevoiceError):
    """A recording cannot be used."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class SeveralVoices(AudioError):
    """A recording that should hold one speaker holds several."""


class ListError(SamevoiceError):
    """A manifest, trial list or label cannot be used."""


class ModelError(SamevoiceError):
    """A model cannot be found, read, trained or run."""


class PluginError(ModelError):
    """A system or encoder from another package is missing, or does not work."""


class GalleryError(SamevoiceError):
    """A gallery cannot be opened, or refuses a change."""
