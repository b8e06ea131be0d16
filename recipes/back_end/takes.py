"""Takes: every recording on which a back end is fitted or measured, through its channels, embedded once."""

import csv
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.material import unseen_channels as unseen
from recipes.material.pools import TEST_FOLD, decoded
from recipes.material.speakers import CALIBRATING, FITTING, is_unheard, third_of
from samevoice import Audio, Recording, Speech, parallel, read_manifest
from samevoice.arrays import Arrays
from samevoice.audio import RATE, stream_speech
from samevoice.audio.channels import CONDITIONS
from samevoice.encoders.pretrained import PRETRAINED
from samevoice.learning.whitening import Whitening
from samevoice.models.development import Sample, by_speaker
from samevoice.models.model import Representation
from samevoice.systems.neural import NeuralSystem

BACKGROUND = ("common-voice", "librispeech", "speechocean762")  # its sources
ENROLMENTS = 3  # the most of a background speaker's recordings; the rest make one test
LENGTHS = (1, 2, 5)  # of tests, in seconds
WHOLE = 0
# Channels to fit on are CONDITIONS and EQUIPMENT. The others are for measuring alone.
EQUIPMENT = [f"equipment {number}" for number in range(6)]  # each is one fixed microphone, room and codec
UNSEEN = ("GSM", "noisy room")
SHARED = ("one room", "GSM")  # which enrolments pass through too
KINDS = ["telephone", "microphone", "room", "noise", "telephone", "codec", "room+noise"]
_LEAST_SECONDS = 0.3
_PROMPT_SECONDS = (4, 15)
_PROMPTS = {
    "en": ("Allison Smith", 30),
    "es": ("Allison Smith", None),
    "fr": ("June Wallack", 40),
    "it": ("Carlo Flora", 40),
}


class Plan(NamedTuple):
    """Files that are joined and decoded once, and the takes to make of them."""

    paths: list[Path]
    labels: dict  # corpus, speaker, language, role and number
    takes: list[tuple[str, int]]  # channel and length


@dataclass(frozen=True)
class Takes:
    columns: Arrays

    def __getattr__(self, name: str) -> np.ndarray:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.columns[name]

    def __len__(self) -> int:
        return len(self.speaker)

    def __getitem__(self, rows: np.ndarray) -> "Takes":
        return type(self)({name: column[rows] for name, column in self.columns.items()})

    def __add__(self, other: "Takes") -> "Takes":
        return Takes({name: np.concatenate([one, other.columns[name]]) for name, one in self.columns.items()})

    def where(self, **wanted) -> "Takes":
        """The rows whose columns have these values, or one of them where several are given."""
        return self[np.all([np.isin(self.columns[name], one) for name, one in wanted.items()], axis=0)]

    def split(self, *names: str) -> list["Takes"]:
        """One part for each combination of values in these columns."""
        keys = np.unique(np.rec.fromarrays([self.columns[name] for name in names]), return_inverse=True)[1]
        order = np.argsort(keys, kind="stable")
        return [self[rows] for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(rows)]

    def samples(self) -> list[Sample]:
        labels = zip(self.speaker.tolist(), self.language.tolist(), self.channel.tolist(), strict=True)
        return [Sample(self.representation(row), *own) for row, own in enumerate(labels)]

    def representation(self, row: int) -> Representation:
        seconds, bandwidth = float(self.seconds[row]), float(self.bandwidth[row])
        arrays = NeuralSystem.packed(self.embedding[row], seconds, bandwidth, self.summary[row])
        arrays["telephone"] = self.telephone[row]
        return Representation(arrays, seconds, bandwidth, clipping=float(self.clipping[row]))


