"""Runs a peer on a folder of recordings, and prints its turns and processor time as JSON.

    python benchmarks/diarisation_peers.py sherpa-onnx|senko FOLDER WEIGHTS

WEIGHTS holds the ONNX exports that sherpa-onnx runs: campplus_stock.onnx, and pyannote's segmentation-3.0 as
segmentation.onnx. Each peer runs on one thread, and its loading and first recording are not timed.
"""

import json
import sys
import time
from pathlib import Path

import soundfile


def sherpa_onnx(weights):
    import sherpa_onnx as sherpa

    pyannote = sherpa.OfflineSpeakerSegmentationPyannoteModelConfig(str(weights / "segmentation.onnx"))
    diariser = sherpa.OfflineSpeakerDiarization(
        sherpa.OfflineSpeakerDiarizationConfig(
            segmentation=sherpa.OfflineSpeakerSegmentationModelConfig(pyannote, num_threads=1),
            embedding=sherpa.SpeakerEmbeddingExtractorConfig(str(weights / "campplus_stock.onnx"), 1),
            clustering=sherpa.FastClusteringConfig(threshold=0.5),
        )
    )
    return lambda samples: [
        (turn.start, turn.end, str(turn.speaker)) for turn in diariser.process(samples).sort_by_start_time()
    ]


def senko(_):
    import senko
    import torch

    diariser = senko.Diarizer(device="cpu")
    diariser.logical_cores = 1
    torch.set_num_threads(1)
    return lambda samples: [
        (float(turn["start"]), float(turn["end"]), turn["speaker"])
        for turn in (diariser.diarize_samples(samples) or {}).get("merged_segments", [])
    ]


if __name__ == "__main__":
    diarise = {"sherpa-onnx": sherpa_onnx, "senko": senko}[sys.argv[1]](Path(sys.argv[3]))
    paths = sorted(Path(sys.argv[2]).glob("*.flac"))
    diarise(soundfile.read(paths[0], dtype="float32")[0])
    began = time.process_time()
    turns = {path.stem: diarise(soundfile.read(path, dtype="float32")[0]) for path in paths}
    print(json.dumps({"seconds": time.process_time() - began, "turns": turns}))
