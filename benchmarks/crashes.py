"""Kill -9 processes at random points of every kind of change, and check the gallery after each.

    python benchmarks/crashes.py [--kills 200] [--gallery NEW_FILE_OR_URL] [--only migrate,merge]

After every kill the gallery must open, hold each acknowledged change, hold all or none of the one that
was under way, and give the scores that its model gives for those recordings without any database.
"""

import argparse
import os
import random
import select
import shutil
import signal
import sqlite3
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sqlalchemy import MetaData, NullPool, create_engine, make_url

from samevoice.audio import read_speech
from samevoice.corpus.manifests import read_manifest
from samevoice.gallery import Gallery, schema
from samevoice.gallery.blobs import speech_digest
from samevoice.gallery.derivation import representation_of
from samevoice.gallery.exporting import MANIFEST
from samevoice.gallery.store import Store
from samevoice.models.loading import load_model
from samevoice.models.store import assemble, flatten, save_model

ROOT = Path(__file__).parent.parent
FORMAT_1 = ROOT / "tests/gallery/stored/format-1.db"
OPERATIONS = "migrate enroll relabel move remove-recording rename merge export remove rebuild"
MOST_SPEAKERS = 4


class Kept(NamedTuple):
    speaker: str
    digest: str
    language: str | None = None
    label: str | None = None


class State(NamedTuple):
    format: int
    model: str
    last_id: int
    recordings: dict[int, Kept]

    @property
    def speakers(self):
        return sorted({one.speaker for one in self.recordings.values()})

    def having(self, changes, **others):
        """With some recordings replaced, added, or removed where they map to None."""
        recordings = {id: one for id, one in (self.recordings | changes).items() if one}
        return self._replace(format=schema.FORMAT, recordings=recordings, **others)


def load_stored(path, location):
    """Put a stored SQLite gallery at a location, with its tables as they are, over any that is there."""
    if not location.startswith("postgres"):
        shutil.copy(path, location)
        return
    file = create_engine("sqlite://", creator=lambda: sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True))
    server = create_engine(make_url(location).set(drivername="postgresql+psycopg"), poolclass=NullPool)
    with file.connect() as source, server.begin() as target:
        (stored := MetaData()).reflect(source)
        schema.metadata.drop_all(target)
        for table in stored.sorted_tables:
            for column in table.columns:
                column.type, column.autoincrement = column.type.as_generic(), False
            table.create(target)
            if rows := source.execute(table.select()).mappings().all():
                target.execute(table.insert(), rows)
    file.dispose()


def journal_of(location):
    """When SQLite's journal was last written. One with nothing to undo stays until the next change."""
    path = Path(f"{location}-journal")
    return path.stat().st_mtime_ns if path.exists() else None


def two_models(folder):
    """builtin, and a copy that differs just enough to need voiceprints of its own."""
    builtin = load_model("builtin")
    settings, arrays = flatten(builtin)
    name = max((name for name in arrays if name.startswith("system.")), key=lambda name: arrays[name].size)
    arrays[name] = arrays[name] * arrays[name].dtype.type(1.01)
    save_model(assemble("", builtin.system.name, settings, arrays), folder)
    return {model.name: model for model in (builtin, load_model(folder))}


