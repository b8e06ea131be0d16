"""Times each command, and the Python call behind it, on a small input and on a large one.

    python benchmarks/interfaces.py corpora/background/manifest.csv

The inputs are sentences from the manifest's last speakers, on which no speed was tuned. The cache starts
empty. Commands include start-up, and Python calls do not. benchmarks/service.py times the HTTP routes.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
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
    """A manifest, and all of its sound joined into one long file; and as long a file of one speaker."""
    with (folder / "list.csv").open("w", newline="") as file:
        rows = [(one.path.resolve(), one.speaker, one.language) for one in recordings]
        csv.writer(file).writerows([("path", "speaker", "language"), *rows])
    samples = np.concatenate([block for one in recordings for block in decode(one.audio)])
    soundfile.write(folder / "long.flac", samples, RATE)
    alone = [block for one in recordings if one.speaker == rows[0][1] for block in decode(one.audio)]
    soundfile.write(folder / "alone.flac", np.resize(np.concatenate(alone), len(samples)), RATE)
    return len(samples) / RATE


def jobs(recordings, folder):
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
    yield "embed", ["embed", *paths, "--output", folder / "x.npz"], lambda: samevoice.embed(paths)
    yield "list", ["list", stored], gallery.speakers
    yield "copy", ["copy", stored, folder / "a.db"], lambda: gallery.copy(folder / "b.db")
    yield "remove", ["remove", stored, name], lambda: gallery.remove(name)
    for model in ("builtin", PHONES):
        label = Path(model).name
        yield f"rebuild to {label}", ["rebuild", stored, "--model", model], lambda m=model: gallery.rebuild(m)
        yield f"identify, {label}", ["identify", stored, *paths], lambda: list(gallery.identify_many(paths))
    training = ["train", "gmm-ubm", "--manifest", listed, "--components", 64, "--output", folder / "ubm"]
    yield "train gmm-ubm", training, lambda: train_model("gmm-ubm", recordings, small)
    adapting = ["adapt", "--manifest", listed, "--output", folder / "adapted"]
    yield "adapt", adapting, lambda: samevoice.adapt(recordings)


def run(arguments):
    done = subprocess.run([sys.executable, "-m", "samevoice", *map(str, arguments)], capture_output=True)
    # A rejected claim and an adaptation that did not help are answers, not failures.
    if done.returncode not in (0, 3) and b"made the model worse" not in done.stderr:
        raise SystemExit(done.stderr.decode())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=samevoice.read_manifest)
    speakers = [own[:3] for own in by_speaker(parser.parse_args().manifest).values() if len(own) >= 3]
    columns, times = ["seconds"], {}
    for count in SPEAKERS.values():
        recordings = [one for own in speakers[-count:] for one in own]
        with tempfile.TemporaryDirectory() as name:
            cache = os.environ["SAMEVOICE_CACHE"] = f"{name}/cache"
            minutes = prepare(recordings, Path(name)) / 60
            columns += [f"command, {minutes:.1f} min", f"Python, {minutes:.1f} min"]
            for job, arguments, call in jobs(recordings, Path(name)):
                for work in (lambda arguments=arguments: run(arguments), call):
                    shutil.rmtree(cache, ignore_errors=True)
                    times.setdefault(job, []).append(f"{median_seconds({job: work}, 1)[job]:.2f}")
    print_table(columns, [[job, *seconds] for job, seconds in times.items()])


if __name__ == "__main__":
    main()
