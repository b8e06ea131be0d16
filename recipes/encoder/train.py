"""Train the encoder of `builtin`, by distilling CAM++.

    python -m recipes.encoder.train corpora/background/manifest.csv corpora/sounds DEBIAN WORK

The arguments are those of recipes.speech_detector.train, and the two can share WORK. It gets the teacher's
lessons, a checkpoint from which a second run resumes, and builtin-encoder.onnx. It needs `campplus`.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy, mse_loss, normalize

from recipes.encoder.examples import Examples
from recipes.encoder.export import exported
from recipes.encoder.lessons import Lesson, lessons
from recipes.encoder.network import SmallEncoder
from recipes.encoder.speakers import background_speakers, packaged_speakers
from recipes.encoder.targets import Targets
from recipes.material.layers import Trainer
from recipes.material.pools import Pool, from_arguments
from samevoice import parallel

CASTS, STEPS = 5, 12_500
# Samples in a crop, crops in a batch, and the share of the steps by which the stage ends.
_STAGES = (5 * 2**13, 80, 0.9), (2**16, 50, 1)
_SHORT_STEPS = 30  # a second window, about as short as those in which voices are told apart
_AHEAD = 20  # batches that are made at once, on all cores
_SHARPNESS = 16
_IMITATION_WEIGHT = 40
_SAVE_STEPS = 250
_MEASURED_BATCHES = 5  # on which the ranges of the bytes are measured


def train(taught: list[Lesson], pools: dict[str, Pool], work: Path, steps: int) -> None:
    torch.manual_seed(0)
    network, targets, losses = SmallEncoder(), Targets.of(taught), []
    trainer = Trainer(network, work / "builtin-encoder.pt", steps, rate=1e-2, decay=0.05, hold=0.1, power=1.1)
    # Compiling takes a minute for each shape, which only the first stage repays.
    for student, (length, size, share) in zip((torch.compile(network), network), _STAGES, strict=True):
        examples = Examples(taught, pools, length, trainer.step)
        batches = _batches(examples, taught, targets.chances, size, trainer.step)
        windows = (torch.arange(examples.steps) < torch.tensor([[examples.steps], [_SHORT_STEPS]])).float()
        while trainer.step < share * steps:
            rows, energies, activations = next(batches)
            with torch.autocast("cpu", torch.bfloat16):
                embeddings, imitated = student(energies, windows)
            loss = _losses(normalize(embeddings.float(), dim=2), imitated, targets, rows, activations)
            trainer.learn(loss @ torch.tensor([1.0, 1.0, _IMITATION_WEIGHT]))
            losses.append(loss.tolist())
            if trainer.step % _SAVE_STEPS == 0:
                trainer.save()
                print(trainer.step, np.mean(losses[-_SAVE_STEPS:], axis=0), time.strftime("%X"), flush=True)
    trainer.save()
    heard = torch.cat([next(batches)[1] for _ in range(_MEASURED_BATCHES)])
    (work / "builtin-encoder.onnx").write_bytes(exported(network.eval(), heard))


def _batches(
    examples: Examples, taught: list[Lesson], chances: np.ndarray, size: int, seed: int
) -> Iterator[tuple[torch.Tensor, ...]]:
    """The numbers of some lessons, the energies of a crop of each, and the teacher's activations."""

    def batch(rng: np.random.Generator) -> tuple[torch.Tensor, ...]:
        rows = rng.choice(len(taught), size, p=chances)
        energies, activations = zip(*(examples.draw(taught[row], rng) for row in rows), strict=True)
        return tuple(torch.from_numpy(np.array(one)) for one in (rows, energies, activations))

    rng = np.random.default_rng(seed)
    while True:
        yield from list(parallel.run(batch, rng.spawn(_AHEAD)))


def _losses(
    embeddings: torch.Tensor,
    imitated: torch.Tensor,
    targets: Targets,
    rows: torch.Tensor,
    activations: torch.Tensor,
) -> torch.Tensor:
    """The student should point where the teacher does, find the same voices alike, and follow every step."""
    wholes = targets.wholes[rows]
    found, wanted = (
        (_SHARPNESS * one.bfloat16() @ targets.voices.T).float() for one in (embeddings[:, 0], wholes)
    )
    distance = 1 - (embeddings * wholes[:, None]).sum(dim=2).mean()
    divergence = cross_entropy(found, wanted.softmax(dim=1))
    return torch.stack([distance, divergence, mse_loss(imitated.float(), targets.of_steps(activations))])


if __name__ == "__main__":
    given, material = from_arguments(__doc__, steps=STEPS)
    speakers = background_speakers(given.background) + packaged_speakers(given.debian)
    train(lessons(given.work / "lessons", speakers, CASTS), material, given.work, given.steps)
