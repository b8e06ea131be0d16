"""The speech detector beside Silero VAD: errors on speech, the music and noise that pass, and speed.

    python -m benchmarks.speech corpora DEBIAN

DEBIAN holds the packages in MUSIC and EFFECTS, each unpacked into a folder of its own name. Nothing here was
trained on. Silero runs with its own default settings, and needs `pip install silero-vad`.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from silero_vad import get_speech_timestamps_from_probs

from benchmarks.timing import median_seconds, print_table
from recipes.material.pools import TEST_FOLD, decoded, packaged
from recipes.material.silero import Silero
from recipes.material.unseen_channels import CHANNELS
from samevoice.audio import FRAME, RATE, Audio, SpeechDetector, activity, decode
from samevoice.audio.activity import STEP

MUSIC = {
    "asterisk-moh-opsound-wav": "*",
    "drascula-music": "*/audio/*",
    "frozen-bubble-data": "*zik*",
    "hyperrogue-music": "*/music/*",
}
EFFECTS = {"extremetuxracer-data": "*/sounds/*", "minetest-data": "*"}
# These hold singing or narration, as their spectrograms show, so they get a row of their own.
VOCAL = {f"track{number}.ogg" for number in (1, 2, 29, 30, 31)}
SILERO = Silero()


def ours(samples):
    return SpeechDetector().feed(samples, last=True).speech


def silero(samples):
    speech = np.zeros(len(samples) // FRAME, bool)
    probabilities = SILERO.probabilities(samples).tolist()
    for region in get_speech_timestamps_from_probs(probabilities, audio_length_samples=len(samples)):
        speech[round(region["start"] / FRAME) : round(region["end"] / FRAME)] = True
    return speech


def meetings(folder):
    """Each excerpt's samples, and how many people speak in each frame."""
    turns = defaultdict(list)
    for _, name, _, start, length, *_ in map(str.split, (folder / "reference.rttm").read_text().splitlines()):
        turns[name].append((round(100 * float(start)), round(100 * (float(start) + float(length)))))
    for name in turns:
        samples = np.concatenate(list(decode(Audio(folder / f"{name}.flac"))))
        talkers = np.zeros(len(samples) // FRAME, int)
        for first, last in turns[name]:
            talkers[first:last] += 1
        yield samples, talkers


def errors(detect, recordings):
    found, truth = (
        np.concatenate(parts) for parts in zip(*((detect(x), n > 0) for x, n in recordings), strict=True)
    )
    false, missed = (100 * wrong.sum() / truth.sum() for wrong in (found & ~truth, truth & ~found))
    return f"{false + missed:.1f} ({false:.1f} false, {missed:.1f} missed)"


def passed(detect, recordings):
    return f"{100 * np.concatenate([detect(samples) for samples in recordings]).mean():.2f}"


def print_speeds(samples):
    for name, seconds, count in ("5 s clips", 5, 100), ("30 s blocks", 30, 20):
        clip = samples[: seconds * RATE]
        energies = activity.filterbank(clip)
        energies = energies[: len(energies) // STEP * STEP]
        work = {
            "ours, features apart": lambda energies=energies: activity.log_odds(energies),
            "ours, from samples": lambda clip=clip: ours(clip),
            "Silero": lambda clip=clip: SILERO.probabilities(clip),
        }
        times = median_seconds(work, count)
        print(f"{name}, one core:", "; ".join(f"{who} {seconds / time:,.0f}x" for who, time in times.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("corpora", "debian"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    talk, rng, rows = list(meetings(given.corpora / "meetings")), np.random.default_rng(0), []
    for name in ("clean", "telephone"):
        recordings = [(np.resize(CHANNELS[name](x, rng), len(x)), talkers) for x, talkers in talk]
        rows.append([f"error, meetings, {name}", *(errors(detect, recordings) for detect in (ours, silero))])
    tracks = list(packaged(given.debian, MUSIC))
    sounds = {
        "music": list(decoded([one for one in tracks if one.name not in VOCAL], 120)),
        "music with voices": list(decoded([one for one in tracks if one.name in VOCAL], 120)),
        "everyday noise": list(decoded(sorted((given.corpora / "sounds").rglob(f"{TEST_FOLD}-*.opus")))),
        "sound effects": list(decoded(packaged(given.debian, EFFECTS))),
    }
    sounds["music on a telephone"] = [CHANNELS["telephone"](x[: 30 * RATE], rng) for x in sounds["music"]]
    for name, recordings in sounds.items():
        minutes = sum(map(len, recordings)) / RATE / 60
        rows.append(
            [f"{name} passed, {minutes:.0f} min", *(passed(detect, recordings) for detect in (ours, silero))]
        )
    print_table(["percent", "samevoice", "Silero VAD"], rows)

    marked = np.concatenate([SpeechDetector().feed(x, last=True).overlap for x, _ in talk])
    truth = np.concatenate([talkers > 1 for _, talkers in talk])
    print(
        f"\nOverlap in the meetings: precision {truth[marked].mean():.0%}, recall {marked[truth].mean():.0%}"
    )
    print_speeds(talk[0][0])


if __name__ == "__main__":
    main()
