from dataclasses import replace

import numpy as np
import pytest

from recipes.languages import WHISPER, fit
from samevoice import Speech, read_speech
from samevoice.audio.channels import telephone_band
from samevoice.corpus.languages import language_code
from samevoice.language.whisper.head import Head
from samevoice.language.whisper.identifier import WhisperIdentifier
from samevoice.language.whisper.switches import frame_languages


@pytest.fixture
def said(with_whisper, examples):
    return lambda *clips: Speech.join([read_speech(examples / f"{clip}.opus") for clip in clips])


def test_the_codes_are_the_products_own():
    languages = Head.shipped().languages.tolist()
    assert languages == list(map(language_code, languages))
    assert len(set(languages)) == len(languages) and {"fil", "jv", "yue"} < set(languages)


@pytest.mark.parametrize(
    "clip", ["allison/en-test1", "allison/es-test2", "carlo/it-test1", "ivrvoice/ru-test1", "june/fr-test1"]
)
def test_real_speech_is_named_at_any_level_and_by_telephone(said, clip):
    speech = said(clip)
    heard = speech, replace(speech, pcm=speech.pcm // 20), telephone_band(speech)
    assert {WhisperIdentifier().language(one) for one in heard} == {clip.partition("/")[2][:2]}


def test_what_is_too_short_or_half_and_half_is_not_named(said):
    whisper, english, french = WhisperIdentifier(), said("allison/en-enrol1"), said("june/fr-enrol1")
    assert whisper.language(english.cut(0, 0.6)) is None
    assert whisper.language(Speech.join([english.cut(0, 7), french.cut(0, 7)])) is None
    assert whisper.language(Speech.join([french] * 9)) == "fr"


def test_only_expected_languages_are_named_and_others_are_not_forced(said):
    whisper = WhisperIdentifier(("en", "es"))
    assert [whisper.language(said(one)) for one in ("allison/es-test2", "june/fr-test1")] == ["es", None]


def test_a_change_of_language_within_one_voice_is_found(said):
    english, spanish = said("allison/en-enrol1"), said("allison/es-test2")
    found = frame_languages(WhisperIdentifier(), Speech.join([english, spanish, english]))
    truth = np.repeat(["en", "es", "en"], [len(one.active) for one in (english, spanish, english)])
    assert np.mean(found == truth) > 0.9


@pytest.mark.parametrize("expected", [("en",), ("en", "es"), ("en", "rw"), ("en", "ug"), ("ug",)])
def test_each_expected_language_has_an_equal_prior_even_beside_an_unknown_one(expected):
    whisper = WhisperIdentifier(expected)
    priors = dict(zip(whisper.languages, np.exp(whisper.log_priors), strict=True))
    assert sum(priors.values()) == pytest.approx(1)
    for language in set(expected) - {"ug"}:
        assert priors[language] == pytest.approx(0.95 / len(expected)) and whisper.can_name(language)
    assert not whisper.can_name("fr")


def test_a_language_that_whisper_lacks_is_not_named_unasked():
    certain = np.array(WhisperIdentifier().languages) == "rw"
    assert [WhisperIdentifier(one).decide(certain) for one in [(), ("rw",)]] == [None, "rw"]


def test_the_recipe_learns_planted_cues_and_leaves_unheard_languages_to_whisper():
    rng, languages = np.random.default_rng(0), np.array(["en", "es", "rw"])

    def clips(count):
        truth = np.arange(count) % 3
        cues = rng.normal(size=(count, 8)) + 8 * np.eye(8)[truth]
        logits = rng.normal(size=(count, 99)) + 2 * (np.array(WHISPER) == languages[truth, None])
        return {"language": languages[truth], "cues": cues, "logits": logits}

    head, unseen = fit(clips(3000)), clips(300)
    scores = head.log_likelihoods(unseen["logits"], unseen["cues"], 5)
    heard = np.isin(head.languages, languages)
    assert np.mean(head.languages[heard][scores[:, heard].argmax(axis=1)] == unseen["language"]) > 0.9
    korean = 12.0 * (np.array(WHISPER) == "ko")
    assert head.languages[head.log_likelihoods(korean, np.zeros(8), 5).argmax()] == "ko"
