"""A part of a corpus that is enough to train a mixture on. Decoding the rest would take most of the time."""

from collections.abc import Sequence

from samevoice import parallel
from samevoice.background.features import features_of
from samevoice.cache import digest
from samevoice.corpus.recording import Recording
from samevoice.features.cepstra import DEFAULT
from samevoice.progress import track

_FRAMES = 200_000  # 33 minutes, or about 200 for each of 1,024 components
_RECORDINGS = 500  # a few long ones would hold too few voices


def sample_of(recordings: Sequence[Recording], seed: int = 0) -> dict[Recording, int]:
    """Recordings drawn until they are enough, in the order given, each with its frames of speech.

    The draw follows their content, so that the sample of a language overlaps that of the whole corpus.
    """
    drawn = sorted(recordings, key=lambda one: digest(seed, one.digest))
    counts: dict[Recording, int] = {}
    total = 0
    for recording, frames in zip(
        drawn, track(parallel.run(_frames, drawn), "Features", len(drawn)), strict=True
    ):
        counts[recording], total = frames, total + frames
        if total >= _FRAMES and len(counts) >= _RECORDINGS:
            break
    return {one: counts[one] for one in recordings if one in counts}


def _frames(recording: Recording) -> int:
    return len(features_of(recording, DEFAULT))
