"""The recordings from which training examples are mixed, decoded and labelled once."""

import argparse
import io
import subprocess
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import mido
import numpy as np
from scipy.ndimage import binary_closing, binary_dilation, binary_opening

from recipes.material.silero import Silero
from recipes.material.speakers import TESTING, third_of
from samevoice.audio import FRAME, RATE, Audio, decode
from samevoice.audio.speech import to_pcm
from samevoice.corpus.manifests import read_manifest
from samevoice.errors import AudioError

# Debian packages, each with patterns for its files. docs/training.md credits them.
WORDS = {
    "tuxpaint-stamps-default": "*_desc*",
    "ktuberling-data": "*",
    "klettres-data": "*",
    "hedgewars-data": "*/voices/[!S]*",  # high, childlike voices; not those that sing
}
ACTED = {"fillets-ng-data-cs": "*", "fillets-ng-data-nl": "*"}
MUSIC = {
    "asc-music": "*",
    "colobot-common-sounds": "*/music/*",
    "extremetuxracer-data": "*/music/*",
    "fillets-ng-data": "*/music/*",
    "fretsonfire-songs-muldjord": "*",
    "fretsonfire-songs-sectoid": "*",
    "hedgewars-data": "*/Music/*",
    "lincity-ng-data": "*/music/*",
    "lomiri-sounds": "*/ringtones/*",
    "neverball-common": "*/bgm/*",
    "nexuiz-music": "*",
    "singularity-music": "*",
    "supertux-data": "*/music/*",
    "warzone2100-music": "*",
    "wesnoth-1.16-music": "*",
    "widelands-data": "*/music/*",
}
MIDI = ("openttd-openmsx", "planetblupi-music-midi", "simutrans-data")
EFFECTS = {
    "colobot-common-sounds": "*/sounds/*",
    "lincity-ng-data": "*/sounds/*",
    "lmms-common": "*",
    "lomiri-sounds": "*/notifications/*",
    "megaglest-data": "*",
    "oxygen-sounds": "*",
    "sonic-pi-samples": "*",
    "supertux-data": "*/sounds/*",
    "tuxpaint-stamps-default": "*/[ahnstv]*/*",
    "ufoai-sound": "*",
    "widelands-data": "*/sound/*",
}
# These hold coughs, laughs and animals but no words, so the teacher has no say in them.
WORDLESS = {"scratch": "*/Sounds/[!V]*"}
TEST_FOLD = "5"  # of ESC-10

_SUFFIXES = (".ogg", ".wav", ".flac", ".mp3", ".opus")
_SOLOS = 2 * 128
_MOST_FILES = 1500  # of one package
_MUSIC_SECONDS, _PIECE = 100, 20 * RATE


class Clip(NamedTuple):
    pcm: np.ndarray  # a whole number of frames
    speech: np.ndarray  # (frames,) bool


class Pool:
    """Clips of one kind, end to end in a file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _stored(self) -> dict[str, np.ndarray]:
        return dict(np.load(self._path))

    @staticmethod
    def write(path: Path, clips: Iterable[Clip]) -> None:
        pcm, speech = zip(*clips, strict=True)
        edges = np.cumsum([0, *map(len, speech)])
        np.savez(path, pcm=np.concatenate(pcm), speech=np.concatenate(speech), edges=edges)
        print(f"{path.stem}: {len(pcm)} clips, {edges[-1] * FRAME / RATE / 3600:.2f} hours", flush=True)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        pcm, speech, edges = (self._stored[name] for name in ("pcm", "speech", "edges"))
        first, last = edges[rng.integers(len(edges) - 1) :][:2]
        return pcm[first * FRAME : last * FRAME].astype(np.float32), speech[first:last]


def from_arguments(description: str, steps: int) -> tuple[argparse.Namespace, dict[str, Pool]]:
    """The command line that the training recipes share, and the pools that it names."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("background", "sounds", "debian", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=steps)
    given = parser.parse_args()
    return given, pools(given.work / "pools", given.background, given.sounds, given.debian, Silero())


