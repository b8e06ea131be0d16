"""Gathers the speech of a long recording into passages, so that memory does not depend on its length."""

from collections.abc import Iterable, Iterator, Sequence

from samevoice.audio import Speech
from samevoice.audio.gateway import MIN_SECONDS


def passages(stretches: Iterable[Speech], seconds: float) -> Iterator[Speech]:
    """Each has about `seconds` of speech. A last one of under a third of that joins the one before."""
    held: list[Speech] = []
    ready = 0  # how many of the held stretches make up the next passage
    for stretch in stretches:
        held.append(stretch)
        if not ready and _seconds(held) >= seconds:
            ready = len(held)
        elif ready and _seconds(held[ready:]) >= seconds / 3:
            yield Speech.join(held[:ready])
            held, ready = held[ready:], 0
    if _seconds(held) >= MIN_SECONDS:
        yield Speech.join(held)


def _seconds(stretches: Sequence[Speech]) -> float:
    return sum(speech.seconds for speech in stretches)
