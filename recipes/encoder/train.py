"""Train the encoder of `builtin`, by distilling CAM++.

    python -m recipes.encoder.train corpora/background/manifest.csv corpora/sounds DEBIAN WORK

The arguments are those of recipes.speech_detector.train, and the two can share WORK. It gets the teacher's
embeddings, a checkpoint from which a second run resumes, and builtin-encoder.onnx. It needs `campplus`.
"""

import time
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy, normalize

from recipes.encoder.examples import Examples
from recipes.encoder.network import BINS, SmallEncoder
from recipes.encoder.targets import labelled
from recipes.material.layers import Trainer, tilts
from recipes.material.pools import Pool, from_arguments
from samevoice.learning.whitening import unit_length

_BATCH_FRAMES = 96 * 200
_SHORT, _LONG = 200, 400  # frames in a crop; the last steps hear longer ones
_LONG_SHARE = 0.12
_KEPT = 12_000  # examples; half of each batch is new, and the rest is drawn from the latest
_SPEAKER_SHARE = 0.6  # of a target: the rest is the clip's own embedding, which also holds its words
_WHITENING = 0.2  # the power of the covariance by which targets are divided; 0.5 would whiten fully
_SHARPNESS = 16


def train(
    clips: dict[str, np.ndarray], pools: dict[str, Pool], work: Path, steps: int, kept: int = _KEPT
) -> None:
    torch.manual_seed(0)
    trainer = Trainer(
        SmallEncoder(), work / "builtin-encoder.pt", steps, rate=6e-3, decay=0.08, hold=0.262, power=1.7
    )
    targets, voices, chances = _targets(clips)
    # Compiling gains a quarter, and takes a minute for each shape.
    compiled, losses = torch.compile(trainer.network, dynamic=False), []
    for frames, until in (_SHORT, int(steps * (1 - _LONG_SHARE))), (_LONG, steps):
        rng, size = np.random.default_rng(trainer.step), _BATCH_FRAMES // frames
        examples = Examples(clips, pools, 2**15 * frames // _SHORT, trainer.step)
        energies, sources = torch.empty((kept, frames, BINS), dtype=torch.float16), np.empty(kept, int)
        made = 0
        while trainer.step < until:
            fresh = (made + np.arange(size // 2 if made > kept // 4 else size)) % kept
            sources[fresh], made = rng.choice(len(chances), len(fresh), p=chances), made + len(fresh)
            for row in fresh:
                energies[row] = torch.from_numpy(examples.draw(sources[row], rng)[:frames])
            rows = np.r_[fresh, rng.integers(min(made, kept), size=size - len(fresh))]
            crops = energies[rows].float() + torch.from_numpy(tilts(size, BINS, rng))
            if rng.random() < 0.15:  # as short as the windows in which voices are told apart
                crops, rows = crops.view(2 * size, -1, BINS), rows.repeat(2)
            with torch.autocast("cpu", torch.bfloat16):
                student = (compiled if crops.shape[1] == _SHORT else trainer.network)(crops)
            losses.append(_learn(trainer, normalize(student.float()), targets[sources[rows]], voices))
            if trainer.step % 250 == 0 or trainer.step == steps:
                trainer.save()
                (work / "builtin-encoder.onnx").write_bytes(trainer.network.onnx())
                print(
                    trainer.step, np.mean(losses[-250:], axis=0), f"{time.process_time():.0f} s", flush=True
                )


def _learn(
    trainer: Trainer, student: torch.Tensor, teacher: torch.Tensor, voices: torch.Tensor
) -> list[float]:
    """The student should point where the teacher does, and find the same voices alike."""
    found, wanted = (_SHARPNESS * (one.bfloat16() @ voices.T).float() for one in (student, teacher))
    losses = 1 - (student * teacher).sum(dim=1).mean(), cross_entropy(found, wanted.softmax(dim=1))
    trainer.learn(sum(losses))
    return [loss.item() for loss in losses]


def _targets(clips: dict[str, np.ndarray]) -> tuple[torch.Tensor, torch.Tensor, np.ndarray]:
    """A target for each clip, each speaker's mean, and the chance of drawing each clip."""
    _, speakers, counts = np.unique(clips["speakers"], return_inverse=True, return_counts=True)
    own = unit_length(clips["embeddings"])
    variances, directions = np.linalg.eigh(np.cov(own, rowvar=False))
    scales = (variances + 0.1 * variances.mean()) ** -_WHITENING
    own = unit_length((own - own.mean(axis=0)) @ (directions * scales @ directions.T))
    voices = np.zeros((len(counts), own.shape[1]))
    np.add.at(voices, speakers, own)
    voices = unit_length(voices)
    targets = unit_length((1 - _SPEAKER_SHARE) * own + _SPEAKER_SHARE * voices[speakers])
    # Speakers with much speech count for more, but not in proportion.
    chances = np.diff(clips["edges"]) ** 0.7 * counts[speakers] ** -0.3
    return torch.tensor(targets).float(), torch.tensor(voices).bfloat16(), chances / chances.sum()


if __name__ == "__main__":
    given, material = from_arguments(__doc__, steps=10_500)
    train(
        labelled(given.work / "targets.npz", given.background, given.debian),
        material,
        given.work,
        given.steps,
    )
