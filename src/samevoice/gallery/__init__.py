"""Enrolled speakers: their storage, and the decisions about them."""

from samevoice.bulk import Failure
from samevoice.gallery.errors import (
    EnrolmentRefused,
    NoGallery,
    StorageError,
    UnknownRecording,
    UnknownSpeaker,
)
from samevoice.gallery.gallery import Gallery
from samevoice.gallery.lineup import Lineup, Match
from samevoice.gallery.preparation import Entry
from samevoice.gallery.results import (
    Candidate,
    Enrolment,
    Identification,
    OddRecording,
    SamePerson,
    Speaker,
    StoredRecording,
    Verification,
)

__all__ = [
    "Candidate",
    "Enrolment",
    "EnrolmentRefused",
    "Entry",
    "Failure",
    "Gallery",
    "Identification",
    "Lineup",
    "Match",
    "NoGallery",
    "OddRecording",
    "SamePerson",
    "Speaker",
    "StorageError",
    "StoredRecording",
    "UnknownRecording",
    "UnknownSpeaker",
    "Verification",
]
