"""A ready model beside sherpa-onnx's CAM++: the whole `embed` command, and one warm identification.

    python benchmarks/encoder.py corpora/zh-en/manifest.csv campplus_stock.onnx [--model builtin]

The second argument is 3D-Speaker's ordinary export of CAM++, with sherpa-onnx's metadata.
Our times include speech detection and calibration, which the peer does not do. The graph is built before
the clock starts, as the peer's export is; nothing about the recordings is cached.
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import sherpa_embed
import sherpa_onnx
import soundfile
from timing import median_seconds, print_table, run_together

from samevoice import parallel
from samevoice.audio import RATE, decode, read_speech
from samevoice.corpus.manifests import read_manifest
from samevoice.gallery import Entry, Gallery

QUERIES = 20


def write_clips(recordings, folder, minutes, suffix):
    paths, seconds = [], 0.0
    for recording in itertools.cycle(recordings):
        if seconds >= 60 * minutes:
            break
        samples = np.concatenate(list(decode(recording.audio)))
        paths.append(folder / f"{len(paths)}.{suffix}")
        soundfile.write(paths[-1], samples, RATE)
        seconds += len(samples) / RATE
    return paths, seconds


def time_commands(paths, model, stock, folder, rounds):
    cores = parallel.cores()
    ours = [
        sys.executable,
        "-m",
        "samevoice",
        "embed",
        "--model",
        model,
        "--output",
        folder / "ours.npz",
        *paths,
    ]
    peers = [
        [sys.executable, sherpa_embed.__file__, stock, folder / f"{core}.npz", *paths[core::cores]]
        for core in range(cores)
    ]
    return median_seconds({"ours": lambda: run_together([ours]), "peer": lambda: run_together(peers)}, rounds)


def time_identification(paths, enrolments, model, stock, folder, rounds):
    """From a file to a name, with one recording enrolled for each speaker."""
    network = sherpa_embed.extractor(stock, parallel.cores())
    manager = sherpa_onnx.SpeakerEmbeddingManager(network.dim)
    with Gallery(folder / "gallery.db", model) as gallery:
        gallery.enroll_many(Entry(one.speaker, one.audio, one.language) for one in enrolments)
        for one, path in zip(enrolments, itertools.cycle(paths)):
            manager.add(one.speaker, sherpa_embed.embed(network, path))  # any vector costs the same to search
        gallery.identify(paths[0])
        work = {
            "ours": lambda: [gallery.identify(path) for path in paths],
            "peer": lambda: [manager.search(sherpa_embed.embed(network, path), 0.6) for path in paths],
        }
        return {name: seconds / len(paths) for name, seconds in median_seconds(work, 3 * rounds).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("stock", type=Path)
    parser.add_argument("--model", default="campplus")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--format", default="flac", choices=["flac", "wav", "mp3", "ogg"])
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    recordings = read_manifest(arguments.manifest)
    enrolments = list({one.speaker: one for one in recordings if one.role == "enrol"}.values())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tests = [one for one in recordings if one.role != "enrol"]
        paths, seconds = write_clips(tests, folder, arguments.minutes, arguments.format)
        kept = np.mean([len(speech.pcm) / RATE / speech.duration for speech in map(read_speech, paths)])
        one = time_identification(
            paths[:QUERIES], enrolments, arguments.model, arguments.stock, folder, arguments.rounds
        )
        whole = time_commands(paths, arguments.model, arguments.stock, folder, arguments.rounds)
    rows = [
        (
            f"`embed`, {seconds / 60:.3g} minutes in {len(paths)} {arguments.format.upper()} clips",
            whole,
            1,
            "s",
        ),
        (f"one warm identification of {seconds / len(paths):.0f} s", one, 1000, "ms"),
    ]
    print_table(
        ["work", "samevoice", "sherpa-onnx", "ratio"],
        [
            [
                work,
                *(f"{scale * times[who]:.1f} {unit}" for who in times),
                f"{times['peer'] / times['ours']:.2f}x",
            ]
            for work, times, scale, unit in rows
        ],
    )
    print(f"\n{parallel.cores()} cores. Speech detection kept {kept:.1%} of the audio.")


if __name__ == "__main__":
    main()
