"""Finds sound that is listed twice, whatever its files are called."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import inf
from pathlib import Path

from samevoice.corpus.recording import Recording
from samevoice.errors import ListError


class AudioIndex:
    """A set of recordings, which knows whether another one shares sound with any of them."""

    def __init__(self, recordings: Iterable[Recording] = ()) -> None:
        self._contents: dict[Path, str] = {}
        self._by_content: dict[str, list[Recording]] = defaultdict(list)
        for recording in recordings:
            self.add(recording)

    def add(self, recording: Recording) -> None:
        self._same_file(recording).append(recording)

    def overlapping(self, one: Recording) -> Recording | None:
        for other in self._same_file(one):
            same_side = one.channel == other.channel or None in (one.channel, other.channel)
            if same_side and one.start < (other.end or inf) and other.start < (one.end or inf):
                return other
        return None

    def _same_file(self, recording: Recording) -> list[Recording]:
        if recording.path not in self._contents:
            self._contents[recording.path] = Recording(recording.path).digest
        return self._by_content[self._contents[recording.path]]


def check_background(background: Sequence[Recording], corpus: Sequence[Recording]) -> None:
    """Refuse a background that has any of the speakers or the sound under test."""
    shared = sorted({str(one.speaker) for one in corpus} & {one.speaker for one in background})
    if shared:
        names = ", ".join(shared[:5]) + (", ..." if len(shared) > 5 else "")
        raise ListError(
            f"the background shares speakers with the test ({len(shared)}: {names}); "
            "take them out of it, or rename them if they are other people"
        )
    tested = AudioIndex(corpus)
    for recording in background:
        if other := tested.overlapping(recording):
            raise ListError(
                f"the background's {recording.path} has the same audio as the test's {other.path}"
            )


def check_roles(corpus: Sequence[Recording]) -> None:
    """Refuse a list that gives the same sound two roles."""
    indexed = {role: AudioIndex() for role in {one.role for one in corpus}}
    for one in corpus:
        for role in indexed.keys() - {one.role}:
            if other := indexed[role].overlapping(one):
                raise ListError(f"{one.path} ({one.role}) has the same audio as {other.path} ({role})")
        indexed[one.role].add(one)


def without_repeats(corpus: Sequence[Recording]) -> list[Recording]:
    indexed, kept = AudioIndex(), []
    for recording in corpus:
        if not indexed.overlapping(recording):
            indexed.add(recording)
            kept.append(recording)
    return kept
