"""The kinds of `GalleryError` that a caller may want to tell apart."""

from samevoice.errors import GalleryError


class NoGallery(GalleryError):
    """Nobody has ever been enrolled at this location."""


class UnknownSpeaker(GalleryError):
    """Nobody is enrolled under this name."""


class UnknownRecording(GalleryError):
    """No recording has this id."""


class EnrolmentRefused(GalleryError):
    """A recording holds too little speech or somebody else's, or is enrolled under another name."""


class StorageError(GalleryError):
    """The database is out of reach, busy, full, read-only, damaged, or not one that this release reads."""


class TracesRemain(StorageError):
    """A removal is done, but the rewrite of the files that should follow it is not."""
