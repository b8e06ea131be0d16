from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from samevoice import ModelError, load_model, read_speech
from samevoice.systems.base import Enrolled, Options
from samevoice.systems.lid_norm import WhisperLidNorm

STORED = Path(__file__).parents[1] / "models/stored/format-1/lid-norm-whisper"


def test_the_mixture_in_the_language_of_the_test_takes_the_weight(with_whisper, examples):
    """The background had no French or Italian. The mixtures are two people's, so their scores differ."""
    system = replace(load_model(STORED).system, biases={}, strengths={"language": 1.0})
    french, italian, test = (
        system.represent(read_speech(examples / f"{clip}.opus"))
        for clip in ("june/fr-enrol1", "carlo/it-enrol1", "june/fr-test1")
    )
    enrolments = [Enrolled(french, "fr")], [Enrolled(italian, "it")]
    voiceprints = list(map(system.voiceprint, [*enrolments, enrolments[0] + enrolments[1]]))
    [[own, other, both]] = system.score([test], system.stack(voiceprints))
    assert system.language(test) == "fr"
    assert np.abs(both - own) < 0.15 * np.abs(own - other)


def test_training_without_the_download_says_so_at_once():
    with pytest.raises(ModelError, match="models pull languages"):
        WhisperLidNorm.train([], Options())
