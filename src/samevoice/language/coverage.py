"""Which languages of a corpus have enough speech for a model of their own."""

from collections import Counter
from collections.abc import Sequence

from samevoice.background.sampling import sample_of
from samevoice.corpus.recording import Recording

_MAX_LANGUAGES = 8
_MIN_SHARE = 0.2  # of the speech in the commonest language


def frames_by_language(recordings: Sequence[Recording], seed: int = 0) -> Counter[str]:
    """The frames of speech under each language label, in a sample of the recordings."""
    frames: Counter[str] = Counter()
    for recording, count in sample_of([one for one in recordings if one.language], seed).items():
        frames[str(recording.language)] += count
    return +frames


def main_languages(frames: Counter[str]) -> list[str]:
    commonest = frames.most_common(_MAX_LANGUAGES)
    return sorted(language for language, count in commonest if count >= _MIN_SHARE * commonest[0][1])
