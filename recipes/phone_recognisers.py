"""Trains the shipped phone recognisers, and measures them on speakers that they have not heard.

    python -m recipes.phone_recognisers corpora/background/manifest.csv [--measure-only]

English starts flat; Mandarin and Spanish are bootstrapped from it. Needs espeak-ng and the `phones` extra.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import editdistance
import numpy as np

from samevoice import parallel
from samevoice.background.features import features_of
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.features.cepstra import DEFAULT
from samevoice.language.phone_training import Utterance, spell, train_recogniser
from samevoice.language.phones import PhoneAnalyser
from samevoice.language.recogniser import (
    SHIPPED,
    Recogniser,
    decode,
    models_on,
    phone_frames,
    recognise,
    shipped,
)
from samevoice.language.transcription import transcribe

LANGUAGES = ("en", "zh", "es")
TESTS_PER_SPEAKER = 3


def held_out(background: Sequence[Recording], language: str) -> set[str | None]:
    """The 80 with most speech, who also serve in paper_tables.py; where speakers are few, every fifth."""
    frames: Counter[str | None] = Counter()
    for recording in background:
        if recording.language == language:
            frames[recording.speaker] += len(features_of(recording, DEFAULT))
    ranked = [speaker for speaker, _ in frames.most_common()]
    return set(ranked[:80] if len(ranked) > 160 else ranked[2::5])


def train(training: Sequence[Recording]) -> None:
    SHIPPED.mkdir(parents=True, exist_ok=True)
    for language in LANGUAGES:
        recogniser = train_recogniser(training, language, None if language == "en" else shipped("en"))
        np.savez_compressed(SHIPPED / f"{language}.npz", allow_pickle=False, **recogniser.arrays())


def errors(recogniser: Recogniser, utterance: Utterance) -> list[float]:
    """Phones spoken, errors without and with MLLR, errors of the segments' labels, and segments."""
    speech = utterance.recording.speech()
    frames = phone_frames(speech)
    segments = PhoneAnalyser({"": recogniser}).segments(speech)
    labels = [recogniser.inventory.phones.index(phone) for phone, _ in groupby(one.phone for one in segments)]
    decoded = (models_on(search([recogniser], frames)[0].path) for search in (decode, recognise))
    spoken, *heard = (
        [one for one in models if one != recogniser.pause] for models in (utterance.models, *decoded)
    )
    wrong = (editdistance.eval(spoken, one) for one in (*heard, labels))
    return [len(spoken), *wrong, len(segments)]


def measure(language: str, recordings: Sequence[Recording]) -> str:
    recogniser = shipped(language)
    by_speaker = groupby(sorted(recordings, key=lambda one: str(one.speaker)), lambda one: one.speaker)
    speakers = [list(own)[:TESTS_PER_SPEAKER] for _, own in by_speaker]
    tests = [one for own in speakers for one in own]
    spoken = spell(transcribe([str(one.text) for one in tests], language), recogniser.inventory)
    counts = parallel.run(partial(errors, recogniser), map(Utterance, tests, spoken))
    phones, *wrong, segments = np.sum(list(counts), axis=0)
    rates = [f"{100 * count / phones:.1f}" for count in wrong]
    cells = [language, recogniser.pause, len(speakers), f"{phones:,.0f}", *rates, f"{segments / phones:.2f}"]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("background", type=Path)
    parser.add_argument("--measure-only", action="store_true")
    arguments = parser.parse_args()
    background = read_manifest(arguments.background)
    unseen = set().union(*(held_out(background, language) for language in LANGUAGES))
    if not arguments.measure_only:
        train([one for one in background if one.speaker not in unseen])
    print(
        "| language | phones | speakers | phones spoken | error % | with MLLR | segments % | segments/phone |"
    )
    print("|---" * 8 + "|")
    for language in LANGUAGES:
        tests = [one for one in background if one.speaker in unseen and one.language == language and one.text]
        print(measure(language, tests), flush=True)


if __name__ == "__main__":
    main()
