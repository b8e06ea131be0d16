"""What the small encoder learns from: speech at three speeds, and CAM++'s embedding of each whole clip."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
from scipy.ndimage import binary_dilation

from recipes.material.pools import decoded, spoken
from recipes.material.silero import Silero
from recipes.material.speakers import is_kept_out
from samevoice import parallel
from samevoice.audio import FRAME, RATE
from samevoice.audio.speech import FULL_SCALE, to_pcm
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.encoders.pretrained import open_encoder
from samevoice.models.development import by_speaker

SPEEDS = (1, 0.89, 1.12)  # a voice at another speed is another speaker
_LEAST_SECONDS = 1.2


def labelled(path: Path, background: Path) -> dict[str, np.ndarray]:
    """Clips end to end in `pcm`, and their `edges`, `speakers`, `languages` and `embeddings`."""
    if not path.exists():
        speakers = [own for own in by_speaker(read_manifest(background)).values() if not is_kept_out(own)]
        teacher, detector = open_encoder("campplus"), Silero()

        def label(numbered: tuple[int, list[Recording]]) -> list[tuple]:
            return [
                (
                    pcm,
                    numbered[0] * len(SPEEDS) + speed,
                    one.language,
                    teacher.encode(pcm / FULL_SCALE).embedding,
                )
                for one in numbered[1]
                for speed, pcm in _at_speeds(one, detector)
            ]

        rows = (row for own in parallel.run(label, enumerate(speakers)) for row in own)
        pcm, numbers, languages, embeddings = zip(*rows, strict=True)
        edges = np.cumsum([0, *map(len, pcm)])
        np.savez(
            path,
            pcm=np.concatenate(pcm),
            edges=edges,
            speakers=numbers,
            languages=languages,
            embeddings=embeddings,
        )
    return dict(np.load(path))


def _at_speeds(recording: Recording, detector: Silero) -> Iterator[tuple[int, np.ndarray]]:
    for clip in spoken(decoded([recording.path]), detector):
        if clip.speech.sum() * FRAME >= _LEAST_SECONDS * RATE:
            samples = clip.pcm[binary_dilation(clip.speech, iterations=12).repeat(FRAME)].astype(np.float32)
            for number, speed in enumerate(SPEEDS):
                yield number, to_pcm(soxr.resample(samples, round(RATE * speed), RATE))
