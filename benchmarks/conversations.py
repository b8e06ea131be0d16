"""Mixes conversations from real sentences, with a reference of who speaks when.

    python -m benchmarks.conversations corpora DEBIAN OUTPUT [--tuning]

OUTPUT gets the recordings, reference.rttm, and enrol.csv with other sentences of the same speakers. DEBIAN
holds asterisk-core-sounds-{en,es,fr,it,ru}-g722, asterisk-moh-opsound-wav and, for tuning,
fillets-ng-data-{cs,nl}, each unpacked into a folder of its own name. No encoder was trained on these
speakers, but for the tuning set's actors. That set shares only the four Asterisk voices with the other. The
references are model-labelled.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

from recipes.material import unseen_channels
from recipes.material.acoustics import decibels
from recipes.material.pools import TEST_FOLD, decoded, spoken
from recipes.material.silero import Silero
from recipes.material.speakers import CALIBRATING, TESTING, is_kept_out, third_of
from samevoice import read_manifest
from samevoice.audio import FRAME, RATE
from samevoice.audio.channels import CONDITIONS
from samevoice.rttm import rttm

ENROLMENT_SECONDS, LEAST_SECONDS = 8, 18
MARGIN = 8  # frames kept on each side of a sentence
SAME_TURN = 0.6  # seconds of pause that the reference counts as speech


@dataclass(frozen=True)
class Kind:
    people: tuple[int, int]
    turn: float  # median seconds
    channel: str
    seconds: tuple[float, float] = (25, 90)
    interruptions: float = 0  # the share of turns that start before the last has ended
    back_channels: float = 0  # for each second of a turn
    voices: str = "sentences"
    share: float = 1  # of the number of conversations
    brief: int = 0  # people who make only one short remark


KINDS = {
    "meeting": Kind((3, 5), 2.5, "room", interruptions=0.35, back_channels=0.12, share=2),
    "call": Kind((2, 2), 3, "telephone", interruptions=0.25, back_channels=0.12),
    "news": Kind((2, 5), 9, "studio", (40, 120), interruptions=0.05),
    "round": Kind((6, 6), 4, "room", share=0.5),  # each speaks once
    "monologue": Kind((1, 1), 8, "room", (15, 40), share=0.5),
    "bilingual": Kind((1, 3), 5, "studio", (30, 70), interruptions=0.1, voices="bilingual"),
    "prompts": Kind((2, 4), 6, "studio", (40, 120), interruptions=0.1, voices="prompts", share=0.5),
}
TUNING_KINDS = {
    "acted": Kind((1, 4), 3, "room", interruptions=0.25, back_channels=0.08, voices="acted"),
    "remarks": Kind((3, 4), 5, "room", (20, 40), brief=2),
    "questions": Kind((3, 4), 5, "studio", (20, 40), brief=2, share=0.5),
    "polyglots": Kind((1, 2), 6, "studio", (20, 50), voices="polyglots", share=1.5),
}

Sentences = list[np.ndarray]


def sentences_of(paths, teacher: Silero) -> Sentences:
    """Each trimmed to its speech and a margin, at one level."""
    trimmed = []
    for pcm, speech in spoken(decoded(paths), teacher):
        first, last = np.flatnonzero(speech)[[0, -1]]
        padded = np.pad(pcm.astype(np.float32), MARGIN * FRAME)
        level = pcm.reshape(-1, FRAME)[speech].std()
        trimmed.append(padded[first * FRAME : (last + 1 + 2 * MARGIN) * FRAME] / np.float32(level))
    return trimmed


def casts(corpora: Path, debian: Path, tuning: bool) -> dict[str, list[dict[str, Sentences]]]:
    """For each kind of voice, groups of speakers who may meet: those of one source and language."""
    teacher, rng = Silero(), np.random.default_rng(tuning)
    background, groups = defaultdict(list), defaultdict(dict)
    for one in read_manifest(corpora / "background/manifest.csv"):
        background[one.speaker].append(one)
    with (corpora / "background/manifest.csv").open() as file:
        sources = {row["speaker"]: row["source"] for row in csv.DictReader(file)}
    for name, own in background.items():
        if is_kept_out(own) and third_of(name) == (CALIBRATING if tuning else TESTING):
            said = sentences_of([one.path for one in own], teacher)
            if sum(map(len, said)) >= LEAST_SECONDS * RATE:
                language = own[0].language if own[0].language in ("en", "zh") else ""
                groups[language, sources[name] == "speechocean762"][name] = said
    words = defaultdict(list)
    for one in read_manifest(corpora / "zh-en/manifest.csv"):
        if one.role == "test" and (int(one.speaker[1:]) % 3 == 1) == tuning:
            words[one.speaker].append(one.path)

    def some(*patterns: str) -> Sentences:
        paths = [rng.permutation(sorted(debian.glob(one))[tuning::2])[:40] for one in patterns]
        return [one for one in sentences_of(np.concatenate(paths), teacher) if RATE < len(one) < 15 * RATE]

    prompts = {"allison": ("en", "es"), "june": ("fr",), "carlo": ("it",), "ivrvoice": ("ru",)}
    folder = "asterisk-core-sounds-{}-g722/usr/share/asterisk/sounds/*/*.g722"
    found = {
        "sentences": list(groups.values()),
        "bilingual": [{name: sentences_of(paths, teacher) for name, paths in words.items()}],
        "prompts": [{name: some(*map(folder.format, codes)) for name, codes in prompts.items()}],
    }
    if tuning:  # actors shout and whisper, as readers do not; the speech detector was trained on them
        roles = [(code, role) for code in ("cs", "nl") for role in "mv"]
        pattern = "fillets-ng-data-{}/**/*-{}-*.ogg"
        found["acted"] = [{"".join(role): some(*[pattern.format(*role)] * 3) for role in roles}]
        polyglots = {
            f"{name}+": sentences_of([one.path for one in own], teacher)
            for name, own in background.items()
            if len({one.language for one in own}) > 1 and len(own) > 3 and third_of(name) != TESTING
        }
        allisons = {f"allison+{n}": some(folder.format("en"), folder.format("es")) for n in range(2)}
        found["polyglots"] = [polyglots, polyglots, *({name: own} for name, own in allisons.items())]
    return found


def shortened(sentence: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """About the first `seconds`, to a quiet moment, and the rest."""
    near = int(seconds * RATE / FRAME) + 2 * MARGIN
    if len(sentence) < (near + 60) * FRAME:
        return sentence, sentence[:0]
    levels = sentence[: len(sentence) // FRAME * FRAME].reshape(-1, FRAME).std(axis=1)
    cut = (near - 15 + int(levels[near - 15 : near + 15].argmin())) * FRAME
    return np.pad(sentence[:cut], (0, MARGIN * FRAME)), np.pad(sentence[cut:], (MARGIN * FRAME, 0))


def script(kind: Kind, cast: dict[str, Sentences], rng) -> Iterator[tuple[str, float, np.ndarray]]:
    """Who says what at which second. Nothing is said twice."""
    unsaid = {name: [own[at] for at in rng.permutation(len(own))] for name, own in cast.items()}
    eagerness = dict(zip(cast, rng.dirichlet(np.full(len(cast), 1.5)) + 0.02, strict=True))
    free, now, last, end = dict.fromkeys(cast, 0.0), rng.uniform(0.2, 1), None, rng.uniform(*kind.seconds)

    def say(name: str, start: float, seconds: float) -> tuple[str, float, np.ndarray]:
        said, rest = shortened(unsaid[name].pop(), seconds)
        unsaid[name] += [rest] * bool(len(rest))
        # Nobody keeps one pitch and level.
        said = soxr.resample(said, RATE * np.exp(rng.normal(0, 0.012)), RATE) * decibels(rng.normal(0, 2))
        start = max(start, free[name])
        free[name] = start + len(said) / RATE
        return name, start, said

    def another(than: str | None) -> str | None:
        others = [name for name in cast if unsaid[name] and (name != than or len(cast) - kind.brief == 1)]
        weights = np.array([eagerness[name] for name in others])
        return str(rng.choice(others, p=weights / weights.sum())) if others else None

    while now < end and (name := another(last)):
        brief = name in list(cast)[: kind.brief]
        began, once = now, brief or kind is KINDS["round"]
        if once:
            length = rng.uniform(0.5, 2) if brief else rng.uniform(3, 5)
        else:
            length = max(0.4, kind.turn * rng.lognormal(0, 0.9))
        while unsaid[name] and (left := began + length - now) > 0.3:
            yield say(name, now, left)
            now = free[name] + rng.exponential(0.2)
        for at in np.sort(rng.uniform(began, now, rng.poisson(kind.back_channels * (now - began)))):
            if len(cast) > 1 and (other := another(name)):
                _, start, said = say(other, at, rng.uniform(0.25, 0.7))
                yield other, start, said * decibels(-rng.uniform(0, 6))
        unsaid[name] *= not once
        interrupted = rng.random() < kind.interruptions
        gap = -min(0.2 + rng.exponential(0.7), 0.7 * length) if interrupted else rng.exponential(0.5) - 0.15
        now, last = max(free[name], began) + gap, name


def flattened(track: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """Take most of the speaker's own microphone out, since people in one room share one."""

    def spectrum(samples: np.ndarray) -> np.ndarray:
        frames = np.lib.stride_tricks.sliding_window_view(samples, 64)[::32]
        frames = (frames - frames.mean(axis=1, keepdims=True)) * signal.get_window("hann", 64)
        return (np.abs(np.fft.rfft(frames)) ** 2).mean(axis=0) / samples.var()

    gains = np.sqrt(spectrum(towards) / spectrum(track))
    taps = signal.firwin2(65, np.linspace(0, 1, len(gains)), gains.clip(0.1, 5) ** 0.7)
    return signal.fftconvolve(track, taps, "same")


