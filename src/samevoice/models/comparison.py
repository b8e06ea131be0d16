"""Whether two recordings are of one voice, with no gallery."""

from dataclasses import dataclass

from samevoice import parallel
from samevoice.audio import AudioLike, read_speech
from samevoice.audio.speech import NARROW_HERTZ
from samevoice.models.model import FALSE_ACCEPT
from samevoice.models.ready import ModelLike, load_model


@dataclass(frozen=True)
class Comparison:
    same: bool | None  # None, like `llr`, for an encoder that has not been adapted
    llr: float | None
    similarity: float | None  # only where there is no `llr`
    languages: tuple[str | None, str | None]
    speech_seconds: tuple[float, float]


def compare(
    first: AudioLike, second: AudioLike, model: ModelLike = None, *, false_accept: float = FALSE_ACCEPT
) -> Comparison:
    """Each recording is enrolled in turn and the scores are averaged, so their order does not matter."""
    loaded = load_model(model)
    threshold = loaded.threshold(1, false_accept)
    speeches = list(parallel.run(read_speech, [first, second]))
    # Enrolment's extra work serves only against a telephone. One at a time, each can use every core.
    on_a_line = any(speech.bandwidth < NARROW_HERTZ for speech in speeches)
    one, other = (loaded.represent(speech, enrolling=on_a_line) for speech in speeches)
    roster = loaded.roster([loaded.voiceprint([(recording, None)]) for recording in (one, other)])
    score = float(loaded.score([other, one], roster, normalise=False).diagonal().mean())
    heard = (loaded.language(one), loaded.language(other)), (one.seconds, other.seconds)
    if loaded.calibration is None:
        return Comparison(None, None, score, *heard)
    return Comparison(score > threshold, score, None, *heard)
