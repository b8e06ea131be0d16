import numpy as np
import pytest

from samevoice.audio import read_speech
from samevoice.audio.channels import CONDITIONS, degrade
from samevoice.errors import SamevoiceError


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_channel_changes_the_sound_repeatably_and_keeps_its_timing(condition, clean):
    speech = read_speech(clean).cut(0, 3)
    heard = degrade(speech, condition)
    assert len(heard.pcm) == len(speech.pcm)
    assert np.corrcoef(heard.samples, speech.samples)[0, 1] < 0.999
    np.testing.assert_array_equal(heard.pcm, degrade(speech, condition).pcm)
    assert not np.array_equal(heard.pcm, degrade(speech, condition, seed=1).pcm)


def test_a_telephone_is_narrow(clean):
    speech = read_speech(clean).cut(0, 2)
    assert all(3000 < degrade(speech, "telephone", seed).bandwidth <= 4000 for seed in range(10))


def test_an_unknown_condition_lists_the_known_ones(clean):
    with pytest.raises(SamevoiceError, match="clean, telephone"):
        degrade(read_speech(clean), "phone")