def in_one_room(tracks: list[np.ndarray], rng) -> list[np.ndarray]:
    import pyroomacoustics

    size = rng.uniform([3.5, 3.5, 2.4], [8, 6, 3.2])
    absorption, order = pyroomacoustics.inverse_sabine(rng.uniform(0.2, 0.6), size)
    box = pyroomacoustics.ShoeBox(
        size, RATE, materials=pyroomacoustics.Material(absorption), max_order=min(order, 22)
    )
    centre, reach = np.r_[size[:2] / 2, 0.8], rng.uniform(0.3, 1.5)
    for angle in rng.uniform(0, 2 * np.pi, len(tracks)):
        box.add_source(centre + np.r_[reach * np.cos(angle), reach * np.sin(angle), 0.3])
    box.add_microphone(centre + rng.uniform(-0.1, 0.1, 3))
    box.compute_rir()
    return [
        signal.fftconvolve(track, response / np.linalg.norm(response))[: len(track)]
        for track, response in zip(tracks, box.rir[0], strict=True)
    ]


def recorded(tracks: list[np.ndarray], channel: str, noises: Sentences, music: Sentences, rng) -> np.ndarray:
    if channel == "room":
        tracks = in_one_room([flattened(track, sum(tracks)) for track in tracks], rng)
    sound = sum(track * decibels(rng.normal(0, 3)) for track in tracks).astype(np.float32)
    if channel == "telephone":
        line = unseen_channels.telephone if rng.random() < 0.3 else CONDITIONS["telephone"]
        return line(sound, rng)
    hum = signal.lfilter([1], [1, -0.9], rng.standard_normal(len(sound)))
    sound = unseen_channels.with_noise(sound, hum, rng.uniform(15, 40))
    if rng.random() < 0.4:
        pool = noises if channel == "room" else music
        other = np.concatenate([pool[at] for at in rng.integers(len(pool), size=8)])
        sound = unseen_channels.with_noise(sound, other, rng.uniform(12, 25))
    return sound


