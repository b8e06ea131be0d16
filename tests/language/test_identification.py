from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import toy_languages as toy

from samevoice.errors import ModelError
from samevoice.language.coverage import main_languages
from samevoice.language.identification import OTHER, LanguageIdentifier
from samevoice.learning.mixture import Mixture


def test_posteriors_do_not_saturate(toy_folder):
    identifier = LanguageIdentifier.train(toy.background(toy_folder), (), 0)
    posteriors = identifier.posteriors(toy.say("unseen", "ia", 0, words=25)[0])
    assert posteriors.sum() == pytest.approx(1)
    assert 0.9 < posteriors[1] < 0.98
    assert identifier.decide(np.array([0.3, 0.7])) is None


def test_small_languages_share_one_model_and_are_not_named(toy_folder):
    scattered = [
        one if one.language == "eo" else replace(one, language=one.speaker)
        for one in toy.background(toy_folder)
    ]
    identifier = LanguageIdentifier.train(scattered, (), 0)
    assert identifier.languages == ["eo", OTHER]
    posteriors = identifier.posteriors(toy.say("unseen", "ia", 0)[0])
    assert posteriors[1] > 0.9
    assert identifier.decide(posteriors) is None


def test_a_lone_language_is_never_named(toy_folder):
    identifier = LanguageIdentifier.train(toy.background(toy_folder), ["eo"], 0)
    assert identifier.decide(identifier.posteriors(toy.say("unseen", "ia", 0)[0])) is None


def test_labels_are_needed(toy_folder):
    with pytest.raises(ModelError, match="language labels"):
        LanguageIdentifier.train([replace(one, language=None) for one in toy.background(toy_folder)], (), 0)


def test_distance_matches_the_closed_form_for_gaussians():
    near, far = (Mixture(np.ones(1), np.full((1, 3), mean), np.full((1, 3), 4.0)) for mean in (0.0, 2.0))
    distances = LanguageIdentifier({"a": near, "b": far, "c": near}, None).distances()
    assert distances == pytest.approx({("a", "b"): 3, ("a", "c"): 0, ("b", "c"): 3}, abs=0.08)


def test_only_languages_with_enough_speech_get_a_model():
    assert main_languages(Counter(en=1000, zh=600, fa=70, es=20)) == ["en", "zh"]
    assert len(main_languages(Counter({str(number): 100 for number in range(57)}))) == 8
