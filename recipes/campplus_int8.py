"""Measures the activations of CAM++ on varied speech, for the int8 graph. No weight enters the result.

python -m recipes.campplus_int8 corpora/background/manifest.csv
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy.sparse.linalg import svds

from samevoice.arrays import Array, Arrays
from samevoice.audio import FRAME
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.encoders.campplus import checkpoint, float32, network
from samevoice.encoders.campplus.store import STATISTICS
from samevoice.encoders.front_ends import KaldiFrontEnd
from samevoice.encoders.pretrained import PRETRAINED
from samevoice.errors import AudioError

CHECKPOINT = PRETRAINED["campplus"].download
CLIPS = 400
CONDITIONS = ["clean", "telephone", "clean", "microphone", "room", "clean", "noise", "codec"]
SECONDS = [6, 1, 3, 6, 2]
ROWS = 12  # frames drawn from each clip to measure correlation
# How far to reach beyond the range of 99% of clips. The head is hurt more by coarse steps than by a
# clipped peak, and the dense blocks the other way round.
MARGINS = {"head": 1.0, "local": 1.15, "dense": 1.6}


def calibration_recordings(manifest: Path) -> list[Recording]:
    recordings = read_manifest(manifest)
    return [recordings[index] for index in np.random.default_rng(0).permutation(len(recordings))[:CLIPS]]


def features_of(recording: Recording, number: int) -> Array:
    speech = replace(recording, condition=CONDITIONS[number % len(CONDITIONS)]).speech()
    speech = speech.cut(0, SECONDS[number % len(SECONDS)])
    samples = speech.samples[: len(speech.active) * FRAME]
    if number % 7 == 0:  # pauses of digital silence, as editors and noise gates leave them
        samples = samples * speech.active.repeat(FRAME)
    return KaldiFrontEnd()(samples)


def patches(site: str, tensor: Array, dilations: dict[str, int], rng: Generator) -> Array:
    """Some of what the next kernel sees, (rows, taps x channels), from (channels, [frequency,] time)."""
    x, taps, dilation, rows = tensor.T, (1,), 1, ROWS
    if site == "exit":
        x, taps = x.reshape(len(x), -1), (5,)
    elif x.ndim == 3:
        taps, rows = (3, 3), 8 * ROWS
    elif site in dilations:
        taps, dilation = (3,), dilations[site]
    reach = [size // 2 * dilation for size in taps]
    padded = np.pad(x, [(side, side) for side in [*reach, 0]])
    windows = sliding_window_view(padded, [2 * side + 1 for side in reach], tuple(range(len(taps))))
    drawn = windows[tuple(rng.integers(size, size=rows) for size in x.shape[:-1])][..., ::dilation]
    return np.moveaxis(drawn, 1, -1).reshape(rows, -1)


def range_of(site: str, extremes: Array) -> Array:
    """From each clip's least, mean and greatest value: (clips, 3, channels)."""
    kind = "local" if site.endswith("local") else "dense" if site.startswith("xvector") else "head"
    mean = extremes[:, 1].mean(axis=0)
    bounds = np.array([np.quantile(extremes[:, 0], 0.01, axis=0), np.quantile(extremes[:, 2], 0.99, axis=0)])
    return (mean + MARGINS[kind] * (bounds - mean)).astype(np.float16)


def correlation_of(site: str, rows: Array) -> Arrays:
    mean, deviation = rows.mean(axis=0), rows.std(axis=0)
    standard = (rows - mean) / (deviation * np.float32(np.sqrt(len(rows))) + 1e-9)
    _, strengths, directions = svds(standard, 10 if "tdnnd" in site else 48, tol=0.01, random_state=0)
    return {
        f"{site}.moments": np.array([mean, deviation], np.float16),
        f"{site}.loadings": np.rint(127 * strengths[:, None] * directions).astype(np.int8),
    }


def measure(recordings: list[Recording]) -> Arrays:
    folded = network.fold(checkpoint.read_checkpoint(CHECKPOINT, CHECKPOINT.path))
    dilations = {f"{layer.name}.hidden": block.dilation for block in folded.blocks for layer in block.layers}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(float32.build(folded, with_taps=True), options)
    sites = [output.name for output in session.get_outputs()[2:]]
    unconvolved = (".local", ".skip", ".branch", *(block.name for block in folded.blocks))
    extremes, on, rows = defaultdict(list), defaultdict(list), defaultdict(list)
    rng = np.random.default_rng(0)
    for number, recording in enumerate(recordings):
        try:
            features = features_of(recording, number)
        except AudioError:
            continue
        for site, (tensor,) in zip(sites, session.run(sites, {"features": features[None]}), strict=True):
            values = tensor.reshape(len(tensor), -1)
            if site.endswith(".active"):
                on[site].append((values > 0).mean(axis=1))
            else:
                extremes[site].append([values.min(axis=1), values.mean(axis=1), values.max(axis=1)])
            if not site.endswith(unconvolved):
                rows[site].append(patches(site, tensor, dilations, rng))
    statistics = {f"{site}.range": range_of(site, np.array(values)) for site, values in extremes.items()}
    statistics |= {f"{site}.on": np.mean(values, axis=0).astype(np.float16) for site, values in on.items()}
    for site, drawn in rows.items():
        statistics |= correlation_of(site, np.concatenate(drawn))
    return statistics


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    np.savez_compressed(STATISTICS, **measure(calibration_recordings(parser.parse_args().manifest)))
