"""Decode, resample and find speech."""

from samevoice.audio.decode import decode
from samevoice.audio.detection import SpeechDetector
from samevoice.audio.gateway import AudioLike, as_audio, read_speech, stream_speech
from samevoice.audio.recordings import expand
from samevoice.audio.source import Audio, Source
from samevoice.audio.speech import FRAME, RATE, Speech

__all__ = [
    "FRAME",
    "RATE",
    "Audio",
    "AudioLike",
    "Source",
    "Speech",
    "SpeechDetector",
    "as_audio",
    "decode",
    "expand",
    "read_speech",
    "stream_speech",
]
