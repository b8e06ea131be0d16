from dataclasses import replace

import editdistance
import numpy as np
import pytest
import toy_languages as toy

from samevoice.errors import ModelError
from samevoice.language.phone_training import recognisers_for
from samevoice.language.recogniser import decode, models_on, phone_frames, recognise, shipped


def phone_error(recogniser, language):
    speech, words, _ = toy.say("unseen", language, 0, words=25)
    path = recognise([recogniser], phone_frames(speech))[0].path
    heard = [recogniser.inventory.phones[one] for one in models_on(path) if one != recogniser.pause]
    return editdistance.eval(heard, [phone for word in words for phone in word]) / 100


@pytest.mark.parametrize("language", ["eo", "ia"], ids=["flat start", "bootstrapped"])
def test_learns_planted_phones_from_transcripts_alone(toy_folder, language):
    assert phone_error(toy.recognisers(toy_folder)[language], language) < 0.15


def test_adaptation_follows_a_change_of_channel(toy_folder):
    recogniser = toy.recognisers(toy_folder)["eo"]
    frames = phone_frames(toy.say("unseen", "eo", 0, words=25)[0]) + np.float32(0.5)
    adapted = recogniser.adapted(frames, decode([recogniser], frames)[0].path)
    before, after = (one.emissions(frames).max(axis=(1, 2)).mean() for one in (recogniser, adapted))
    assert after > before + 3


def test_other_languages_are_trained_and_shipped_ones_reused(espeak, toy_folder):
    # Esperanto is written as it sounds, with ŝ for ʃ.
    background = [replace(one, text=one.text.replace("ʃ", "ŝ")) for one in toy.background(toy_folder)]
    background = [one if one.language == "eo" else replace(one, text=None) for one in background]
    found = recognisers_for(background, ())
    assert list(found) == ["en", "eo", "es", "zh"]
    assert found["en"] is shipped("en")
    assert set(found["eo"].inventory.phones) >= set("aiseoʃm")
    assert phone_error(found["eo"], "eo") < 0.35
    with pytest.raises(ModelError, match="'ia' needs transcripts"):
        recognisers_for(background, ["ia"])


def test_a_main_language_that_espeak_cannot_read_is_left_out_unless_asked_for(espeak, toy_folder):
    background = [replace(one, language="rw") for one in toy.background(toy_folder)[:2]]
    assert list(recognisers_for(background, ())) == ["en", "es", "zh"]
    with pytest.raises(ModelError, match="cannot transcribe"):
        recognisers_for(background, ["rw"])


def test_too_little_text_is_refused(espeak, toy_folder):
    with pytest.raises(ModelError, match="too few"):
        recognisers_for(toy.background(toy_folder)[:1], ["eo"])
