"""Fit the timeline's logistic models to an encoder and its whitening.

    python -m benchmarks.conversations corpora DEBIAN TUNING --tuning --each 20
    python -m recipes.diarisation TUNING campplus builtin

It rewrites those encoders' rows of src/samevoice/parameters/diarisation.json. The models say whether two
drafts are one person, whether a second voice speaks in a cell, and whether a live turn is of a known voice.
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pyannote.database.util import load_rttm
from sklearn.linear_model import LogisticRegression

from samevoice import read_speech
from samevoice.conversation.clustering import SpeakerCount, draft_voices, merged, merged_rows, touches_of
from samevoice.conversation.drafts import drafts, segments
from samevoice.conversation.embedding import Embedder, Track
from samevoice.conversation.logistic import Cues
from samevoice.conversation.resegmentation import main_speakers, second_speaker_cues
from samevoice.conversation.segmentation import Segmentation, segment
from samevoice.conversation.settings import WEIGHTS, Settings, Weights
from samevoice.conversation.voices import Voice, VoiceStats, same_speaker_cues
from samevoice.files import PARAMETERS
from samevoice.models.store import read_model

_LIVE_TURNS, _LEAST_CELLS = 20, 6

Examples = tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]  # cues, answers and weights


class Conversation(NamedTuple):
    cells: Segmentation
    track: Track
    drafts: np.ndarray
    stats: list[VoiceStats]
    truth: np.ndarray  # (cells, speakers)
    turns: list[tuple[int, VoiceStats]]  # the first segments, each with its speaker


def conversations(folder: Path, embedder: Embedder) -> Iterator[Conversation]:
    for name, reference in load_rttm(folder / "reference.rttm").items():
        cells = segment(read_speech(folder / f"{name}.flac"))
        track, speakers = embedder.track(cells), reference.labels()
        truth = np.zeros((len(cells), len(speakers)), bool)
        for turn, _, speaker in reference.itertracks(yield_label=True):
            truth[:, speakers.index(speaker)] |= (turn.start <= cells.times) & (cells.times < turn.end)
        draft = drafts(cells, track, embedder.settings)
        stats = [voice.stats for voice in draft_voices(draft, cells, track, embedder)]
        yield Conversation(cells, track, draft, stats, truth, live_turns(cells, track, truth, embedder))


def live_turns(cells: Segmentation, track: Track, truth: np.ndarray, embedder: Embedder) -> list:
    """Half are cut short, as a turn is that has only begun."""
    spans, rng = (
        segments(cells, track.vectors, embedder.settings)[:_LIVE_TURNS],
        np.random.default_rng(len(cells)),
    )
    spans = [(first, min(last, first + rng.choice([8, 14, 99, 99]))) for first, last in spans]
    members = [np.isin(np.arange(len(cells)), range(*span)) for span in spans]
    members = [own for own in members if own @ cells.spoken >= _LEAST_CELLS and truth[own].any()]
    voices = draft_voices(np.reshape(members, (-1, len(cells))).T, cells, track, embedder)
    return [(truth[own].sum(axis=0).argmax(), one.stats) for own, one in zip(members, voices, strict=True)]


def chosen(cues: Cues, mask: np.ndarray) -> dict[str, np.ndarray]:
    return {name: np.broadcast_to(cue, mask.shape)[mask] for name, cue in cues.items()}


def pairs(talk: Conversation) -> Iterator[Examples]:
    """Each pair that is met while the drafts are merged rightly, the most alike first."""
    stats, touches = list(talk.stats), touches_of(talk.drafts, talk.cells)
    said = talk.drafts.T * talk.cells.clean @ talk.truth
    new = np.ones(len(stats), bool)
    while len(stats) > 1:
        cues, speakers = same_speaker_cues(stats, touches), said.argmax(axis=1)
        same, upper = speakers[:, None] == speakers, ~np.tri(len(stats), dtype=bool)
        mask, seconds = upper & (new[:, None] | new), np.array([one.seconds for one in stats])
        # A mistake costs the shorter one's time, and a crowd has many pairs that no merge would choose.
        weights = np.minimum.outer(seconds, seconds).clip(1, 15) ** 0.7 / len(stats)
        yield chosen(cues, mask), same[mask], weights[mask]
        if not (same & upper).any():
            return
        kept, gone = divmod(np.where(same & upper, cues["average linkage"], -np.inf).argmax(), len(stats))
        stats[kept] = stats[kept].plus(stats.pop(gone))
        said[kept] += said[gone]
        said, touches = np.delete(said, gone, axis=0), merged_rows(touches, kept, gone)
        new = np.arange(len(stats)) == kept


def turn_pairs(talk: Conversation) -> Iterator[Examples]:
    """Each turn against the voices before it."""
    voices: dict[int, VoiceStats] = {}
    for speaker, turn in talk.turns:
        mask = np.zeros((len(voices) + 1,) * 2, bool)
        mask[0, 1:] = True
        cues = chosen(same_speaker_cues([turn, *voices.values()]), mask)
        del cues["touches a second"]  # there are no drafts
        yield cues, np.equal([*voices], speaker), np.ones(len(voices))
        voices[speaker] = voices[speaker].plus(turn) if speaker in voices else turn


def second_speakers(talk: Conversation, settings: Settings) -> Examples:
    cells, track = talk.cells, talk.track
    voices = merged([*map(Voice, talk.stats)], touches_of(talk.drafts, cells), SpeakerCount(), settings)
    main = main_speakers(cells, track, [voice.stats for voice in voices], settings)
    main = main[:, main.any(axis=0)]
    speakers = (main.T.astype(float) @ talk.truth).argmax(axis=1)
    speaks = talk.truth[:, speakers] & (talk.truth.sum(axis=1) > 1)[:, None]
    speaks &= speakers != speakers[main.argmax(axis=1), None]
    mask = ~main & (cells.spoken > 0.5)[:, None]
    return chosen(second_speaker_cues(main, cells, track), mask), speaks[mask], np.ones(mask.sum())


def fitted(examples: Iterable[Examples]) -> Weights:
    cues, answers, weights = zip(*examples, strict=True)
    rows = np.concatenate([np.column_stack([*one.values()]) for one in cues])
    model = LogisticRegression(C=30, solver="newton-cholesky")
    model.fit(rows, np.concatenate(answers), np.concatenate(weights))
    values = [*model.coef_[0], *model.intercept_]
    return {name: round(float(value), 3) for name, value in zip([*cues[0], "bias"], values, strict=True)}


def fit(talks: list[Conversation]) -> dict[str, Weights]:
    same_speaker = fitted(examples for talk in talks for examples in pairs(talk))
    settings = replace(Settings(), same_speaker=same_speaker)
    second_speaker = fitted(second_speakers(talk, settings) for talk in talks)
    same_turn = fitted(examples for talk in talks for examples in turn_pairs(talk))
    return {"same_speaker": same_speaker, "second_speaker": second_speaker, "same_turn": same_turn}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+")
    given, rows = parser.parse_args(), json.loads(WEIGHTS.read_text())
    for name in given.models:
        embedder = Embedder.of(read_model(PARAMETERS / name, name))
        rows[embedder.system.encoder.reference] = fit(list(conversations(given.folder, embedder)))
        WEIGHTS.write_text(json.dumps(rows, indent=2) + "\n")