def pools(folder: Path, background: Path, sounds: Path, debian: Path, teacher: Silero) -> dict[str, Pool]:
    sentences = [one.path for one in read_manifest(background) if third_of(one.speaker) != TESTING]
    everyday = sorted(path for path in sounds.rglob("*.opus") if not path.name.startswith(TEST_FOLD))
    makers = {
        "sentences": lambda: spoken(decoded([*sentences, *packaged(debian, ACTED)]), teacher),
        "words": lambda: spoken(decoded(packaged(debian, WORDS)), None),
        "pauses": lambda: _pauses(decoded(sentences[::2]), teacher),
        "music": lambda: _unspoken(_pieces(decoded(packaged(debian, MUSIC), _MUSIC_SECONDS)), teacher, 1.5),
        "instruments": lambda: _unspoken(_pieces(_rendered(debian)), None),
        "effects": lambda: _unspoken(decoded(packaged(debian, EFFECTS), 30), teacher, 0.2),
        "everyday": lambda: _unspoken(decoded([*everyday, *packaged(debian, WORDLESS)]), None),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in makers.items():
        if not (folder / f"{name}.npz").exists():
            Pool.write(folder / f"{name}.npz", make())
    return {name: Pool(folder / f"{name}.npz") for name in makers}


def packaged(debian: Path, packages: dict[str, str]) -> Iterator[Path | bytes]:
    for package, pattern in packages.items():
        root = debian / package
        found: list[Path | bytes] = [
            path
            for path in sorted(root.rglob("*"))
            if path.suffix.lower() in _SUFFIXES
            and path.is_file()
            and fnmatch(str(path.relative_to(root)), pattern)
            and ("_desc" in pattern or "_desc" not in path.name)
        ]
        for archive in map(zipfile.ZipFile, root.rglob("*.pk3")):
            found += [archive.read(name) for name in archive.namelist() if name.endswith(_SUFFIXES)]
        if not found:
            raise SystemExit(f"{root}: holds no sound; unpack the package there with dpkg -x")
        yield from found[:: 1 + len(found) // _MOST_FILES]


def decoded(sources: Iterable[Path | bytes], seconds: float | None = None) -> Iterator[np.ndarray]:
    for source in sources:
        try:
            samples = np.concatenate(list(decode(Audio(source, end=seconds))))
        except AudioError:
            continue
        if len(samples) >= 5 * FRAME and samples.std() > 0:
            yield samples[: len(samples) // FRAME * FRAME] * (0.9 / np.abs(samples).max())


def _pieces(recordings: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    for samples in recordings:
        yield from (samples[at : at + _PIECE] for at in range(0, len(samples) - RATE, _PIECE))


def spoken(recordings: Iterable[np.ndarray], teacher: Silero | None) -> Iterator[Clip]:
    """The teacher says where the speech is, and its energy says exactly where it starts and ends.

    Single words, which the teacher often misses, are labelled by their energy alone.
    """
    for samples in recordings:
        emphasised = np.diff(samples, prepend=0) + 0.2 * samples
        level = 10 * np.log10((emphasised.reshape(-1, FRAME) ** 2).mean(axis=1) + 1e-12)
        floor, peak = np.quantile(level, [0.05, 0.97])
        speech = level > (peak - 30 if teacher is None else max(peak - 38, min(floor + 7, peak - 15)))
        if teacher is not None:
            speech &= binary_dilation(teacher.frames(samples) > 0.5, iterations=6)
        speech = binary_opening(binary_closing(np.pad(speech, 20), iterations=6), iterations=3)[20:-20]
        if speech.sum() >= (10 if teacher is None else 0.25 * len(speech)):
            yield Clip(to_pcm(samples), speech)


def _pauses(recordings: Iterable[np.ndarray], teacher: Silero) -> Iterator[Clip]:
    """Real room tone, breaths and clicks: what comes before and after a sentence."""
    for samples in recordings:
        near = np.flatnonzero(binary_dilation(teacher.frames(samples) > 0.15, iterations=25))
        if len(near):
            parts = samples[: near[0] * FRAME], samples[(near[-1] + 1) * FRAME :]
            yield from _unspoken((part for part in parts if len(part) >= 0.4 * RATE), None)


def _unspoken(recordings: Iterable[np.ndarray], teacher: Silero | None, most: float = 0) -> Iterator[Clip]:
    """Leave out a clip in which the teacher is sure of more than `most` seconds of speech."""
    for samples in recordings:
        if teacher is not None and (teacher.frames(samples) > 0.9).sum() * FRAME / RATE > most:
            continue
        if samples.std() > 0:
            yield Clip(to_pcm(samples), np.zeros(len(samples) // FRAME, bool))


def _rendered(debian: Path) -> Iterator[np.ndarray]:
    """MIDI tunes, and a solo on every General MIDI instrument: solos are the music most like a voice."""
    (font,) = (debian / "timgm6mb-soundfont").rglob("TimGM6mb.sf2")
    tunes = [path.read_bytes() for package in MIDI for path in sorted((debian / package).rglob("*.mid"))]
    with tempfile.TemporaryDirectory() as folder:
        for tune in [*tunes, *map(_solo, range(_SOLOS))]:
            (path := Path(folder, "tune.mid")).write_bytes(tune)
            command = ["fluidsynth", "-qni", "-R0", "-C0", f"-r{RATE}", "-Traw", "-Os16", "-F-", font, path]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as player:
                stereo = np.frombuffer(player.stdout.read(4 * 40 * RATE), np.int16).reshape(-1, 2)
                player.kill()
            if len(stereo) > RATE:
                yield stereo[: len(stereo) // FRAME * FRAME].mean(axis=1, dtype=np.float32) / 2**15


def _solo(number: int) -> bytes:
    rng = np.random.default_rng(number)
    track = mido.MidiTrack([mido.Message("program_change", program=number % 128)])
    track.append(mido.Message("control_change", control=1, value=int(rng.integers(128))))
    note, pace, ticks = int(rng.integers(42, 76)), rng.uniform(80, 300), 0
    while ticks < 16 * 960:
        note = int(np.clip(note + rng.integers(-4, 5), 36, 88))
        rest, length = int(pace * rng.choice([0, 0, 0, 0.3, 3])), int(pace * rng.choice([1, 1, 2, 4]))
        track.append(mido.Message("note_on", note=note, velocity=int(rng.integers(60, 128)), time=rest))
        for bend in np.linspace(rng.choice([0, 0, -8000, 8000]), 0, 8).astype(int).tolist():
            track.append(mido.Message("pitchwheel", pitch=bend, time=length // 8))
        track.append(mido.Message("note_off", note=note))
        ticks += rest + length
    mido.MidiFile(tracks=[track]).save(file=(file := io.BytesIO()))
    return file.getvalue()
