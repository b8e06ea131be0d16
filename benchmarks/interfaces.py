"""Times each command, and the Python call behind it, on a small input and on a large one.

    python benchmarks/interfaces.py corpora/background/manifest.csv [--only REGEX]

The recordings are sentences from the manifest's last speakers, on which no speed was tuned. The commands
that look after a gallery get synthetic ones. The cache starts empty. Commands include start-up, and Python
calls do not. benchmarks/service.py times the HTTP routes.
"""

import argparse
import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
import synthetic_gallery
from timing import median_seconds, print_table

import samevoice
from samevoice.audio import RATE, decode
from samevoice.gallery import Entry, Gallery
from samevoice.models.development import by_speaker
from samevoice.models.training import train_model
from samevoice.systems.base import Options

SPEAKERS = {"small": 6, "large": 60}  # with three recordings each
PHONES = Path(__file__).parent.parent / "tests/models/stored/format-1/pr-norm"


def prepare(recordings, folder):
    """A manifest; all of its sound in one file, as a call and with subtitles; as long a file of one voice."""
    with (folder / "list.csv").open("w", newline="") as file:
        rows = [(one.path.resolve(), one.speaker, one.language) for one in recordings]
        csv.writer(file).writerows([("path", "speaker", "language"), *rows])
    samples = np.concatenate([block for one in recordings for block in decode(one.audio)])
    soundfile.write(folder / "long.flac", samples, RATE)
    soundfile.write(folder / "long.wav", samples, RATE)
    first_party = np.arange(len(samples)) // (10 * RATE) % 2 == 0
    soundfile.write(folder / "call.wav", np.c_[samples * first_party, samples * ~first_party], RATE)
    clock = [f"00:{at // 60:02}:{at % 60:02},000" for at in range(0, len(samples) // RATE, 3)]
    cues = (
        f"{number}\n{start} --> {end}\nWords.\n\n" for number, (start, end) in enumerate(pairwise(clock), 1)
    )
    (folder / "long.srt").write_text("".join(cues))
    alone = [block for one in recordings if one.speaker == rows[0][1] for block in decode(one.audio)]
    soundfile.write(folder / "alone.flac", np.resize(np.concatenate(alone), len(samples)), RATE)
    return len(samples) / RATE


def audio_jobs(recordings, folder):
    """Each job's name, its command and its Python call. Later ones use the galleries of earlier ones."""
    listed, long, stored = folder / "list.csv", folder / "long.flac", folder / "command.db"
    paths, name = [one.path for one in recordings], recordings[0].speaker
    entries = [Entry(one.speaker, one.path, one.language) for one in recordings]
    gallery, small = Gallery(folder / "python.db", "campplus"), Options(components=64)
    yield "enroll", ["enroll", stored, "--manifest", listed], lambda: gallery.enroll_many(entries)
    yield "identify, each clip", ["identify", stored, *paths], lambda: list(gallery.identify_many(paths))
    alone = folder / "alone.flac"
    yield "verify, one long file", ["verify", stored, name, alone], lambda: gallery.verify(name, alone)
    yield "compare, with that file", ["compare", paths[0], alone], lambda: samevoice.compare(paths[0], alone)
    yield "speech", ["speech", long], lambda: samevoice.find_speech(long)
    yield "timeline", ["timeline", stored, long], lambda: samevoice.timeline(gallery, long)
    yield from timeline_jobs(gallery, stored, folder)
    yield "group", ["group", *paths], lambda: samevoice.group(paths)
    yield "embed", ["embed", *paths, "--output", folder / "x.npz"], lambda: samevoice.embed(paths)
    for model in ("builtin", PHONES):
        label = Path(model).name
        yield f"rebuild to {label}", ["rebuild", stored, "--model", model], lambda m=model: gallery.rebuild(m)
        yield f"identify, {label}", ["identify", stored, *paths], lambda: list(gallery.identify_many(paths))
    training = ["train", "gmm-ubm", "--manifest", listed, "--components", 64, "--output", folder / "ubm"]
    yield "train gmm-ubm", training, lambda: train_model("gmm-ubm", recordings, small)
    adapting = ["adapt", "--manifest", listed, "--output", folder / "adapted"]
    yield "adapt", adapting, lambda: samevoice.adapt(recordings)


def timeline_jobs(gallery, stored, folder):
    long, call, words = folder / "long.wav", folder / "call.wav", folder / "long.srt"
    timeline, samples = samevoice.timeline, soundfile.read(long, dtype="int16")[0]

    def live():
        following = samevoice.LiveTimeline(gallery)
        for chunk in np.array_split(samples, len(samples) * 10 // RATE):
            following.feed(chunk)

    def enrol():
        with Gallery(shutil.copy(gallery.location, folder / "strangers.db")) as own:
            samevoice.enroll_stranger(own, long, timeline(None, long), "Stranger 1", "new", force=True)

    yield (
        "timeline, no gallery, --speakers",
        ["timeline", long, "--speakers", 4],
        lambda: timeline(None, long, speakers=4),
    )
    yield (
        "timeline --channel all",
        ["timeline", stored, call, "--channel", "all"],
        lambda: timeline(gallery, call, by_channel=True),
    )
    yield (
        "timeline --transcript",
        ["timeline", stored, long, "--transcript", words],
        lambda: samevoice.read_transcript(words).named(timeline(gallery, long)),
    )
    synthetic_gallery.fill(others := folder / "others.db", "campplus", 2, recordings=1)
    yield "timeline --enroll", ["timeline", others, long, "--enroll", "Stranger 1=new", "--force"], enrol
    yield "timeline --live", ["timeline", stored, long, "--live"], live


def gallery_jobs(speakers, folder):
    stored = folder / "command.db"
    synthetic_gallery.fill(stored, "campplus", speakers, recordings=3)
    gallery = Gallery(shutil.copy(stored, folder / "python.db"))
    gallery.exists()
    one, two, three, four = (f"synthetic {number}" for number in range(1, 5))
    yield "list", ["list", stored], gallery.speakers
    yield "recordings", ["recordings", stored], gallery.recordings
    yield "play", ["play", stored, 1], lambda: gallery.wav(1)
    yield "check", ["check", stored], gallery.check
    yield "relabel", ["relabel", stored, 1, "--language", "fr"], lambda: gallery.relabel(1, language="fr")
    yield "rename", ["rename", stored, one, "new"], lambda: gallery.rename(one, "new")
    yield "merge", ["merge", stored, two, three], lambda: gallery.merge(two, three)
    yield "export", ["export", stored, "--output", folder / "a"], lambda: gallery.export(folder / "b")
    yield "copy", ["copy", stored, folder / "a.db"], lambda: gallery.copy(folder / "b.db")
    yield "remove --recording", ["remove", stored, "--recording", 2], lambda: gallery.remove_recordings(2)
    yield "remove", ["remove", stored, four], lambda: gallery.remove(four)


def run(arguments):
    done = subprocess.run([sys.executable, "-m", "samevoice", *map(str, arguments)], capture_output=True)
    # A rejected claim and an adaptation that did not help are answers, not failures.
    if done.returncode not in (0, 3) and b"made the model worse" not in done.stderr:
        raise SystemExit(done.stderr.decode())


def compare(inputs, only):
    """Each input takes a folder, and gives its description and its jobs."""
    columns, times = ["seconds"], {}
    for prepared in inputs:
        with tempfile.TemporaryDirectory() as name:
            cache = os.environ["SAMEVOICE_CACHE"] = f"{name}/cache"
            size, jobs = prepared(Path(name))
            columns += [f"command, {size}", f"Python, {size}"]
            for job, arguments, call in jobs:
                for work in (partial(run, arguments), call) if re.fullmatch(f"enroll|{only}", job) else ():
                    shutil.rmtree(cache, ignore_errors=True)
                    times.setdefault(job, []).append(f"{median_seconds({job: work}, 1)[job]:.2f}")
    print_table(columns, [[job, *seconds] for job, seconds in times.items()])
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=samevoice.read_manifest)
    parser.add_argument("--only", default=".*", metavar="REGEX", help="the jobs to time, besides enroll")
    parser.add_argument("--part", choices=["audio", "gallery"])
    arguments = parser.parse_args()
    speakers = [own[:3] for own in by_speaker(arguments.manifest).values() if len(own) >= 3]

    def audio(count, folder):
        recordings = [one for own in speakers[-count:] for one in own]
        return f"{prepare(recordings, folder) / 60:.1f} min", audio_jobs(recordings, folder)

    def gallery(count, folder):
        return f"{count:,} speakers", gallery_jobs(count, folder)

    for part, sizes in (audio, SPEAKERS), (gallery, synthetic_gallery.SPEAKERS):
        if arguments.part in (None, part.__name__):
            compare([partial(part, count) for count in sizes.values()], arguments.only)


if __name__ == "__main__":
    main()
