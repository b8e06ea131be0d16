"""Measure what enrolment lets in and refuses, and what `check` finds, on real speech.

    python -m benchmarks.door corpora/background/manifest.csv --kept-out --model builtin
    python -m benchmarks.door corpora/zh-en/manifest.csv --model fold1 --speakers s02,s05,...

Each person is enrolled alone, from up to two recordings in one language, so no other speaker helps to tell
a wrong one. Wrong people come from the same source and language where there are any. The telephone is a GSM
line with noise, of a kind that no model was fitted on. Give speakers that the model was not fitted on.
"""

import argparse
import csv
import random
import shutil
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.timing import print_table
from recipes.material.speakers import TESTING, is_kept_out, third_of
from recipes.material.unseen_channels import telephone
from samevoice import Audio, AudioError, Entry, Gallery, Speech, load_model, read_manifest, read_speech
from samevoice.audio import RATE
from samevoice.gallery import OddRecording, SamePerson, preparation
from samevoice.gallery.door import MIN_SPEAKER_SECONDS
from samevoice.models.development import by_speaker

WRONG_PEOPLE = 3  # for each name
OFFERED = 2  # recordings of each kind


@dataclass(eq=False)
class Person:
    name: str
    domain: tuple[str, str]
    enrolled: list[Speech]
    same: list[Speech]  # further recordings in that language
    other: list[Speech]  # and in others


def usable(model, recordings, count):
    """The first few that pass for one voice, since it is not that check which is measured here."""
    found = []
    for one in recordings:
        if len(found) < count:
            with suppress(AudioError):
                preparation.prepare(model, False, Entry("anybody", speech := one.speech()))
                found.append(speech)
    return found


def people_of(manifest, model, chosen):
    with manifest.open(newline="", encoding="utf-8") as file:
        sources = {row["speaker"]: row.get("source", "") for row in csv.DictReader(file)}
    for number, (name, recordings) in enumerate(by_speaker(read_manifest(manifest)).items()):
        if not chosen(recordings):
            continue
        counts = Counter(one.language for one in recordings)
        most = [language for language, count in counts.items() if count == max(counts.values())]
        language = most[number % len(most)]
        own = usable(model, [one for one in recordings if one.language == language], 2 + OFFERED)
        other = usable(model, [one for one in recordings if one.language != language], OFFERED)
        if sum(one.seconds for one in own[:2]) >= MIN_SPEAKER_SECONDS:
            yield Person(name, (sources[name], language), own[:2], own[2:], other)


@cache
def called(speech):
    """The same speech on a telephone, or None if too little of it is then heard."""
    with suppress(AudioError):
        return read_speech(Audio(telephone(speech.samples, np.random.default_rng(len(speech.pcm))), RATE))
    return None


