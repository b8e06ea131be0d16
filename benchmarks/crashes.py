"""Kill -9 processes at random points of enrol, remove and rebuild, and check the gallery after each.

    python benchmarks/crashes.py [--kills 200] [--gallery NEW_FILE_OR_URL]

After every kill the gallery must open, hold each acknowledged change, hold all or none of the one that
was under way, and give the scores that its model gives for those recordings without any database.
"""

import argparse
import os
import random
import select
import signal
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import numpy as np

from samevoice.audio import read_speech
from samevoice.gallery import Gallery
from samevoice.gallery.blobs import speech_digest
from samevoice.gallery.store import Store
from samevoice.models.loading import load_model
from samevoice.models.store import assemble, flatten, save_model

EXAMPLES = Path(__file__).parent.parent / "examples"
OPERATIONS = ("enroll", "remove", "rebuild")
MOST_SPEAKERS = 4


def two_models(folder):
    """builtin, and a copy that differs just enough to need voiceprints of its own."""
    builtin = load_model("builtin")
    settings, arrays = flatten(builtin)
    name = max((name for name in arrays if name.startswith("system.")), key=lambda name: arrays[name].size)
    arrays[name] = arrays[name] * arrays[name].dtype.type(1.01)
    save_model(assemble("", builtin.system.name, settings, arrays), folder)
    return {model.name: model for model in (builtin, load_model(folder))}


class Trial:
    """A state is the name of the model, and the numbers of each speaker's clips."""

    def __init__(self, location, models, seed):
        self.location, self.models, self.rng = location, models, random.Random(seed)
        voices = [read_speech(path) for path in sorted(EXAMPLES.glob("*/*enrol1.opus"))]
        self.clips = [speech.cut(start, start + 2) for speech in voices for start in (0, 2, 4)]
        self.heard = {
            name: [model.represent(clip, enrolling=True) for clip in self.clips]
            for name, model in models.items()
        }
        self.state = "builtin", {"first": frozenset([0, 1])}
        self.run(lambda gallery: gallery.enroll("first", *self.clips[:2]))

    def plan(self, operation):
        """A change, and the state that it leads to."""
        model, speakers = self.state
        if operation == "rebuild":
            (other,) = self.models.keys() - {model}
            return lambda gallery: gallery.rebuild(self.models[other]), (other, speakers)
        name = self.rng.choice(sorted(speakers))
        if operation == "remove":
            rest = {who: clips for who, clips in speakers.items() if who != name}
            return lambda gallery: gallery.remove(name), (model, rest)
        if len(speakers) < MOST_SPEAKERS or len(speakers[name]) > 4:
            name = f"{self.rng.getrandbits(48):x}"
        had = speakers.get(name, frozenset())
        new = self.rng.sample(sorted(set(range(len(self.clips))) - had), 2)
        after = model, speakers | {name: had.union(new)}
        return lambda gallery: gallery.enroll(name, *(self.clips[i] for i in new), force=True), after

    def run(self, change, kill_after=30):
        """Make a change in a child process. Returns whether it was acknowledged, and the time taken."""
        listen, tell = os.pipe()
        if (child := os.fork()) == 0:
            try:
                gallery = Gallery(self.location, self.models[self.state[0]])
                os.write(tell, b"+")
                change(gallery)
                os.write(tell, b"!")
                time.sleep(60)
            except BaseException:
                traceback.print_exc()
                os.write(tell, b"?")
            finally:
                os._exit(1)
        os.close(tell)
        os.read(listen, 1)
        start = time.perf_counter()
        select.select([listen], [], [], kill_after)
        seconds = time.perf_counter() - start
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        answer = os.read(listen, 1)
        os.close(listen)
        if answer == b"?":
            raise SystemExit("a change failed")
        return answer == b"!", seconds

    def settle(self, allowed):
        """Find which of the allowed states the gallery is in."""
        store = Store(self.location)
        # The write lock waits for a server to finish a commit that it had already received.
        with store.transaction(write=True) as transaction:
            number = {speech_digest(clip): index for index, clip in enumerate(self.clips)}
            stored = {
                name: frozenset(
                    number[speech_digest(transaction.speech(name, key))]
                    for key in transaction.languages(name)
                )
                for name in transaction.revisions()
            }
            self.state = transaction.header.model, stored
        store.close()
        if self.state not in allowed:
            raise SystemExit(f"found {self.state}, expected one of {allowed}")
        model, heard = self.models[self.state[0]], self.heard[self.state[0]]
        prints = [model.voiceprint([(heard[i], None) for i in stored[name]]) for name in sorted(stored)]
        with Gallery(self.location, model) as gallery:
            np.testing.assert_allclose(
                gallery.match(heard).scores, model.score(heard, model.batch(prints)), atol=0.01
            )

    def complete(self, operation):
        change, after = self.plan(operation)
        _, seconds = self.run(change)
        self.settle([after])
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--gallery", help="where to make the gallery; a temporary file by default")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        location = arguments.gallery or f"{folder}/crashes.db"
        with Gallery(location) as gallery:
            if gallery.exists():
                raise SystemExit(f"{gallery.location} already holds a gallery")
        trial = Trial(location, two_models(Path(folder, "model")), arguments.seed)
        durations = {operation: trial.complete(operation) for operation in OPERATIONS}
        counts = {operation: Counter() for operation in OPERATIONS}
        kills = 0
        while kills < arguments.kills:
            operation = OPERATIONS[kills % len(OPERATIONS)]
            while not 2 <= len(trial.state[1]) <= MOST_SPEAKERS:
                needed = "enroll" if len(trial.state[1]) < 2 else "remove"
                durations[needed] = trial.complete(needed)
            before, (change, after) = trial.state, trial.plan(operation)
            # Most of the writing is near the end.
            delay = 1.2 * durations[operation] * trial.rng.random() ** 0.6
            acknowledged, seconds = trial.run(change, delay)
            journal = Path(f"{location}-journal").exists()
            trial.settle([after] if acknowledged else [before, after])
            if acknowledged:
                durations[operation] = seconds
                counts[operation]["acknowledged"] += 1
            else:
                kills += 1
                durations[operation] *= 1.05  # or kills would never reach the end of a slower one
                counts[operation].update(killed=1, journal=journal, done=trial.state == after)

    print("| operation | killed before returning | leaving a journal | found done | killed after returning |")
    print("|---|---|---|---|---|")
    for operation, count in counts.items():
        cells = (count[column] for column in ("killed", "journal", "done", "acknowledged"))
        print(f"| {operation} | {' | '.join(map(str, cells))} |")
    print("\nThe gallery opened every time, and nothing acknowledged was lost.")


if __name__ == "__main__":
    main()
