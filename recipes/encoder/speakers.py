"""The real speakers from whom the encoder learns, and the speech of each."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from recipes.material.acoustics import unit_power
from recipes.material.speakers import is_unheard
from samevoice import Audio
from samevoice.audio import stream_speech
from samevoice.corpus.manifests import read_manifest
from samevoice.models.development import by_speaker

# Debian packages of words and acted speech, each with the part of a path that tells its speakers apart.
SPOKEN = {
    "tuxpaint-stamps-default": r"_desc_(\w+)\.ogg$",
    "ktuberling-data": r"/sounds/([^/]+)/",
    "klettres-data": r"/klettres/([^/]+)/",
    "fillets-ng-data-cs": r"-([mv])-[^/]+$",
    "fillets-ng-data-nl": r"-([mv])-[^/]+$",
}
_MOST_FILES = 50  # of one speaker in a package


def background_speakers(manifest: Path) -> list[list[Path]]:
    speakers = by_speaker(read_manifest(manifest)).values()
    return [[one.path for one in own] for own in speakers if not is_unheard(own)]


def packaged_speakers(debian: Path) -> list[list[Path]]:
    speakers = defaultdict(list)
    for package, pattern in SPOKEN.items():
        for path in sorted((debian / package).rglob("*.ogg")):
            if path.is_file() and (found := re.search(pattern, str(path))):
                speakers[package, found[1]].append(path)
    return [own[:: 1 + len(own) // _MOST_FILES] for own in speakers.values()]


def speech_of(paths: list[Path]) -> np.ndarray:
    """A speaker's recordings end to end, each at the same level."""
    heard = ([part.samples for _, part in stream_speech(Audio(path))] for path in paths)
    return np.concatenate(
        [np.zeros(0, np.float32), *(unit_power(np.concatenate(one)) for one in heard if one)]
    )