class Trial:
    def __init__(self, model, folder):
        self.model, self.folder, self.results = model, folder, defaultdict(list)

    @contextmanager
    def gallery(self, start=None):
        (path := self.folder / "trial.db").unlink(missing_ok=True)
        if start:
            shutil.copy(start, path)
        with Gallery(path, self.model) as gallery:
            yield gallery

    def count(self, row, happened):
        self.results[row].append(bool(happened))

    def add_to_a_name(self, person, wrong):
        (base := self.folder / "base.db").unlink(missing_ok=True)
        with Gallery(base, self.model) as gallery:
            gallery.enroll(person.name, *person.enrolled, force=True)
        for kind, recordings in ("the same language", person.same), ("another language", person.other):
            for line, speeches in ("", recordings), (" on a telephone", map(called, recordings)):
                for speech in filter(None, speeches):
                    with self.gallery(base) as gallery:
                        self.count(
                            f"the same person in {kind}{line}: let in", offer(gallery, person, speech)[0]
                        )
        for other in wrong:
            for line, speech in ("", other.enrolled[0]), (" on a telephone", called(other.enrolled[0])):
                if speech:
                    with self.gallery(base) as gallery:
                        (taken,) = offer(gallery, person, speech)
                        self.count(f"a wrong person{line}: refused", not taken)
                        if not line:
                            passes = taken and gallery.verify(person.name, (other.same or other.enrolled)[-1])
                            self.count("a wrong person: let in, and then verified under the name", passes)

    def enrol_first(self, person, wrong):
        if len(person.enrolled) == 2:
            with self.gallery() as gallery:
                odd, *right = offer(gallery, person, wrong[0].enrolled[0], *person.enrolled)
                self.count("first enrolment, one wrong file of three: it is refused", not odd)
                self.count("first enrolment, one wrong file of three: the other two go in", all(right))
        with self.gallery() as gallery:
            outcomes = offer(gallery, person, *person.enrolled, *person.other)
            self.count(
                f"first enrolment, all right{', two languages' * bool(person.other)}: all go in",
                all(outcomes),
            )

    def crowd(self, people, wrong_for):
        """One gallery of everybody. A quarter then get a wrong recording, and a quarter a second name."""
        with self.gallery() as gallery:
            for person in people:
                first = gallery.enroll(person.name, *person.enrolled, *person.same[:1], force=True)
                self.count(
                    "a new voice: warned to match somebody",
                    any("sounds like" in (one.warning or "") for one in first),
                )
            planted, twins = set(), set()
            for person in people[::4]:
                spare = [one.same[-1] for one in wrong_for[person] if len(one.same) > 1]
                planted |= {
                    one.recording
                    for speech in spare[:1]
                    for one in gallery.enroll(person.name, speech, force=True)
                }
            for person in people[1::4]:
                speeches = person.other or person.same[1:]
                if sum(one.seconds for one in speeches) >= MIN_SPEAKER_SECONDS:
                    again = gallery.enroll(f"{person.name} again", *speeches, force=True)
                    twins.add((person.name, f"{person.name} again"))
                    self.count(
                        "a second name: warned whom it matches",
                        any(f"like {person.name}" in (one.warning or "") for one in again),
                    )
            findings = gallery.check()
            odd = {one.recording.id for one in findings if isinstance(one, OddRecording)}
            pairs = {one.speakers for one in findings if isinstance(one, SamePerson)}
            for one in gallery.recordings():
                self.count(
                    f"check, a {'wrong' if one.id in planted else 'right'} recording: reported", one.id in odd
                )
            for pair in twins:
                self.count("check, one person under two names: reported", pair in pairs)
            for person in people:
                self.count(
                    "check, a person: taken for somebody else",
                    any(person.name in pair for pair in pairs - twins),
                )


def offer(gallery, person, *speeches):
    return gallery.enroll_many(Entry(person.name, one) for one in speeches)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--model", default="campplus")
    parser.add_argument("--speakers", help="names with commas between them; everybody by default")
    parser.add_argument(
        "--kept-out", action="store_true", help="only those that no ready model was fitted on"
    )
    given = parser.parse_args()

    def chosen(recordings):
        name, multilingual = recordings[0].speaker, len({one.language for one in recordings}) > 1
        if given.kept_out:
            return is_kept_out(recordings) and (multilingual or third_of(name) == TESTING)
        return not given.speakers or name in given.speakers.split(",")

    preparation.one_voice = cache(preparation.one_voice)  # each recording is offered many times
    model, rng = load_model(given.model), random.Random(0)
    people, wrong_for = list(people_of(given.manifest, model, chosen)), {}
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(model, Path(folder))
        for person in people:
            others = [one for one in rng.sample(people, len(people)) if one is not person]
            wrong_for[person] = sorted(others, key=lambda one: one.domain != person.domain)[:WRONG_PEOPLE]
            trial.add_to_a_name(person, wrong_for[person])
            trial.enrol_first(person, wrong_for[person])
        trial.crowd(people, wrong_for)
    rows = [
        [row, f"{sum(cases)} of {len(cases)}", f"{100 * np.mean(cases):.0f}"]
        for row, cases in sorted(trial.results.items())
    ]
    print_table([f"{given.model}, {len(people)} speakers", "count", "percent"], rows)


if __name__ == "__main__":
    main()
