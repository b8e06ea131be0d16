import pytest

from samevoice.audio import read_speech


@pytest.fixture(scope="session")
def voice(examples):
    return read_speech(examples / "allison" / "en-enrol1.opus").samples[: 3 * 16_000]
