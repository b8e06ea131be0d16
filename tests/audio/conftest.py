import shutil
import subprocess

import numpy as np
import pytest
import soundfile
from scipy import signal

from samevoice.audio import Audio, as_audio, decode


@pytest.fixture(scope="session")
def voice(examples):
    """Six seconds of real speech at 16 kHz."""
    return np.concatenate(list(decode(Audio(examples / "june/fr-test1.opus", end=6))))


@pytest.fixture(scope="session")
def clean(voice, tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "clean.wav"
    soundfile.write(path, voice, 16000)
    return path


@pytest.fixture
def convert(clean, tmp_path):
    """Write the clean file again with ffmpeg or sox; IN and OUT stand for the two files."""

    def run(name, command):
        if not shutil.which(command.split()[0]):
            pytest.skip(f"{command.split()[0]} is not installed")
        words = [{"IN": clean, "OUT": tmp_path / name}.get(word, word) for word in command.split()]
        subprocess.run(words, check=True, capture_output=True, stdin=subprocess.DEVNULL)
        return tmp_path / name

    return run


@pytest.fixture(scope="session")
def heard():
    """All the samples of a recording."""
    return lambda audio: np.concatenate(list(decode(as_audio(audio))))


@pytest.fixture(scope="session")
def starts(voice, heard):
    """How many seconds late an early and a late second of the voice come in a recording."""

    def find(audio):
        samples = heard(audio).clip(-1, 1)
        return [
            signal.correlate(samples, voice[first : first + 16000], "valid").argmax() / 16000 - first / 16000
            for first in (8000, 72000)
        ]

    return find
