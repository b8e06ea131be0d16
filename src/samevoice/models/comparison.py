"""Whether two recordings are of one voice, with no gallery."""

from dataclasses import dataclass

from samevoice import parallel
from samevoice.audio import AudioLike, read_speech
from samevoice.audio.bandwidth import is_narrow
from samevoice.models.decision import FALSE_ACCEPT, accepted
from samevoice.models.loading import ModelLike, load_model
from samevoice.models.spoken_language import spoken_language
from samevoice.models.voice_check import one_voice


@dataclass(frozen=True)
class Comparison:
    same: bool | None  # None, like `llr`, for an encoder that has not been adapted
    llr: float | None
    similarity: float | None  # only where there is no `llr`
    languages: tuple[str | None, str | None]
    speech_seconds: tuple[float, float]
    warnings: tuple[str | None, str | None] = (None, None)


def compare(
    first: AudioLike, second: AudioLike, model: ModelLike = None, *, false_accept: float = FALSE_ACCEPT
) -> Comparison:
    """Each recording is enrolled in turn and the scores are averaged, so their order does not matter."""
    loaded = load_model(model)
    threshold = loaded.threshold(1, false_accept)
    speeches = list(parallel.run(read_speech, [first, second]))
    # Enrolment's extra work serves only against a telephone. One at a time, each can use every core.
    telephone = any(is_narrow(speech.bandwidth) for speech in speeches)
    checked = (one_voice(loaded, speech, enrolling=telephone) for speech in speeches)
    heard, (one, other), warnings = zip(*checked, strict=True)
    score = float(loaded.pair_scores([one, other])[0, 1])
    languages = spoken_language(loaded, heard[0], one), spoken_language(loaded, heard[1], other)
    about = languages, (one.seconds, other.seconds), warnings
    if loaded.calibration is None:
        return Comparison(None, None, score, *about)
    return Comparison(bool(accepted(score, threshold)), score, None, *about)