def takes(encoder: str, corpora: Path, debian: Path, work: Path) -> Takes:
    """Each part is kept in `work` once it is done."""
    plain = NeuralSystem.plain(encoder)
    system = NeuralSystem(plain.encoder, Whitening.identity(plain.dimensions))
    work.mkdir(parents=True, exist_ok=True)
    parts = []
    for name, planned in plans(encoder, corpora, debian).items():
        if not (path := work / f"{encoder}-{system.identity[:8]}-{name}.npz").exists():
            rows = [row for own in parallel.run(partial(_taken, system, corpora), planned()) for row in own]
            np.savez(path, **{column: [row[column] for row in rows] for column in rows[0]})
        parts.append(Takes(dict(np.load(path))))
    return sum(parts[1:], parts[0])


def plans(encoder: str, corpora: Path, debian: Path) -> dict[str, Callable[[], Iterator[Plan]]]:
    # Our own encoder learnt most of the background's voices, which would flatter a calibration or a test.
    background = partial(_background, corpora / "background/manifest.csv", not PRETRAINED[encoder].download)
    return {
        "prompts": partial(_prompts, debian),
        "bilingual": partial(_bilingual, corpora / "zh-en/manifest.csv"),
        **{f"background-{third}": partial(background, third) for third in range(3)},
    }


def _labels(corpus: str, one: Recording, role: str, number: int, unseen: bool = True) -> dict:
    named = {"speaker": one.speaker, "language": one.language, "third": third_of(one.speaker)}
    return named | {"corpus": corpus, "role": role, "number": number, "unseen": unseen}


