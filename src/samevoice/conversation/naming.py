"""Naming: asks the gallery whose each voice is. A voice is one query, however often it speaks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from samevoice import parallel
from samevoice.audio import Speech
from samevoice.audio.gateway import MIN_SECONDS
from samevoice.conversation.logistic import log_odds
from samevoice.conversation.settings import Settings
from samevoice.conversation.voices import Voice, same_speaker_cues
from samevoice.errors import ModelError
from samevoice.gallery import Gallery, Lineup
from samevoice.models.decision import accepted
from samevoice.models.loading import ModelLike, load_model


class Naming:
    def __init__(self, gallery: Gallery | None, model: ModelLike, false_accept: float) -> None:
        if gallery is not None and model is not None:
            raise ModelError("a gallery has its own model; give one or the other")
        self.lineup = lineup = Lineup(load_model(model), [], None) if gallery is None else gallery.lineup()
        if lineup.model.calibration is None and gallery is not None:
            name = lineup.model.name
            raise ModelError(f"{name}: not calibrated, so it cannot name a voice; run samevoice adapt")
        self.threshold = lineup.model.threshold(len(lineup.speakers), false_accept)

    def ask(self, voices: Sequence[Voice]) -> None:
        """Note the member whom each voice is most like."""
        voices = [one for one in voices if sum(run.seconds for run in one.speech) >= MIN_SECONDS]
        if voices and self.lineup.speakers:
            speeches = (Speech.join(voice.speech) for voice in voices)
            names, scores, _ = self.lineup.match(list(parallel.run(self.lineup.model.represent, speeches)))
            for voice, row in zip(voices, scores, strict=True):
                voice.likeliest, voice.llr = names[row.argmax()], round(float(row.max()), 4)

    def decide(self, voices: Sequence[Voice], settings: Settings, *, distinct: bool = False) -> None:
        """Give names to voices that have been asked about. With `distinct`, no two get the same."""
        if not voices:
            return
        one_person = log_odds(same_speaker_cues([voice.stats for voice in voices]), settings.same_speaker)
        owners: dict[str | None, int] = {}
        for row, voice in sorted(enumerate(voices), key=lambda pair: -pair[1].llr):
            # A shared room makes a neighbour sound like a member. If the member is here, and is heard to be
            # somebody else, the neighbour's own evidence has to outweigh that.
            owner = owners.setdefault(voice.likeliest, row)
            evidence = voice.llr + (0 if owner == row else min(one_person[row, owner], 0))
            named = accepted(evidence, self.threshold) and (owner == row or not distinct)
            voice.name = voice.likeliest if named else None


class Remark(NamedTuple):
    """A few words that are probably a longer voice's, but not so surely that they may take a name from it."""

    words: Voice
    voice: Voice
    odds: float

    def settle(self, settings: Settings) -> None:
        """Once the names are known: the gallery has to make up what the odds lack."""
        name = self.voice.final().name
        evidence = self.words.llr if self.words.likeliest == name else -np.inf
        if self.words.name is None and (name is None or self.odds + evidence > settings.remark_above):
            self.words.merged_into = self.voice


def remarks_among(leaving: Sequence[Voice], voices: Sequence[Voice], settings: Settings) -> Iterator[Remark]:
    longer = [voice for voice in voices if not voice.stats.is_remark(settings)]
    for words in leaving:
        if longer and words.stats.is_remark(settings):
            cues = same_speaker_cues([voice.stats for voice in (words, *longer)])
            odds = log_odds(cues, settings.same_speaker)[0, 1:]
            if odds.max() > settings.merge_above or words.stats.seconds < settings.least_seconds:
                yield Remark(words, longer[int(odds.argmax())], float(odds.max()))


def stranger_labels(taken: Iterable[str | None]) -> Iterator[str]:
    names = set(taken)
    return (label for number in count(1) if (label := f"Stranger {number}") not in names)
