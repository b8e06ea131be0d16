"""Enrolled speakers: their storage, and the decisions about them."""

from samevoice.bulk import Failure
from samevoice.gallery.enrolment import Entry
from samevoice.gallery.errors import EnrolmentRefused, NoGallery, StorageError, UnknownSpeaker
from samevoice.gallery.gallery import Gallery
from samevoice.gallery.lineup import Lineup, Match
from samevoice.gallery.results import Candidate, Enrolment, Identification, Speaker, Verification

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
    "Speaker",
    "StorageError",
    "UnknownSpeaker",
    "Verification",
]
