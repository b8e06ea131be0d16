"""`timeline` beside its peers, on a folder of recordings with a reference.rttm.

    python -m benchmarks.timeline FOLDER [--model MODEL] [--peers sherpa-onnx.json senko.json] [--names]
    python -m benchmarks.timeline FOLDER --hours 3     # memory and speed on one long file

FOLDER is corpora/meetings, or comes from benchmarks/conversations.py. The peers' files come from
benchmarks/diarisation_peers.py. Time is processor time on one core, after loading and a first recording.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import soundfile
from pyannote.core import Annotation, Segment
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

from benchmarks.timing import print_table
from samevoice import Audio, AudioError, Model, load_model, read_manifest, timeline
from samevoice.audio import RATE
from samevoice.gallery import Lineup

LEAST_ENROLMENT = 4  # seconds
RULES = {"strict": {}, "lenient": {"collar": 0.5, "skip_overlap": True}}  # pyannote's collar is both sides


@dataclass(frozen=True)
class Members:
    """Stands in for a gallery, since every recording needs one of its own."""

    model: Model
    voiceprints: dict

    def recordings(self, _):
        return []

    def lineup(self) -> Lineup:
        names = sorted(self.voiceprints)
        return Lineup(self.model, names, self.model.batch([self.voiceprints[name] for name in names]))


def turns_of(path, gallery=None, **options):
    try:
        return timeline(gallery, path, **options).turns
    except AudioError:  # no speech
        return []


def ours(paths, model, counts):
    """In the form of the peers' files."""
    turns_of(paths[0], model=model)
    began = time.process_time()
    found = {path.stem: turns_of(path, model=model, speakers=counts.get(path.stem)) for path in paths}
    turns = {name: [(one.start, one.end, one.speaker) for one in own] for name, own in found.items()}
    return {"seconds": time.process_time() - began, "turns": turns}


def errors(references, turns):
    """The diarisation error by each rule, the lenient one's parts, and how often the count is right."""
    metrics, counted = {name: DiarizationErrorRate(**rule) for name, rule in RULES.items()}, []
    for name, reference in references.items():
        said = Annotation()
        for number, (start, end, speaker) in enumerate(turns[name]):
            said[Segment(start, end), number] = speaker
        for metric in metrics.values():
            metric(reference, said.support())
        counted.append(len(said.labels()) == len(reference.labels()))
    lenient = metrics["lenient"]
    parts = [lenient[part] / lenient["total"] for part in ("missed detection", "false alarm", "confusion")]
    return [f"{100 * share:.1f}" for share in (*map(abs, metrics.values()), *parts, np.mean(counted))]


def diarisation(folder, references, model, peers, told):
    paths = [folder / f"{name}.flac" for name in references]
    counts = {name: len(one.labels()) for name, one in references.items() if told}
    systems = {model.name: ours(paths, model, counts)} | {
        one.stem: json.loads(one.read_text()) for one in peers
    }
    print(f"{sum(soundfile.info(path).duration for path in paths) / 60:.0f} minutes")
    columns = ["", *RULES, "missed", "false", "confused", "count right", "processor seconds"]
    rows = [
        [name, *errors(references, one["turns"]), f"{one['seconds']:.1f}"] for name, one in systems.items()
    ]
    print_table(columns, rows)
    kinds = defaultdict(dict)
    for name, reference in references.items():
        kinds[re.sub(r"\d", "", name)][name] = reference
    rows = [
        [kind, *(", ".join(errors(own, one["turns"])[:2]) for one in systems.values())]
        for kind, own in kinds.items()
    ]
    print_table(["strict, lenient", *systems], rows)


def alone(reference, speaker):
    """The times at which only this speaker speaks."""
    return reference.label_timeline(speaker).support().extrude(reference.get_overlap())


