"""Decodes a pipe as its bytes arrive, for `LiveTimeline`. All other reading waits for a stream's end."""

import math
from collections.abc import Iterator
from dataclasses import replace
from io import BufferedReader
from itertools import groupby
from types import SimpleNamespace
from typing import Any

import av

from samevoice.audio import Audio
from samevoice.audio.chunks import Chunk, chunks_of
from samevoice.audio.formats import CONTAINERS, raw_format
from samevoice.conversation.live import LiveEvent, LiveTimeline
from samevoice.errors import AudioError
from samevoice.gallery import Gallery
from samevoice.models.loading import ModelLike

# FFmpeg would otherwise read seconds of sound before it gave any.
_AT_ONCE = {"probesize": "2048", "analyzeduration": "1", "max_probe_packets": "1"}


def live_events(
    gallery: Gallery | None, pipe: BufferedReader, audio: Audio, false_accept: float, model: ModelLike
) -> Iterator[LiveEvent]:
    """`audio` names the pipe, and gives its channel and track, and the coding and rate of raw samples."""
    live = LiveTimeline(gallery, false_accept=false_accept, model=model)
    for rate, chunks in groupby(_arriving(pipe, audio), key=lambda chunk: chunk[1]):
        live.rate = rate
        for samples, _ in chunks:
            yield from live.feed(samples)
    yield from live.finish()


def _arriving(pipe: BufferedReader, audio: Audio) -> Iterator[Chunk]:
    if not (head := pipe.peek(16)):
        raise AudioError(audio.name, "is empty")
    coding, rate = raw_format(audio, head) or (None, None)
    options = _AT_ONCE | {"format_whitelist": coding or CONTAINERS, "protocol_whitelist": "none"}
    options |= {"sample_rate": str(rate)} if rate else {"ignore_length": "1"}
    reader: Any = SimpleNamespace(read=pipe.read1)
    try:
        with av.open(reader, "r", coding, options=options, metadata_errors="ignore") as container:
            if len(container.streams.audio) < (track := audio.track or 1):
                raise AudioError(audio.name, f"has no audio track {track}")
            for frame in container.decode(audio=track - 1):
                for samples, own_rate in chunks_of(replace(audio, max_seconds=math.inf), [frame]):
                    if (audio.channel or 1) > samples.shape[1]:
                        raise AudioError(
                            audio.name, f"has no channel {audio.channel}: it has {samples.shape[1]}"
                        )
                    yield samples[:, audio.channel - 1] if audio.channel else samples, own_rate
    except av.FFmpegError as error:
        advice = "send WAV or Ogg, or state the coding and rate of raw samples"
        raise AudioError(
            audio.name, f"cannot be decoded as it arrives ({error.strerror}); {advice}"
        ) from None