def conversation(kind: Kind, cast: dict[str, Sentences], noises, music, rng):
    """The samples, and each (start, end, speaker)."""
    lines = sorted(script(kind, cast, rng), key=lambda line: line[1])
    length = int(max(start * RATE + len(said) for _, start, said in lines)) + RATE // 2
    tracks, turns = defaultdict(lambda: np.zeros(length, np.float32)), defaultdict(list)
    for name, start, said in lines:
        tracks[name][int(start * RATE) :][: len(said)] += said
        first, last = start + MARGIN * FRAME / RATE, start + (len(said) - MARGIN * FRAME) / RATE
        if turns[name] and first - turns[name][-1][1] <= SAME_TURN:
            first = turns[name].pop()[0]
        turns[name].append((first, last, name))
    sound = recorded(list(tracks.values()), kind.channel, noises, music, rng)
    return sound, sorted(turn for own in turns.values() for turn in own)


def write(path: Path, samples: np.ndarray) -> None:
    soundfile.write(path, samples * (0.7 / np.abs(samples).max()), RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("corpora", "debian", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tuning", action="store_true", help="use the speakers that settings are chosen on")
    parser.add_argument("--each", type=int, default=8, help="conversations of a kind")
    given = parser.parse_args()
    rng, voices = np.random.default_rng(given.tuning), casts(given.corpora, given.debian, given.tuning)
    noises = list(decoded(sorted((given.corpora / "sounds").rglob(f"{TEST_FOLD}-*.opus"))))
    music = list(decoded(sorted((given.debian / "asterisk-moh-opsound-wav").rglob("*.wav")), 60))

    (given.output / "enrol").mkdir(parents=True, exist_ok=True)
    rows = ["path,speaker\n"]
    for name, own in (pair for groups in voices.values() for group in groups for pair in group.items()):
        if "+" in name:  # the polyglots have too little speech to spare
            continue
        count = 1 + np.searchsorted(np.cumsum([*map(len, own)]), ENROLMENT_SECONDS * RATE)
        channel = str(rng.choice(["room", "studio"]))
        enrolment = recorded([np.concatenate(own[:count])], channel, noises, music, rng)
        write(given.output / f"enrol/{name}.flac", enrolment)
        rows.append(f"enrol/{name}.flac,{name}\n")
        del own[:count]
    (given.output / "enrol.csv").write_text("".join(rows))

    reference = ""
    for label, kind in (KINDS | TUNING_KINDS if given.tuning else KINDS).items():
        for number in range(round(given.each * kind.share)):
            group = voices[kind.voices][number % len(voices[kind.voices])]
            people = min(len(group), rng.integers(kind.people[0], kind.people[1] + 1))
            cast = {str(name): group[name] for name in rng.choice(sorted(group), people, replace=False)}
            elsewhere = kind.voices != "sentences" and number % 2
            heard = replace(kind, channel=str(rng.choice(["room", "telephone"]))) if elsewhere else kind
            sound, turns = conversation(heard, cast, noises, music, rng)
            write(given.output / f"{label}{number:02}.flac", sound)
            reference += rttm(f"{label}{number:02}", None, turns)
    (given.output / "reference.rttm").write_text(reference)


if __name__ == "__main__":
    main()
