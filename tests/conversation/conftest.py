import numpy as np
import pytest

from samevoice.audio import RATE, Audio, decode
from samevoice.gallery import Gallery


@pytest.fixture(scope="session")
def carlo_enrolled(examples, tmp_path_factory):
    """A gallery to which the three other voices are strangers."""
    with Gallery(tmp_path_factory.mktemp("conversation") / "gallery.db", "builtin") as gallery:
        gallery.enroll("Carlo", *sorted(examples.glob("carlo/it-enrol*")), language="it")
        yield gallery


@pytest.fixture(scope="session")
def talk(examples):
    """Join (speaker, clip, seconds) turns with no pause. Gives samples, and each (start, end, speaker)."""

    def join(*turns):
        parts = [
            np.concatenate(list(decode(Audio(examples / f"{clip}.opus", start=0.2, end=0.2 + seconds))))
            for _, clip, seconds in turns
        ]
        ends = np.cumsum([len(part) for part in parts]) / RATE
        return np.concatenate(parts), list(zip([0, *ends], ends, [turn[0] for turn in turns], strict=False))

    return join
