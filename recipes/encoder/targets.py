"""What the small encoder learns from: speech at several speeds, and CAM++'s embedding of each whole clip."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soxr
from scipy.ndimage import binary_dilation

from recipes.material.pools import Clip, decoded, spoken
from recipes.material.silero import Silero
from recipes.material.speakers import is_kept_out
from samevoice import parallel
from samevoice.audio import FRAME, RATE
from samevoice.audio.speech import FULL_SCALE, to_pcm
from samevoice.corpus.manifests import read_manifest
from samevoice.encoders.pretrained import open_encoder
from samevoice.models.development import by_speaker

SPEEDS = (1, 0.89, 1.12)  # a voice at another speed is another speaker
# The background is all from homes, so without these every voice from a studio would sound like every other.
# They are Debian packages of words and acted speech. The groups of each pattern name a voice.
STUDIO = {
    "tuxpaint-stamps-default": r"_desc(\w*)\.ogg$",
    "ktuberling-data": r"/sounds/([^/]+)/[^/]+\.(?:ogg|wav|opus)$",
    "klettres-data": r"/klettres/([^/]+)/(\w+)/[^/]+\.ogg$",
    "hedgewars-data": r"/voices/([^/S][^/]*)/[^/]+\.ogg$",
    "fillets-ng-data-cs": r"/(\w+)/cs/\w+-([^mv-]+)-[^/]+\.ogg$|-([mv])-[^/]+\.ogg$",
    "fillets-ng-data-nl": r"-([mv])-[^/]+\.ogg$",
}
STUDIO_SPEEDS = (*SPEEDS, 0.8, 1.22)
_STUDIO_FILES, _STUDIO_CLIP_FILES = 40, 6  # of a voice, and joined into each of its clips
_LEAST_SECONDS = 1.2


def labelled(path: Path, background: Path, debian: Path) -> dict[str, np.ndarray]:
    """Clips end to end in `pcm`, and their `edges`, `speakers` and `embeddings`."""
    if not path.exists():
        speakers = by_speaker(read_manifest(background)).values()
        voices = [([[one.path] for one in own], SPEEDS) for own in speakers if not is_kept_out(own)]
        np.savez(path, **taught([*voices, *((clips, STUDIO_SPEEDS) for clips in studio_voices(debian))]))
    return dict(np.load(path))


def taught(voices: Iterable[tuple[list[list[Path]], tuple[float, ...]]]) -> dict[str, np.ndarray]:
    """Each voice is the files of each of its clips, and its speeds."""
    teacher, detector = open_encoder("campplus"), Silero()

    def label(numbered: tuple[int, tuple]) -> list[tuple]:
        number, (clips, speeds) = numbered
        joined = (np.concatenate([np.zeros(0, np.float32), *decoded(paths)]) for paths in clips)
        return [
            (pcm, number * len(STUDIO_SPEEDS) + speed, teacher.encode(pcm / FULL_SCALE).embedding)
            for clip in spoken(filter(len, joined), detector)
            for speed, pcm in enumerate(_at_speeds(clip, speeds))
        ]

    pcm, speakers, embeddings = zip(
        *(row for own in parallel.run(label, enumerate(voices)) for row in own), strict=True
    )
    edges = np.cumsum([0, *map(len, pcm)])
    return {
        "pcm": np.concatenate(pcm),
        "edges": edges,
        "speakers": np.array(speakers),
        "embeddings": np.array(embeddings),
    }


def studio_voices(debian: Path) -> Iterator[list[list[Path]]]:
    for package, pattern in STUDIO.items():
        voices = defaultdict(list)
        for path in sorted((debian / package).rglob("*")):
            if path.is_file() and (found := re.search(pattern, path.as_posix())):
                voices[found.groups()].append(path)
        for paths in voices.values():
            paths = paths[:: 1 + len(paths) // _STUDIO_FILES]
            count = len(paths) // _STUDIO_CLIP_FILES
            yield [paths[first::count] for first in range(count)]


def _at_speeds(clip: Clip, speeds: tuple[float, ...]) -> Iterator[np.ndarray]:
    if clip.speech.sum() * FRAME >= _LEAST_SECONDS * RATE:
        samples = clip.pcm[binary_dilation(clip.speech, iterations=12).repeat(FRAME)].astype(np.float32)
        yield from (to_pcm(soxr.resample(samples, round(RATE * speed), RATE)) for speed in speeds)