class Trial:
    def __init__(self, location, folder, seed):
        self.location, self.export, self.rng = location, folder / "export", random.Random(seed)
        self.models = two_models(folder / "model")
        voices = [read_speech(path) for path in sorted(ROOT.glob("examples/*/*enrol1.opus"))]
        clips = [speech.cut(start, start + 2.4) for speech in voices for start in (0, 2, 4, 6)]
        self.clips = {speech_digest(clip): clip for clip in clips}
        self.heard = {}  # by model and digest
        self.start_again()

    def start_again(self):
        load_stored(FORMAT_1, self.location)
        self.state = self.read()

    def prepare(self, operation):
        if operation == "migrate":
            self.start_again()
        while len(self.state.speakers) < 2:
            self.complete("enroll")
        while len(self.state.speakers) > MOST_SPEAKERS or len(self.state.recordings) > len(self.clips) - 4:
            self.complete("remove")
            self.prepare(None)
        shutil.rmtree(self.export, ignore_errors=True)

    def plan(self, operation):
        """A change, and the state that it leads to."""
        state, rng = self.state, self.rng
        id, fresh = (
            rng.choice(sorted(state.recordings)) if state.recordings else None,
            f"{rng.getrandbits(48):x}",
        )
        if operation == "enroll":
            name = rng.choice([fresh, *state.speakers[: 1 if len(state.speakers) > 1 else 0]])
            new = rng.sample(sorted(self.clips.keys() - {one.digest for one in state.recordings.values()}), 2)
            added = {state.last_id + 1 + place: Kept(name, digest) for place, digest in enumerate(new)}
            after = state.having(added, last_id=state.last_id + 2)
            return lambda gallery: gallery.enroll(name, *map(self.clips.get, new), force=True), after
        chosen = state.recordings[id]
        name, other = (
            chosen.speaker,
            rng.choice([one for one in state.speakers if one != chosen.speaker] or [fresh]),
        )
        own = {id: one for id, one in state.recordings.items() if one.speaker == name}
        (model,) = self.models.keys() - {state.model}

        def moved(to):
            return state.having({id: one._replace(speaker=to) for id, one in own.items()})

        return {
            # The least change that there is, so that the migration is most of the work.
            "migrate": (lambda gallery: gallery.rename(name, name), state.having({})),
            "relabel": (
                lambda gallery: gallery.relabel(id, label=fresh, language="de"),
                state.having({id: chosen._replace(label=fresh, language="de")}),
            ),
            "move": (
                lambda gallery: gallery.relabel(id, speaker=other),
                state.having({id: chosen._replace(speaker=other)}),
            ),
            "remove-recording": (lambda gallery: gallery.remove_recordings(id), state.having({id: None})),
            "rename": (lambda gallery: gallery.rename(name, fresh), moved(fresh)),
            "merge": (lambda gallery: gallery.merge(other, name), moved(other)),
            "export": (lambda gallery: gallery.export(self.export), state),
            "remove": (lambda gallery: gallery.remove(name), state.having(dict.fromkeys(own))),
            "rebuild": (lambda gallery: gallery.rebuild(self.models[model]), state._replace(model=model)),
        }[operation]

    def run(self, change, kill_after=60):
        """Make a change in a child process. Returns whether it was acknowledged, and the time taken."""
        listen, tell = os.pipe()
        if (child := os.fork()) == 0:
            try:
                gallery = Gallery(self.location, self.models[self.state.model])
                gallery.exists()  # so that kills fall on the change, and not on connecting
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

    def read(self):
        # The write lock waits for a server to finish a commit that it had already received.
        with (
            closing(Store(self.location)) as store,
            store.transaction(write=True, any_format=True) as transaction,
        ):
            transaction.check_keys()
            name, recordings = transaction.header.model, {}
            for one in transaction.catalogue.recordings():
                speech = transaction.speech(one.speaker, one.digest)  # checked against its digest
                if (name, one.digest) not in self.heard:
                    self.heard[name, one.digest] = representation_of(self.models[name], speech)
                recordings[one.id] = Kept(one.speaker, one.digest, one.language, one.label)
            return State(transaction.format, name, transaction.catalogue.last_id(), recordings)

    def settle(self, allowed):
        """Find which of the allowed states the gallery is in."""
        state = self.state = self.read()
        if state not in allowed:
            raise SystemExit(f"found {state}, expected one of {allowed}")
        model, kept = self.models[state.model], state.recordings.values()
        heard = {one: self.heard[state.model, one.digest] for one in kept}
        prints = [
            model.voiceprint([(heard[one], one.language) for one in kept if one.speaker == name])
            for name in state.speakers
        ]
        with Gallery(self.location, model) as gallery:
            match = gallery.match(tests := list(heard.values()))
            np.testing.assert_equal(match.speakers, state.speakers)
            np.testing.assert_allclose(match.scores, model.score(tests, model.batch(prints)), atol=0.01)
            if (self.export / MANIFEST).exists():
                exported = [one.path.read_bytes() for one in read_manifest(self.export / MANIFEST)]
                if exported != [gallery.wav(id) for id in sorted(state.recordings)]:
                    raise SystemExit("an export has a manifest, but is not whole")
        shutil.rmtree(self.export, ignore_errors=True)

    def complete(self, operation):
        change, after = self.plan(operation)
        _, seconds = self.run(change)
        self.settle([after])
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--gallery", help="where to make the gallery; a temporary file by default")
    parser.add_argument("--only", default=OPERATIONS.replace(" ", ","), help="some of %(default)s")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    operations = arguments.only.split(",")
    with tempfile.TemporaryDirectory() as folder:
        location = arguments.gallery or f"{folder}/crashes.db"
        with Gallery(location) as gallery:
            if gallery.exists():
                raise SystemExit(f"{gallery.location} already holds a gallery")
        trial = Trial(location, Path(folder), arguments.seed)
        durations, counts, kills = {}, {operation: Counter() for operation in operations}, 0
        while kills < arguments.kills:
            operation = operations[kills % len(operations)]
            trial.prepare(operation)
            if operation not in durations:
                durations[operation] = trial.complete(operation)
                continue
            before, (change, after) = trial.state, trial.plan(operation)
            # Most of the writing is near the end.
            delay = 1.2 * durations[operation] * trial.rng.random() ** 0.6
            stale = journal_of(location)
            acknowledged, seconds = trial.run(change, delay)
            journal = journal_of(location) not in (None, stale)
            trial.settle([after] if acknowledged else [before, after])
            if acknowledged:
                durations[operation] = seconds
                counts[operation]["acknowledged"] += 1
            else:
                kills += 1
                durations[operation] *= 1.05  # or kills would never reach the end of a slower one
                counts[operation].update(
                    killed=1, journal=int(journal), done=int(trial.state == after != before)
                )

    print("| operation | killed before returning | leaving a journal | found done | killed after returning |")
    print("|---|---|---|---|---|")
    for operation, count in counts.items():
        cells = (count[column] for column in ("killed", "journal", "done", "acknowledged"))
        print(f"| {operation} | {' | '.join(map(str, cells))} |")
    print("\nThe gallery opened every time, and nothing acknowledged was lost.")


if __name__ == "__main__":
    main()
