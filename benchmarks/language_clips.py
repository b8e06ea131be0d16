"""Sets of real speech with known languages, which the language identifiers were not fitted on."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from samevoice import Audio, AudioError, Speech, read_manifest, read_speech

Clips = list[tuple[str, Speech]]  # each with its language

CLIPS = 100  # of a set, at most
SENTENCE_SECONDS = 2  # of speech; a shorter prompt is a word or two
_STAMPS = "usr/share/tuxpaint/stamps"


def spoken(language: str, sources: list[Audio], shortest: float = 0, count: int = CLIPS) -> Clips:
    """A random few of those that hold enough speech."""
    clips: Clips = []
    for index in np.random.default_rng(0).permutation(len(sources)):
        with suppress(AudioError):
            if len(clips) < count and (speech := read_speech(sources[index])).seconds >= shortest:
                clips.append((language, speech))
    return clips


def meeting_turns(folder: Path) -> Clips:
    """Every turn of the reference, with whatever is said across it."""
    rows = [line.split() for line in (folder / "reference.rttm").read_text().splitlines()]
    turns = [
        Audio(folder / f"{row[1]}.flac", start=float(row[3]), end=float(row[3]) + float(row[4]))
        for row in rows
    ]
    return spoken("en", turns, count=len(turns))


def meeting_pieces(folder: Path, seconds: float) -> Clips:
    wholes = spoken("en", list(map(Audio, sorted(folder.glob("*.flac")))))
    return [
        ("en", whole.cut(start, start + seconds))
        for _, whole in wholes
        for start in np.arange(0, len(whole.active) / 100 - seconds, seconds)
    ]


def clip_sets(corpora: Path, debian: Path) -> Iterator[tuple[str, Clips]]:
    """`debian` holds the unpacked packages asterisk-core-sounds-*-g722 and tuxpaint-stamps-default."""
    yield "meetings, turns", meeting_turns(corpora / "meetings")
    for seconds in (1, 2, 5):
        yield f"meetings, {seconds} s", meeting_pieces(corpora / "meetings", seconds)
    words = [one for one in read_manifest(corpora / "zh-en/manifest.csv") if one.role == "test"]
    for language in ("zh", "en"):
        yield f"zh-en, {language}", spoken(language, [one.audio for one in words if one.language == language])
    for language in ("en", "es", "fr", "it", "ru"):
        files = sorted(debian.glob(f"**/asterisk/sounds/{language}_*/*.g722"))
        yield f"prompts, {language}", spoken(language, list(map(Audio, files)), SENTENCE_SECONDS)
    for language in ("es", "fr", "ru", "ro", "ca", "el", "bg", "be", "da"):
        files = sorted(debian.glob(f"**/{_STAMPS}/**/*_desc_{language}.ogg"))
        yield f"Tux Paint, {language}", spoken(language, list(map(Audio, files)), 1.5, CLIPS // 2)
