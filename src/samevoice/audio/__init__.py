"""Decode, resample and find speech."""

from samevoice.audio.decode import Audio, Source, decode
from samevoice.audio.gateway import AudioLike, as_audio, read_speech, stream_speech
from samevoice.audio.speech import FRAME, RATE, Speech

__all__ = [
    "FRAME",
    "RATE",
    "Audio",
    "AudioLike",
    "Source",
    "Speech",
    "as_audio",
    "decode",
    "read_speech",
    "stream_speech",
]
