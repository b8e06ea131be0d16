"""The one-voice check: how often recordings of two people are refused, and those of one person.

    python -m benchmarks.one_voice corpora DEBIAN [--development]

DEBIAN holds asterisk-core-sounds-en-g722 and -es-g722, unpacked. The speakers are those that no encoder
trained on. Set SAMEVOICE_MODELS to an empty folder to measure `builtin` with no `campplus` installed.
The check's settings were chosen with --development, which takes other speakers.
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import print_table
from recipes.material.pools import decoded
from recipes.material.speakers import CALIBRATING, TESTING, is_kept_out, third_of
from recipes.material.unseen_channels import room, telephone
from samevoice import Audio, AudioError, SeveralVoices, load_model, parallel, read_manifest, read_speech
from samevoice.audio import RATE
from samevoice.models.development import by_speaker
from samevoice.models.voice_check import MAIN_SHARE, one_voice


def spoken(paths):
    """The speech of each file, at one level."""
    for samples in decoded(paths):
        try:
            samples = read_speech(Audio(samples, RATE)).samples
        except AudioError:
            continue
        yield samples * (0.05 / samples.std())


def excerpt(clips, seconds, rng):
    joined = np.concatenate([clips[index] for index in rng.permutation(len(clips))])
    return joined[: int(seconds * RATE)]


def in_turns(first, second, rng):
    """Two sets of clips, taking two to four turns. The second has a quarter to a half of 6 to 20 s."""
    total, share = rng.uniform(6, 20), rng.uniform(0.25, 0.5)
    major = excerpt(first, total * (1 - share), rng)
    minor = excerpt(second, len(major) / RATE * share / (1 - share), rng)
    major = major[: 3 * len(minor)]
    turns = [np.array_split(major, rng.integers(1, 3))]
    turns.append(np.array_split(minor, len(turns[0]) if len(minor) > 4 * RATE and rng.random() < 0.5 else 1))
    return np.concatenate([side[turn] for turn in range(2) for side in turns if turn < len(side)])


def assembled(corpora, debian, development, rng):
    """Yield each recording's kind, its number of voices, and its samples."""
    languages = defaultdict(list)
    for name, own in by_speaker(read_manifest(corpora / "background/manifest.csv")).items():
        if is_kept_out(own) and len(own) > 3 and third_of(name) == (CALIBRATING if development else TESTING):
            main = [one.path for one in own if one.language == own[0].language]
            languages[own[0].language].append(list(spoken(main[:6])))
    for speakers in languages.values():
        for clips, other in zip(speakers, speakers[1:] + speakers[:1], strict=True):
            yield from (("a sentence", 1, one) for one in clips[:3])
            yield "several sentences", 1, excerpt(clips, rng.uniform(8, 25), rng)
            yield (
                "one room or line",
                1,
                rng.choice([room, telephone])(excerpt(clips, rng.uniform(6, 20), rng), rng),
            )
            far = [0.5 * room(np.concatenate(clips[1::2] or clips), rng) * 0.3]
            yield "a change of distance", 1, in_turns(clips[::2], far, rng)
            for _ in range(2 * (other is not clips)):
                yield "two people, one language", 2, in_turns(clips, other, rng)
                yield (
                    "two people, one room or line",
                    2,
                    rng.choice([room, telephone])(in_turns(clips, other, rng), rng),
                )

    bilinguals = [
        [list(spoken([one.path for one in own if one.language == code][:6])) for code in ("zh", "en")]
        for own in list(by_speaker(read_manifest(corpora / "zh-en/manifest.csv")).values())[
            not development :: 2
        ]
    ]
    for own in bilinguals:
        for side in (0, 1, 0, 1, 0, 1):
            other = rng.choice([number for number, one in enumerate(bilinguals) if one is not own])
            yield "Mandarin and English", 1, in_turns(own[side], own[1 - side], rng)
            yield "two bilinguals", 2, in_turns(own[side], bilinguals[other][rng.integers(2)], rng)
    allison = [
        list(spoken(sorted((debian / f"asterisk-core-sounds-{code}-g722").rglob(f"{start}*.g722"))[:40]))
        for code in ("en", "es")
        for start in ["conf" if development else "vm-"]
    ]
    for side in (0, 1) * 20:
        yield "English and Spanish", 1, in_turns(allison[side], allison[1 - side], rng)


def from_meetings(folder):
    """Every 10 s of real meetings, at steps of 2.5 s, in which there is one speaker or no main one."""
    talking = defaultdict(lambda: defaultdict(lambda: np.zeros(3100, bool)))
    for _, name, _, start, length, _, _, who, *_ in map(str.split, (folder / "reference.rttm").open()):
        talking[name][who][round(100 * float(start)) : round(100 * (float(start) + float(length)))] = True
    for name, samples in zip(talking, decoded(folder / f"{name}.flac" for name in talking), strict=True):
        for first in range(0, 2001, 250):
            frames = np.array([mask[first : first + 1000] for mask in talking[name].values()])
            alone, total = (frames & (frames.sum(axis=0) == 1)).sum(axis=1), frames.any(axis=0).sum()
            part = samples[first * RATE // 100 :][: 10 * RATE]
            if total >= 400 and alone.max() == total:
                yield "a meeting, one speaker", 1, part
            elif total >= 400 and alone.max() < (MAIN_SHARE - 0.05) * alone.sum():
                yield "a meeting, several", 2, part


def outcome(model, samples):
    try:
        return (
            "trimmed" if "another voice" in str(one_voice(model, Audio(samples, RATE)).warning) else "whole"
        )
    except SeveralVoices:
        return "refused"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("corpora", "debian"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--models", nargs="+", default=["campplus", "builtin"])
    given = parser.parse_args()
    cases = [*assembled(given.corpora, given.debian, given.development, np.random.default_rng(0))]
    cases += from_meetings(given.corpora / "meetings")
    kinds, counts, recordings = zip(*cases, strict=True)
    outcomes = [
        np.array([*parallel.run(partial(outcome, load_model(one)), recordings)]) for one in given.models
    ]
    groups = {kind: np.array(kinds) == kind for _, kind in sorted(set(zip(counts, kinds, strict=True)))}
    groups |= {"all of one voice": np.array(counts) == 1, "all of several": np.array(counts) == 2}
    print_table(
        [
            "percent",
            "recordings",
            *(f"{one}: {what}" for one in given.models for what in ("refused", "trimmed")),
        ],
        [
            [kind, rows.sum()]
            + [
                f"{100 * np.mean(one[rows] == what):.1f}"
                for one in outcomes
                for what in ("refused", "trimmed")
            ]
            for kind, rows in groups.items()
        ],
    )


if __name__ == "__main__":
    main()
