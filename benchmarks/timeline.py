"""How much speech time `timeline` names correctly, on conversations assembled from a corpus's tests.

    python benchmarks/timeline.py corpora/zh-en [--model MODEL] [--speakers s01,s04,...] [--strangers]
    python benchmarks/timeline.py corpora/zh-en --hours 3     # memory and speed on one long file

Four people take turns of 2 to 10 s with no pause between, each turn in a language drawn at random. Each
person is enrolled in one language. Give `--speakers` that the model was not fitted on.
"""

import argparse
import json
import sys
import tempfile
import time
import wave
from collections import defaultdict
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate

from samevoice.audio import RATE, Audio, decode
from samevoice.conversation import Turn, timeline
from samevoice.corpus.manifests import read_manifest
from samevoice.gallery import Entry, Gallery

PEOPLE, TURNS = 4, 20


@cache
def samples_of(path):
    return np.concatenate(list(decode(Audio(path))))


def spoken_turns(tests, people, rng):
    """Yield (speaker, language, samples) without end. Sound repeats only when a speaker has run out."""
    unsaid = defaultdict(lambda: np.zeros(0, np.float32))
    speaker = None
    while True:
        speaker = str(rng.choice([other for other in people if other != speaker]))
        language = str(rng.choice(sorted(tests[speaker])))
        length = round(rng.uniform(2, 10) * RATE)
        while len(left := unsaid[speaker, language]) < length:
            paths = rng.permutation(tests[speaker][language])
            unsaid[speaker, language] = np.concatenate([left, *map(samples_of, paths)])
        yield speaker, language, left[:length]
        unsaid[speaker, language] = left[length:]


def write_conversation(path, turns, *, count=np.inf, seconds=np.inf):
    """Write turns to a WAV file, and return their (start, end, speaker, language)."""
    truth, position = [], 0.0
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        while len(truth) < count and position < seconds:
            speaker, language, samples = next(turns)
            file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
            truth.append((position, position := position + len(samples) / RATE, speaker, language))
    return truth


def annotated(turns):
    annotation = Annotation()
    for start, end, label in turns:
        annotation[Segment(start, end)] = label
    return annotation


class Scores:
    """Shares of the time, with no collar. All of a conversation counts as speech, short pauses too."""

    def __init__(self):
        self.names, self.languages = IdentificationErrorRate(), IdentificationErrorRate()
        self.voices, self.each, self.labels = DiarizationErrorRate(), [], []

    def add(self, truth, found, enrolled):
        whole = Timeline([Segment(0, truth[-1][1])])
        # For naming, all strangers are one class. The diarisation error shows whether they are kept apart.
        true = annotated((start, end, who if who in enrolled else "?") for start, end, who, _ in truth)
        said = annotated((turn.start, turn.end, turn.speaker if turn.enrolled else "?") for turn in found)
        self.each.append(1 - self.names(true, said, uem=whole))
        said = annotated((turn.start, turn.end, turn.speaker) for turn in found)
        self.voices(annotated(turn[:3] for turn in truth), said, uem=whole)
        said = annotated((turn.start, turn.end, turn.language) for turn in found if turn.language)
        self.languages(
            annotated((start, end, language) for start, end, _, language in truth), said, uem=whole
        )
        self.labels.append(len({turn.speaker for turn in found}))

    def columns(self):
        return {
            "minutes": f"{self.names['total'] / 60:.0f}",
            "named correctly, %": f"{100 * self.names['correct'] / self.names['total']:.1f}",
            "worst conversation, %": f"{100 * min(self.each):.1f}",
            "diarisation error, %": f"{100 * abs(self.voices):.1f}",
            f"voices found, of {PEOPLE}": f"{np.mean(self.labels):.1f}",
            "language right, %": f"{100 * self.languages['correct'] / self.languages['total']:.1f}",
            "language wrong, %": f"{100 * self.languages['confusion'] / self.languages['total']:.1f}",
        }


def print_rows(rows):
    for cells in list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows):
        print(f"| {' | '.join(cells)} |")


def enrol(gallery, recordings, speakers):
    """Enrol each speaker in one language, taking the languages in turn."""
    languages = cycle(sorted({one.language for one in recordings}))
    chosen = dict(zip(speakers, languages, strict=False))
    rows = [one for one in recordings if one.role == "enrol" and chosen.get(one.speaker) == one.language]
    assert all(gallery.enroll_many((Entry(one.speaker, one.path, one.language) for one in rows), force=True))


def accuracy(gallery, tests, members, strangers, count, path):
    rng, scores, seconds = np.random.default_rng(0), Scores(), 0.0
    for _ in range(count):
        outsiders = rng.choice(strangers, min(len(strangers), PEOPLE // 2), replace=False)
        people = [*outsiders, *rng.choice(members, PEOPLE - len(outsiders), replace=False)]
        truth = write_conversation(path, spoken_turns(tests, people, rng), count=TURNS)
        began = time.perf_counter()
        found = timeline(gallery, path).turns
        seconds += time.perf_counter() - began
        scores.add(truth, found, members)
    print_rows([scores.columns() | {"times real time": f"{scores.names['total'] / seconds:.0f}"}])


def long_file(gallery, tests, members, hours, path):
    """Run the command on a tenth of a long conversation, and then on all of it."""
    rng, rows = np.random.default_rng(0), []
    truth = write_conversation(path, spoken_turns(tests, members[:PEOPLE], rng), seconds=3600 * hours)
    for part in truth[: len(truth) // 10], truth:
        command = [sys.executable, "-m", "samevoice", "timeline", gallery.location, path, "--json"]
        began, peak = time.perf_counter(), 0
        with tempfile.TemporaryFile() as printed:
            process = psutil.Popen([*command, "--end", str(part[-1][1])], stdout=printed)
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.05)
            speed = part[-1][1] / (time.perf_counter() - began)
            printed.seek(0)
            found = [Turn(**turn) for turn in json.load(printed)["turns"]]
        (scores := Scores()).add(part, found, members)
        rows.append(scores.columns() | {"times real time": f"{speed:.0f}", "peak MB": f"{peak / 2**20:.0f}"})
    print_rows(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--speakers", type=lambda text: text.split(","))
    parser.add_argument("--strangers", action="store_true", help="two of each four are not enrolled")
    parser.add_argument("--conversations", type=int, default=10)
    parser.add_argument("--hours", type=float)
    arguments = parser.parse_args()
    recordings = read_manifest(arguments.corpus / "manifest.csv")
    tests = defaultdict(lambda: defaultdict(list))
    for one in recordings:
        if one.role == "test":
            tests[one.speaker][one.language].append(one.path)
    speakers = arguments.speakers or sorted(tests)
    strangers = speakers[1::2] if arguments.strangers else []
    members = [speaker for speaker in speakers if speaker not in strangers]
    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery(Path(folder, "gallery.db"), arguments.model) as gallery,
    ):
        enrol(gallery, recordings, members)
        if arguments.hours:
            long_file(gallery, tests, members, arguments.hours, Path(folder, "talk.wav"))
        else:
            accuracy(gallery, tests, members, strangers, arguments.conversations, Path(folder, "talk.wav"))


if __name__ == "__main__":
    main()