def _bilingual(manifest: Path) -> Iterator[Plan]:
    for own in by_speaker(read_manifest(manifest)).values():
        counts = {}
        for index, one in enumerate(own):
            number = counts[one.language, one.role] = counts.get((one.language, one.role), -1) + 1
            channels = ["clean", *SHARED]
            if one.role == "enrol":
                takes = [(channel, WHOLE) for channel in (*channels, "telephone", EQUIPMENT[0])]
            else:
                kind = KINDS[(index + zlib.crc32(one.speaker.encode())) % len(KINDS)]
                takes = [(channel, WHOLE) for channel in (*channels, "noisy room", kind)] + [("clean", 2)]
                takes += (
                    [(EQUIPMENT[0], WHOLE), (kind, 1 + number // 2 % 2)] if number % 2 else [("clean", 1)]
                )
            yield Plan([one.path], _labels("zh-en", one, one.role, number), takes)


def _background(manifest: Path, learnt: bool, third: int) -> Iterator[Plan]:
    with manifest.open(newline="", encoding="utf-8") as file:
        sources = {row["speaker"]: row["source"] for row in csv.DictReader(file)}
    for speaker, own in by_speaker(read_manifest(manifest)).items():
        if third_of(speaker) != third:
            continue
        rng, unseen = np.random.default_rng(zlib.crc32(speaker.encode())), not learnt or is_unheard(own)
        if len({one.language for one in own}) > 1:
            for number, one in enumerate(own if unseen else []):
                yield Plan([one.path], _labels("multilingual", one, "enrol", number), [("clean", WHOLE)])
            continue
        labels = partial(_labels, sources[speaker], own[0], unseen=unseen)
        enrolment, test = _channels(third, len(own) > 1, rng) if unseen or third == FITTING else ([], [])
        count = ENROLMENTS if len(own) > ENROLMENTS and unseen and third != FITTING else 1
        for number, one in enumerate(own[:count]):
            yield Plan([one.path], labels("enrol", number), [("clean", WHOLE), *enrolment * (number == 0)])
        # Somebody with one recording is a stranger to every gallery that they are not in.
        if test:
            rest = own[count : count + 2] or own
            yield Plan([one.path for one in rest], labels("test" if len(own) > 1 else "stranger", 0), test)


def _channels(third: int, member: bool, rng: np.random.Generator) -> tuple[list, list]:
    """For a background speaker's first enrolment, and for their test."""
    kinds, longest = rng.choice(KINDS, 2, replace=False).tolist(), LENGTHS[-1]
    if third == FITTING:
        return [], [("clean", longest), (kinds[0], longest), (kinds[1], int(rng.choice(LENGTHS)))]
    test = [("clean", length) for length in LENGTHS]
    if third == CALIBRATING:
        shared = [str(rng.choice(EQUIPMENT))] * member
        test += [(kind, int(length)) for kind, length in zip(kinds, rng.choice(LENGTHS, 2), strict=True)]
        test += [(channel, length) for channel in shared for length in (2, longest)]
        return [(channel, WHOLE) for channel in [*shared, *["telephone"] * member]], test
    test += [(channel, length) for channel in UNSEEN for length in LENGTHS] + [(SHARED[0], longest)] * member
    return [(channel, WHOLE) for channel in SHARED * member], test


def _prompts(debian: Path) -> Iterator[Plan]:
    """The example gallery, and Asterisk's prompts, which are all from like studios."""
    examples = Path(__file__).parents[2] / "examples/manifest.csv"
    for number, one in enumerate(read_manifest(examples)):
        yield Plan([one.path], _labels("examples", one, one.role, number), [("clean", WHOLE)])
    for language, (speaker, most) in _PROMPTS.items():
        paths = sorted((debian / f"asterisk-core-sounds-{language}-g722").rglob("*.g722"))
        shortest, longest = (8_000 * seconds for seconds in _PROMPT_SECONDS)
        paths = [
            path for path in paths if not path.is_symlink() and shortest <= path.stat().st_size <= longest
        ]
        for number, path in enumerate(paths[:most]):
            one, role = (
                Recording(path, speaker, language),
                "test" if language == "es" or number > 5 else "enrol",
            )
            yield Plan([path], _labels("prompts", one, role, number), [("clean", WHOLE)])


def _taken(system: NeuralSystem, corpora: Path, plan: Plan) -> list[dict]:
    rows = []
    for labels, speech in speech_of(plan, corpora):
        arrays = (system.represent_enrolment if labels["role"] == "enrol" else system.represent)(speech)
        defaults = {"telephone": arrays["embedding"], "summary": system.summary(arrays)}
        rows.append(labels | defaults | arrays | {"clipping": speech.clipping})
    return rows


def speech_of(plan: Plan, corpora: Path) -> Iterator[tuple[dict, Speech]]:
    """The labels and the speech of each take that has any."""
    samples = np.concatenate(list(decoded(plan.paths)))
    seed = zlib.crc32(plan.paths[0].read_bytes())

    @cache
    def heard(channel: str) -> Speech | None:
        passed = through(channel, samples, np.random.default_rng([seed, len(channel)]), corpora)
        # Not `read_speech`: a test with too little speech must be scored, and not dropped.
        parts = [part for _, part in stream_speech(Audio(passed.astype(np.float32), RATE))]
        return Speech.join(parts) if parts else None

    for channel, length in plan.takes:
        if (speech := heard(channel)) is None:
            continue
        if (speech := speech.cut(0, length) if length else speech).seconds >= _LEAST_SECONDS:
            yield plan.labels | {"channel": channel, "length": length}, speech


def through(channel: str, samples: np.ndarray, rng: np.random.Generator, corpora: Path) -> np.ndarray:
    if channel == "GSM":
        return unseen.telephone(samples, rng)
    if channel == "one room":
        return unseen.room(samples, np.random.default_rng(1))
    if channel == "noisy room":
        noises = _noises(corpora)
        return unseen.with_noise(
            unseen.room(samples, rng), noises[rng.integers(len(noises))], rng.uniform(8, 18)
        )
    kinds = channel.split("+") if channel != "clean" else []
    if channel in EQUIPMENT:
        number = EQUIPMENT.index(channel)
        kinds = [["microphone", "room"], ["microphone", "codec"], ["microphone", "telephone"]][number % 3]
    for kind in kinds:
        draws = np.random.default_rng([number, len(kind)]) if channel in EQUIPMENT else rng
        samples = CONDITIONS[kind](samples / np.abs(samples).max(), draws)
    return samples * (0.7 / np.abs(samples).max())


@cache
def _noises(corpora: Path) -> list[np.ndarray]:
    clips = decoded(sorted((corpora / "sounds").rglob(f"{TEST_FOLD}-*.opus")))
    return [np.trim_zeros(clip, "f") for clip in clips]
