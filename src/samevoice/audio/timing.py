"""Decodes a track as a player does: with silence wherever sound is late, missing or damaged."""

import math
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer
from av.stream import Discard

from samevoice.audio.opening import Window

Piece = av.AudioFrame | float  # sound, or seconds of silence

# The other formats store no times: FFmpeg makes theirs up by counting packets.
_TIMESTAMPED = {"asf", "avi", "flac", "flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "ogg", "rm"}
# Runs of frames with nothing around them, where only the count of bytes tells how much is lost.
_ELEMENTARY = {"aac", "ac3", "eac3", "mp3"}
# Their clocks start anew at each splice. FFmpeg's own command takes a jump of over 10 s for one.
_SPLICED = {"mpeg", "mpegts"}
_SPLICE_SECONDS = 10.0

_JITTER_SECONDS = 0.1  # browsers stamp packets as they arrive, and silence must not cut into words
_OVERLAP_SECONDS = 1.0  # a clock that goes back by more has been reset
_OVERRUN_SECONDS = 60.0  # a time this far past the stated end is damaged
_MAX_FAILED_READS = 1000  # in a row
_TAGS = (b"ID3", b"TAG", b"APE")


def format_of(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def stated_seconds(container: InputContainer) -> float:
    """The length that a file states, or 0. A WAV header written to a pipe claims the most that it can."""
    believed = format_of(container) not in {"wav", *_SPLICED}
    return container.duration / av.time_base if container.duration and believed else 0.0


def played(container: InputContainer, stream: av.AudioStream, file: Window) -> Iterator[Piece]:
    kind = format_of(container)
    pieces = _decoded(_packets(container, stream), file if kind in _ELEMENTARY else None)
    return _Clock(container, stream).follow(pieces) if kind in _TIMESTAMPED else pieces


def _packets(container: InputContainer, stream: av.AudioStream) -> Iterator["av.Packet[av.AudioStream]"]:
    """A demuxer that fails at a damaged stretch finds its way again if it is asked to go on."""
    for other in container.streams:
        if other is not stream:
            other.discard = Discard.all  # the picture is then not even read
    failures = 0
    while True:
        try:
            for packet in container.demux(stream):
                failures = 0
                yield packet
            return
        except av.FFmpegError:
            if (failures := failures + 1) == _MAX_FAILED_READS:
                raise


def _decoded(packets: Iterable["av.Packet[av.AudioStream]"], elementary: Window | None) -> Iterator[Piece]:
    """A bad packet becomes silence. FFmpeg cannot decode those with which AMR marks a pause, either."""
    failure, failed = None, 0
    good = good_bytes = end = 0  # `end` is the offset after the last good packet
    for packet in packets:
        try:
            frames = packet.decode()
        except av.FFmpegError as error:
            failure, failed = error, failed + 1
            continue
        if not frames:
            continue
        if elementary and (offset := packet.pos) is not None:
            if good and offset > end and elementary.at(end, 3) not in _TAGS:
                # The mean alone is too low after digital silence, whose packets are tiny.
                failed = round((offset - end) / max(good_bytes / good, packet.size / 2))
            good_bytes, end = good_bytes + packet.size, offset + packet.size
        if failed:
            yield failed * _seconds(frames[0])
        good, failed = good + 1, 0
        yield from frames
    if failure and not good:
        raise failure


class _Clock:
    """Keeps the sound in step with its timestamps, which count from the start of the earliest track."""

    def __init__(self, container: InputContainer, stream: av.AudioStream) -> None:
        self._tick = float(stream.time_base or 0)
        self._origin = (container.start_time or 0) / av.time_base
        self._spliced = format_of(container) in _SPLICED
        self._end = (stated_seconds(container) or math.inf) + _OVERRUN_SECONDS
        self._position = 0.0

    def follow(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        held = None  # a frame that is out of step: the next one tells whether its timestamp is damaged
        for piece in pieces:
            if held:
                yield from self._settle(held, piece)
                held = None
            if isinstance(piece, float):
                self._position += piece
            elif abs(self._lag(piece)) > _JITTER_SECONDS:
                held = piece
                continue
            else:
                self._position += _seconds(piece)
            yield piece
        if held:
            yield held

    def _lag(self, frame: av.AudioFrame) -> float:
        pts = frame.pts
        return 0.0 if pts is None else pts * self._tick - self._origin - self._position

    def _settle(self, frame: av.AudioFrame, following: Piece) -> Iterator[Piece]:
        lag = next_lag = self._lag(frame)
        if not isinstance(following, float) and following.pts is not None:
            next_lag = self._lag(following) - _seconds(frame)
        time = self._position + lag
        if lag > 0 and next_lag > lag - _JITTER_SECONDS and time < self._end:
            if self._spliced and self._position and lag > _SPLICE_SECONDS:
                self._origin += lag
            else:
                self._position = time
                yield lag
        elif lag < 0 and abs(next_lag - lag) < _seconds(frame) / 2:
            if lag > -_OVERLAP_SECONDS and time > _JITTER_SECONDS:
                return  # its time has been played
            self._origin += lag
        self._position += _seconds(frame)
        yield frame


def _seconds(frame: av.AudioFrame) -> float:
    return frame.samples / frame.sample_rate
