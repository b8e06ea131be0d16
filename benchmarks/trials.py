"""`samevoice score` on four million trials, beside loops that score one pair at a time.

The embeddings are synthetic, and the trials are random pairs of 60,000 recordings: the sparse kind of list,
which no matrix product helps. Ours is the whole command, with the model's back end and calibration, the
score file and the metrics. The loops give bare cosines and no metrics, and are timed on the first trials.
It runs again with AS-norm and with PLDA, from as many other recordings as `--background` says.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from timing import print_table

EXAMPLE = Path(__file__).parent.parent / "examples/allison/en-test1.opus"
SAMEVOICE = [sys.executable, "-m", "samevoice"]
PER_SPEAKER = 20


def write_inputs(folder, model, recordings, trials, background):
    archive = folder / "embeddings.npz"
    subprocess.run(
        [*SAMEVOICE, "embed", EXAMPLE, "--model", model, "--output", archive], check=True, capture_output=True
    )
    real = dict(np.load(archive))
    rng = np.random.default_rng(0)
    speakers, names = write_archive(archive, real, recordings, rng)
    with (folder / "trials.txt").open("w") as file:
        for first in range(0, trials, 100_000):
            enrol, anyone = rng.integers(recordings, size=(2, min(100_000, trials - first)))
            test = np.where(
                rng.random(len(enrol)) < 0.3, speakers[enrol] * PER_SPEAKER + anyone % PER_SPEAKER, anyone
            )
            keys = np.where(speakers[enrol] == speakers[test], "target", "nontarget")
            file.writelines(
                f"{names[a]} {names[b]} {key}\n" for a, b, key in zip(enrol, test, keys, strict=True)
            )
    write_archive(folder / "others.npz", real, background, rng)


def write_archive(path, real, recordings, rng):
    speakers = np.arange(recordings) // PER_SPEAKER
    names = [f"id{speaker:06}/en/common_voice_{number:08}.wav" for number, speaker in enumerate(speakers)]
    size = real["embeddings"].shape[1]
    vectors = rng.standard_normal((recordings, size), np.float32)[speakers]
    vectors += 1.5 * rng.standard_normal((recordings, size), np.float32)
    rows = {
        name: np.broadcast_to(one, (recordings, *one.shape[1:])) for name, one in real.items() if one.ndim
    }
    np.savez(path, **real | rows | {"paths": np.array(names), "embeddings": vectors, "speakers": speakers})
    return speakers, names


def timed(folder, *options):
    """The seconds and the peak memory of the whole command."""
    command = ["score", "trials.txt", "--embeddings", "embeddings.npz", "--output", "scores.txt", *options]
    start = time.perf_counter()
    process = subprocess.Popen([*SAMEVOICE, *command], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, f"{usage.ru_maxrss / 1024:.0f} MB"


def pair_loop(folder, similarity, trials):
    """Seconds per trial, once the embeddings are in memory."""
    with np.load(folder / "embeddings.npz") as archive:
        vectors = dict(zip(archive["paths"].tolist(), archive["embeddings"], strict=True))
    start = time.perf_counter()
    with (folder / "trials.txt").open() as lines, (folder / "loop.txt").open("w") as scores:
        for line in islice(lines, trials):
            enrol, test, _ = line.split()
            scores.write(f"{enrol} {test} {similarity(vectors[enrol], vectors[test]):.5f}\n")
    return (time.perf_counter() - start) / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="campplus")
    parser.add_argument("--trials", type=int, default=4_000_000)
    parser.add_argument("--recordings", type=int, default=60_000, help=f"a multiple of {PER_SPEAKER}")
    parser.add_argument("--background", type=int, default=6000, help="recordings for the cohort and PLDA")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, arguments.model, arguments.recordings, arguments.trials, arguments.background)
        ours, memory = timed(folder)
        rows = [["samevoice score", f"{ours:.1f}", 1, memory]]
        for option in ("--cohort", "--plda"):
            seconds, memory = timed(folder, option, "others.npz")
            rows.append([f"with {option}", f"{seconds:.1f}", f"{seconds / ours:.1f}", memory])

        # Imported only now: a child's peak memory starts from its parent's.
        from sklearn.metrics.pairwise import cosine_similarity

        peers = {
            "scikit-learn per pair, as WeSpeaker does": (
                lambda a, b: cosine_similarity(a[None], b[None])[0, 0],
                20_000,
            ),
            "NumPy per pair": (lambda a, b: a @ b / (np.linalg.norm(a) * np.linalg.norm(b)), 200_000),
        }
        for label, (similarity, sample) in peers.items():
            sample = min(sample, arguments.trials)
            seconds = pair_loop(folder, similarity, sample) * arguments.trials
            rows.append([f"{label}, scaled from {sample:,}", f"{seconds:.0f}", f"{seconds / ours:.1f}", ""])
    print_table([f"{arguments.trials:,} trials", "seconds", "times ours", "peak memory"], rows)


if __name__ == "__main__":
    main()
