"""Tells by their names and first bytes which files are recordings, and which hold raw samples."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from samevoice.audio.source import Audio, check_layout
from samevoice.errors import AudioError

# Only containers that hold their own sound: playlists and concat lists open other files and addresses.
CONTAINERS = (
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,dss,eac3,flac,flv,gsm,ircam,matroska,mov,"
    "mp3,mpeg,mpegts,mxf,nistsphere,ogg,qcp,rm,shn,sox,tta,voc,w64,wav,wv"
)
_CONTAINER_SUFFIX = re.compile(
    r"\.(3g[2p]|aac|aif[cf]?|amr|ape|asf|au|avi|awb|caf|dss|e?ac3|flac|flv|m2?ts|m4[abv]|mk[av]|mov|mp[234]"
    r"|mpe?g|mxf|og[agv]|opus|qcp|rm|shn|sph|spx|ts|tta|voc|w64|wav|web[am]|wm[av]|wv)"
)
_HEADER = re.compile(
    rb"(RIF[FX]|RF64)....WAVE|FORM....AIF|....ftyp|OggS|fLaC|caff|\.snd|NIST_1A|#!AMR"
    rb"|ID3[\x02-\x04]\x00|\x1aE\xdf\xa3",
    re.DOTALL,
)

# FFmpeg's name for each coding of raw samples, and the rate that its standard gives it, if any.
CODINGS: dict[str, int | None] = {
    "mulaw": 8000,
    "alaw": 8000,
    "gsm": 8000,
    "g722": 16000,
    "g729": 8000,
    **dict.fromkeys(["u8", "s8", "s16le", "s16be", "s24le", "s24be", "s32le", "s32be", "f32le", "f64le"]),
}
# The suffixes of Asterisk and SoX.
_RAW_SUFFIXES: dict[str, tuple[str, int | None]] = {
    **dict.fromkeys([".ul", ".ulaw", ".ulw", ".mu", ".mulaw"], ("mulaw", None)),
    **dict.fromkeys([".al", ".alaw", ".alw"], ("alaw", None)),
    **{f".{coding}": (coding, None) for coding in ("gsm", "g722", "g729")},
    **{f".sln{rate // 1000}": ("s16le", rate) for rate in (12000, 16000, 24000, 32000, 44100, 48000, 96000)},
    ".sln192": ("s16le", 192000),
    ".sln": ("s16le", 8000),
}
# Asterisk's .pcm is µ-law and everybody else's is linear, at any rate.
_VAGUE_SUFFIXES = (".pcm", ".raw")


def audio_files(root: Path, coding: str | None = None) -> Iterator[Path]:
    """The recordings in and below a folder, relative to it, by name. Hidden ones are left out."""
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True, onerror=_fail):
        # Corpora are often assembled from links, and a link may lead back up.
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and _is_recording(name, coding):
                yield Path(folder, name).relative_to(root)


def _fail(error: OSError) -> None:
    raise AudioError(str(error.filename), str(error.strerror).lower())


def _is_recording(name: str, coding: str | None = None) -> bool:
    """Whether a file in a folder is named like a recording that can be read."""
    suffix = PurePath(name).suffix.lower()
    if suffix in _VAGUE_SUFFIXES:
        return coding is not None
    return suffix in _RAW_SUFFIXES or bool(_CONTAINER_SUFFIX.fullmatch(suffix))


def raw_format(audio: Audio, head: bytes) -> tuple[str, int] | None:
    """The coding and rate of a file that starts with `head`, or None if it describes itself."""
    if audio.coding is not None and audio.coding not in CODINGS:
        raise AudioError(
            audio.name, f"no coding is called {audio.coding!r}; choose from {', '.join(CODINGS)}"
        )
    suffix = _suffix(audio)
    # Raw samples are often saved as .wav, but an .mp3 among raw files is an MP3, which has no fixed header.
    if _HEADER.match(head) or (suffix != ".wav" and _CONTAINER_SUFFIX.fullmatch(suffix)):
        return None
    implied_coding, implied_rate = _RAW_SUFFIXES.get(suffix, (None, None))
    coding = audio.coding or implied_coding
    if coding is None:
        return None
    rate = audio.rate if audio.rate is not None else implied_rate or CODINGS[coding]
    if rate is None:
        raise AudioError(audio.name, f"raw {coding} samples need their rate, such as --rate 16000")
    check_layout(audio, rate, 1)
    return coding, int(rate)


def may_be_raw(audio: Audio) -> bool:
    return audio.rate is not None or _suffix(audio) in _VAGUE_SUFFIXES


def _suffix(audio: Audio) -> str:
    """A label stands in for the name only of a source that has no suffix of its own."""
    return (PurePath(Audio(audio.source).name).suffix or PurePath(audio.name).suffix).lower()
