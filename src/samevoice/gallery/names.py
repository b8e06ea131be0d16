"""The one spelling under which a name or a label is stored and looked up."""

import unicodedata

from samevoice.errors import GalleryError

MAX_CHARACTERS = 256


def speaker_name(text: str) -> str:
    if name := _storable(text, "name"):
        return name
    raise GalleryError("a speaker needs a name")


def recording_label(text: str | None) -> str | None:
    return _storable(text or "", "label") or None


def _storable(text: str, kind: str) -> str:
    """Systems differ in how they encode accents, and nobody can see a space at the end."""
    text = unicodedata.normalize("NFC", text).strip()
    if len(text) > MAX_CHARACTERS:
        raise GalleryError(f"the {kind} {text[:20]!r}... is longer than {MAX_CHARACTERS} characters")
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise GalleryError(f"the {kind} {text!r} is not valid text")
    return text
