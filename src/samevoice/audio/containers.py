"""Opens a file with FFmpeg, and chooses its audio track."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from samevoice.audio.chunks import Chunk, chunks_of
from samevoice.audio.formats import CONTAINERS, may_be_raw, raw_format
from samevoice.audio.ogg import is_ogg, ogg_links
from samevoice.audio.opening import Window, opened
from samevoice.audio.source import MAX_PARTS, Audio, Readable, check_length
from samevoice.audio.timing import Piece, format_of, played, stated_seconds
from samevoice.audio.wav import is_wav, wav_parts
from samevoice.errors import AudioError

log = logging.getLogger("samevoice.audio")

_SHORTENED_SPHERE = re.compile(rb"NIST_1A.*sample_coding \S+ (\S*law,embedded-shorten)", re.DOTALL)


def file_chunks(audio: Audio) -> Iterator[Chunk]:
    try:
        with opened(audio) as file:
            yield from chunks_of(audio, _pieces(audio, file))
    except av.FFmpegError as error:
        advice = "; if it holds raw samples, state their coding and rate" if may_be_raw(audio) else ""
        raise AudioError(audio.name, f"cannot be decoded as audio ({error.strerror}){advice}") from None
    except OSError as error:
        raise AudioError(audio.name, (error.strerror or str(error)).lower()) from None


def _pieces(audio: Audio, file: Window) -> Iterator[Piece]:
    head = file.at(0, 1024)
    if shortened := _SHORTENED_SPHERE.match(head):
        cause = f"is SPHERE coded as {shortened[1].decode('latin-1')}, which FFmpeg cannot decode"
        raise AudioError(audio.name, f"{cause}; convert it with the LDC's tool: sph2pipe -p -f wav IN OUT")
    raw = raw_format(audio, head)
    parts: Iterable[Readable] = (
        wav_parts(file) if is_wav(head) else ogg_links(file) if is_ogg(head) else [file]
    )
    # FFmpeg searches 32 packets of a WAV for compressed sound that is labelled PCM, which takes longer than
    # all the rest of the work. Two are enough to find it.
    options = {"max_probe_packets": "2"} if is_wav(head) else {}
    for number, part in enumerate(parts):
        if number == MAX_PARTS:
            raise AudioError(audio.name, f"is joined from more than the limit of {MAX_PARTS:,} files")
        try:
            container = _open(part, raw[0], sample_rate=str(raw[1])) if raw else _probed(part, **options)
        except av.FFmpegError:
            if number and isinstance(part, Window) and part.offset + part.size == file.size:
                return  # interrupted within the header of its last link
            raise
        with container:
            stream = _track(audio, container, tell=number == 0)
            check_length(audio, stated_seconds(container))
            yield from played(container, stream, file)


def _open(file: Any, kind: str | None, **options: str) -> InputContainer:
    options |= {"format_whitelist": kind or CONTAINERS, "protocol_whitelist": "none"}
    container: InputContainer = av.open(file, "r", kind, options=options, metadata_errors="ignore")
    return container


def _probed(file: Readable, **options: str) -> InputContainer:
    container = _open(file, None, **options)
    if format_of(container) != "aac" or not isinstance(file, Window):
        return container
    # The AAC parser numbers bytes as if none had been skipped, which hides the length of a damaged stretch.
    container.close()
    return _open(file.part(0, file.size), "aac", fflags="+noparse+nofillin")


def _track(audio: Audio, container: InputContainer, tell: bool) -> av.AudioStream:
    tracks = container.streams.audio
    if not tracks:
        raise AudioError(audio.name, "has no audio track")
    # Of equals, `max` takes the first.
    number = audio.track if audio.track is not None else 1 + tracks.index(max(tracks, key=_preference))
    if not 1 <= number <= len(tracks):
        raise AudioError(audio.name, f"has no audio track {number}: it has {len(tracks)}, counted from 1")
    if not _preference(tracks[number - 1])[0]:
        raise AudioError(audio.name, f"audio track {number} is in a coding that FFmpeg cannot decode")
    if tell and audio.track is None and len(tracks) > 1:
        # The names of uploads stay out of the service's log.
        name = repr(audio.name) if isinstance(audio.source, str | os.PathLike) else "the recording"
        log.warning("%s has %d audio tracks; using track %d (see --track)", name, len(tracks), number)
    return tracks[number - 1]


def _preference(track: av.AudioStream) -> tuple[bool, bool]:
    return track.codec_context is not None, bool(track.disposition & Disposition.default)