def galleries(folder, references, model) -> Iterator[tuple[str, Members]]:
    """Each recording with its galleries, in which each speaker is now a member and now a stranger."""

    def voiceprint(audio):
        return model.voiceprint([(model.represent(audio, enrolling=True), None)])

    if (folder / "enrol.csv").exists():
        everybody = [(one.speaker, voiceprint(one.path)) for one in read_manifest(folder / "enrol.csv")]
        for half in range(2):  # the polyglots of the tuning set are enrolled under other names
            yield from (
                (name, Members(model, dict(everybody[half::2]))) for name in references if "poly" not in name
            )
        return
    said = defaultdict(dict)
    for name, reference in references.items():
        samples = soundfile.read(folder / f"{name}.flac", dtype="float32")[0]
        for speaker in reference.labels():
            own = alone(reference, speaker)
            if own.duration() >= LEAST_ENROLMENT:
                parts = [samples[int(part.start * RATE) : int(part.end * RATE)] for part in own]
                said[speaker][name] = own.duration(), voiceprint(Audio(np.concatenate(parts), RATE))
    for name, reference in references.items():
        elsewhere = {who: [one for where, one in own.items() if where != name] for who, own in said.items()}
        members = {who: max(own, key=lambda one: one[0])[1] for who, own in elsewhere.items() if own}
        for absent in [None, *sorted(members.keys() & reference.labels())]:
            yield name, Members(model, {who: one for who, one in members.items() if who != absent})


def naming(folder, references, model):
    seconds = Counter()
    for name, members in galleries(folder, references, model):
        turns = turns_of(folder / f"{name}.flac", members)
        for speaker in references[name].labels():
            own, member = alone(references[name], speaker), speaker in members.voiceprints
            seconds[member] += own.duration()
            for turn in turns:
                answer = "right" if turn.speaker == speaker else "wrong" if turn.enrolled else "stranger"
                seconds[member, answer] += own.crop(Segment(turn.start, turn.end)).duration()
    answers = "right", "wrong", "stranger"
    rows = [
        [
            who,
            f"{seconds[member]:.0f}",
            *(f"{100 * seconds[member, one] / seconds[member]:.1f}" for one in answers),
        ]
        for who, member in (("members", True), ("strangers", False))
    ]
    print_table(["speech of", "seconds", "own name, %", "another's name, %", "a stranger's label, %"], rows)


def long_file(folder, model, hours):
    """Run the command on a tenth of the recordings end to end, and then on all of them."""
    with tempfile.TemporaryDirectory() as scratch:
        with soundfile.SoundFile(path := Path(scratch, "talk.wav"), "w", RATE, 1) as file:
            for part in cycle(sorted(folder.glob("*.flac"))):
                file.write(soundfile.read(part)[0])
                if file.frames >= hours * 3600 * RATE:
                    break
        rows = []
        for seconds in 360 * hours, 3600 * hours:
            command = ["-m", "samevoice", "timeline", path, "--model", model.name, "--end", str(seconds)]
            process, peak = psutil.Popen([sys.executable, *command], stdout=subprocess.DEVNULL), 0
            while process.poll() is None:
                peak, used = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
                time.sleep(0.05)
            assert process.returncode == 0
            rows.append([f"{seconds / 60:.0f}", f"{used:.0f}", peak // 2**20])
    print_table(["minutes", "processor seconds", "peak MB"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--peers", type=Path, nargs="+", default=[])
    parser.add_argument("--told", action="store_true", help="give samevoice the number of speakers")
    parser.add_argument("--names", action="store_true", help="measure naming, and not diarisation")
    parser.add_argument("--hours", type=float)
    given = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    warnings.filterwarnings("ignore", "'uem' was approximated")
    references, model = load_rttm(given.folder / "reference.rttm"), load_model(given.model)
    if given.hours:
        long_file(given.folder, model, given.hours)
    elif given.names:
        naming(given.folder, references, model)
    else:
        diarisation(given.folder, references, model, given.peers, given.told)


if __name__ == "__main__":
    main()
