"""Train the speech detector.

    python -m recipes.speech_detector.train corpora/background/manifest.csv corpora/sounds DEBIAN WORK

DEBIAN holds the packages that recipes/material/pools.py names, each unpacked into a folder of its own name.
WORK gets the decoded material, a checkpoint from which a second run resumes, and speech-detector.onnx.
"""

import time
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from recipes.material.layers import Trainer
from recipes.material.pools import Pool, from_arguments
from recipes.speech_detector.network import BINS, Detector
from recipes.speech_detector.scenes import STEPS, Scenes
from samevoice.audio.activity import STEP, network_input

_BATCH_STEPS = 24 * STEPS
_FRESH = 2  # scenes mixed for each batch; the rest of it is drawn from the latest
_KEPT = 12_000
_OVERLAP_WEIGHT = 0.5


def train(material: dict[str, Pool], work: Path, steps: int, kept: int = _KEPT) -> None:
    torch.manual_seed(0)
    trainer = Trainer(
        Detector(), work / "speech-detector.pt", steps, rate=4e-3, decay=0.05, hold=0.4, power=1
    )
    rng, scenes = np.random.default_rng(trainer.step), Scenes(material, trainer.step)
    energies, labels = (
        np.empty((kept, STEPS * STEP, BINS), np.float16),
        np.empty((kept, STEPS, 2), np.float32),
    )
    mixed, losses = 0, []
    while trainer.step < steps:
        for _ in range(_FRESH if mixed else kept // 40 + 1):
            energies[mixed % kept], labels[mixed % kept] = scenes.draw(rng)
            mixed += 1
        # Short crops teach it the ends of a file.
        length = rng.choice([STEPS, STEPS // 2, STEPS // 4, STEPS // 8], p=[0.55, 0.3, 0.1, 0.05])
        rows, first = (
            rng.integers(min(mixed, kept), size=_BATCH_STEPS // length),
            rng.integers(STEPS - length + 1),
        )
        crops = torch.from_numpy(energies[rows, first * STEP : (first + length) * STEP]).float().numpy()
        crops += _tilts(len(rows), BINS, rng)
        with torch.autocast("cpu", torch.bfloat16):
            odds = trainer.network(torch.from_numpy(network_input(crops)))
        wanted = torch.from_numpy(labels[rows, first : first + length])
        loss = binary_cross_entropy_with_logits(odds.float(), wanted, reduction="none").mean(dim=(0, 1))
        trainer.learn(loss[0] + _OVERLAP_WEIGHT * loss[1])
        losses.append(loss.detach().numpy())
        if trainer.step % 500 == 0 or trainer.step == steps:
            trainer.save()
            (work / "speech-detector.onnx").write_bytes(trainer.network.onnx())
            print(trainer.step, np.mean(losses[-500:], axis=0), f"{time.process_time():.0f} s", flush=True)


def _tilts(count: int, bins: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth curves to add to log energies, so that an example that is used again is never quite the same."""
    cosines = np.cos(np.outer(np.arange(1, 5), np.linspace(0, np.pi, bins)))
    return (rng.normal(0, 0.3, (count, 1, 4)) @ cosines).astype(np.float32)


if __name__ == "__main__":
    given, material = from_arguments(__doc__, steps=12_000)
    train(material, given.work, given.steps)
