"""Which languages of a corpus have enough speech for a model of their own."""

from collections import Counter
from collections.abc import Sequence

from samevoice import parallel
from samevoice.background.features import batches, features_of
from samevoice.corpus.recording import Recording
from samevoice.features.cepstra import DEFAULT
from samevoice.progress import track

_MAX_LANGUAGES = 8
_MIN_SHARE = 0.2  # of the speech in the commonest language


def frames_by_language(recordings: Sequence[Recording]) -> Counter[str]:
    """The frames of speech under each language label."""
    work = batches([one for one in recordings if one.language])
    return sum(track(parallel.run(_count, work), "Features", len(work)), Counter())


def main_languages(frames: Counter[str]) -> list[str]:
    commonest = frames.most_common(_MAX_LANGUAGES)
    return sorted(language for language, count in commonest if count >= _MIN_SHARE * commonest[0][1])


def _count(batch: Sequence[Recording]) -> Counter[str]:
    frames: Counter[str] = Counter()
    for recording in batch:
        frames[str(recording.language)] += len(features_of(recording, DEFAULT))
    return frames
