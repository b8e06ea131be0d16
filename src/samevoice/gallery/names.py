"""The one spelling under which a speaker is stored and looked up."""

import unicodedata

from samevoice.errors import GalleryError

MAX_CHARACTERS = 256


def speaker_name(text: str) -> str:
    """Systems differ in how they encode accents, and nobody can see a space at the end."""
    name = unicodedata.normalize("NFC", text).strip()
    if not name:
        raise GalleryError("a speaker needs a name")
    if len(name) > MAX_CHARACTERS:
        raise GalleryError(f"the name {name[:20]!r}... is longer than {MAX_CHARACTERS} characters")
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in name):
        raise GalleryError(f"the name {name!r} is not valid text")
    return name
