"""The five systems of the bilingual paper."""

import json
import pickle
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import toy_languages as toy
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture
from tiny_corpora import write_tiny_corpora

from samevoice.audio import read_speech
from samevoice.audio.speech import Speech, to_pcm
from samevoice.errors import ModelError
from samevoice.language.phones import STRENGTHS, PhoneAnalyser
from samevoice.language.recogniser import shipped
from samevoice.systems.base import Enrolled, Options
from samevoice.systems.gmm import Gmm, Multistyle
from samevoice.systems.language_fusion import LanguageFusion
from samevoice.systems.lid_norm import LidNorm
from samevoice.systems.pr_norm import PrNorm

NAMES = ["gmm", "multistyle", "fusion", "lid-norm", "pr-norm"]
SPEAKERS = 12
BOTH = ("eo", "ia")


@pytest.fixture(scope="module")
def systems(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    trained = {
        one.name: one.train(toy.background(folder), Options())
        for one in (Gmm, Multistyle, LanguageFusion, LidNorm)
    }
    fusion = replace(trained["fusion"], strengths=STRENGTHS)
    return trained | {"pr-norm": PrNorm(**vars(fusion), analyser=PhoneAnalyser(toy.recognisers(folder)))}


def enrol(system, speaker, *languages, words=8):
    spoken = [toy.say(speaker, language, "enrol", words)[0] for language in languages]
    return system.voiceprint(list(map(Enrolled, map(system.represent, spoken), languages)))


def hear(system, speaker, language, take=0, words=3):
    return system.represent(toy.say(speaker, language, take, words)[0])


@cache
def trials(system, enrolled, tested, takes):
    voiceprints = [enrol(system, speaker, *enrolled) for speaker in range(SPEAKERS)]
    said = [(speaker, language, take) for speaker in range(SPEAKERS) for language in tested for take in takes]
    return [hear(system, *one) for one in said], voiceprints, np.array([one[0] for one in said])


def accuracy(system, enrolled, tested, **changes):
    tests, voiceprints, truth = trials(system, enrolled, tested, range(8 // len(tested)))
    system = replace(system, **changes)
    return np.mean(system.score(tests, system.stack(voiceprints)).argmax(axis=1) == truth)


def test_averaged_logs_need_normalising_under_a_planted_language_shift_and_sums_do_not(systems):
    errors = {name: 1 - accuracy(systems[name], BOTH, BOTH, reading="logs") for name in NAMES[2:]}
    assert errors["fusion"] > 0.05
    assert errors["lid-norm"] < errors["fusion"] / 2
    assert errors["pr-norm"] < errors["fusion"] / 2
    for reading in ("written", "segment"):
        assert 1 - accuracy(systems["fusion"], BOTH, BOTH, reading=reading) < errors["fusion"] / 2


def test_with_one_enrolled_language_only_pr_norm_helps(systems):
    crossed = ("eo",), ("ia",)
    baseline = accuracy(systems["fusion"], *crossed)
    assert accuracy(systems["lid-norm"], *crossed) == baseline
    assert accuracy(systems["pr-norm"], *crossed) > baseline + 0.1


def test_phones_unseen_at_enrolment_are_weighed_down(systems):
    system = systems["pr-norm"]
    known = {phone for word in toy.say(0, "eo", "enrol", 1)[1] for phone in word}
    speech = toy.say(0, "eo", 0, words=20)[0]
    speaker, test = system.stack([enrol(system, 0, "eo", words=1)]), system.represent(speech)
    unseen = system._distances(test, speaker)["unseen"][:, 0]
    phones = np.array([*toy.PHONES["eo"], "pause"])[test["phones"][:, 0]]
    assert unseen[~np.isin(phones, list(known))].mean() > unseen[np.isin(phones, list(known))].mean() + 0.2
    off, on = (replace(system, strengths={"unseen": one}).score([test], speaker)[0, 0] for one in (0, 2))
    assert on > off


def mean_log_likelihood(frames, weights, means, variances):
    mixture = GaussianMixture(len(weights), covariance_type="diag")
    mixture.weights_, mixture.means_, mixture.precisions_cholesky_ = weights, means, variances**-0.5
    return mixture.score(frames.astype(np.float64))


def test_scores_follow_the_formulas(systems):
    gmm, lid_norm = systems["gmm"], systems["lid-norm"]
    test = hear(lid_norm, 0, "eo", words=30)
    centre = np.average(gmm.background.means, axis=0, weights=gmm.background.weights)
    background = mean_log_likelihood(
        test["frames"] - test["frames"].mean(axis=0) + centre, **gmm.background.arrays()
    )
    alone = [enrol(gmm, 1, language, words=20) for language in ("eo", "ia")]
    assert alone[0]["means"].shape == (32, 19)

    def fits_of(frames):
        return [mean_log_likelihood(frames, one["weights"], one["means"], one["variances"]) for one in alone]

    ratios = np.array(fits_of(test["frames"])) - background

    def score(system):
        bent = system.score([test], system.stack([enrol(system, 1, "eo", "ia", words=20)]))[0, 0]
        return bent - 1 / (4 * bent)

    assert score(gmm) == pytest.approx(ratios.max(), abs=1e-3)
    frames, biased = len(test["frames"]), replace(systems["fusion"], biases={"ia": np.log(3)})
    for system, weights in [
        (systems["fusion"], [0.5, 0.5]),
        (biased, [0.25, 0.75]),
        (lid_norm, test["posteriors"]),
    ]:
        assert score(replace(system, reading="logs")) == pytest.approx(ratios @ weights, abs=1e-3)
        summed = logsumexp(frames * ratios, b=weights) / frames
        assert score(replace(system, reading="written")) == pytest.approx(summed, abs=1e-3)
        segments = np.split(test["frames"], test["lengths"].cumsum()[:-1])
        sums = [logsumexp(len(one) * np.array(fits_of(one)), b=weights) for one in segments]
        assert score(system) == pytest.approx(sum(sums) / frames - background, abs=1e-3)

    # The test is in the first language, so only its label can make the second count.
    test = lid_norm.labelled(test, ["ia"], [1])
    for reading in ("written", "segment", "logs"):
        assert score(replace(lid_norm, reading=reading)) == pytest.approx(ratios[1], abs=1e-3)


@pytest.mark.parametrize("name", ["gmm", "pr-norm"])
def test_a_shared_channel_does_not_make_a_stranger_match(systems, name):
    system = systems[name]

    def by_telephone(speaker, take):
        speech = toy.say(speaker, "eo", take, 20)[0]
        spectrum = np.fft.rfft(speech.samples)
        spectrum[len(spectrum) // 2 :] = 0
        return system.represent(replace(speech, pcm=to_pcm(np.fft.irfft(spectrum))))

    called = system.stack([system.voiceprint([Enrolled(by_telephone(0, "enrol"), "eo")])])
    member = system.score([hear(system, 0, "eo", words=20)], system.stack([enrol(system, 0, "eo", words=20)]))
    assert system.score([by_telephone(one, 0) for one in (1, 2, 3)], called).max() < member[0, 0]


def test_multistyle_pools_the_languages(systems):
    assert enrol(systems["multistyle"], 0, "eo", "ia")["sizes"].shape == (1,)
    assert enrol(systems["gmm"], 0, "eo", "ia")["sizes"].shape == (2,)


def test_tuning_favours_the_language_of_the_development_tokens(systems):
    fusion = replace(systems["fusion"], reading="logs")
    tuned = fusion.tuned(*trials(fusion, BOTH, ("ia",), range(10, 13)))
    assert tuned.biases["ia"] > tuned.biases["eo"] + 1
    assert accuracy(fusion, BOTH, ("ia",), biases=tuned.biases) > accuracy(fusion, BOTH, ("ia",)) + 0.05
    assert fusion.biases == {}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("label", [None, "kn"])
def test_enrolments_need_no_known_language(systems, name, label):
    system = systems[name]
    voiceprints = [
        system.voiceprint([Enrolled(hear(system, one, "eo", "enrol", 20), label)]) for one in range(3)
    ]
    scores = system.score([hear(system, one, "eo", words=12) for one in range(3)], system.stack(voiceprints))
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["lid-norm", "pr-norm"])
def test_an_unknown_label_gives_way_to_the_language_heard(systems, name):
    system = systems[name]
    profile = system.voiceprint([Enrolled(hear(system, 0, "ia", words=8), "kn")])["traits.profile"]
    assert profile[0, 1] > 0.9


@pytest.mark.parametrize("name", NAMES)
def test_a_score_depends_on_its_own_pair_and_survives_storage(systems, name):
    system = systems[name]
    tests = [hear(system, 0, "eo"), hear(system, 1, "ia")]
    voiceprints = [enrol(system, 0, "eo", "ia"), enrol(system, 1, "ia", words=1), enrol(system, 2, "eo")]
    system = system.tuned(tests, voiceprints, np.array([0, 1]))
    scores = system.score(tests, system.stack(voiceprints))
    assert np.isfinite(scores).all()

    settings, arrays = system.state()
    again = pickle.loads(pickle.dumps(type(system).from_state(json.loads(json.dumps(settings)), arrays)))
    for column, voiceprint in enumerate(voiceprints):
        alone = again.score([hear(again, 1, "ia")], again.stack([voiceprint]))
        assert alone[0, 0] == pytest.approx(scores[1, column], rel=1e-4, abs=1e-4)


def test_lid_norm_names_the_language(systems):
    system = systems["lid-norm"]
    assert [system.language(hear(system, 0, one, words=6)) for one in ("eo", "ia")] == list(BOTH)


def test_shared_phones_weigh_more_and_more_evenly(systems):
    segments = systems["pr-norm"].explain(toy.say(0, "ia", 0, words=20)[0])
    shared, own = (
        np.mean([[one.weights["eo"], one.weights["ia"]] for one in segments if one.phone in phones], axis=0)
        for phones in ("aius", "yæxl")
    )
    assert shared.sum() > own.sum()
    assert shared[0] > 2 * own[0]
    assert own[1] > 2 * own[0]
    assert (
        np.median([one.weights["eo"] / one.weights["ia"] for one in segments if one.phone in "aius"]) > 0.95
    )


def switching(speaker):
    parts = [toy.say(speaker, language, 0, words=8)[0] for language in BOTH]
    return Speech.join(parts), parts[0].duration


def test_the_phones_follow_a_change_of_language(systems):
    speech, change = switching(0)
    segments = systems["pr-norm"].explain(speech)
    assert np.mean([one.language == BOTH[one.start > change] for one in segments]) > 0.9


def test_true_languages_name_the_phones(systems):
    system = systems["pr-norm"]
    test, speaker = system.represent(switching(0)[0]), system.stack([enrol(system, 0, *BOTH)])
    # Labels the wrong way round show that they, and not the sound, decide.
    distances = system._distances(system.labelled(test, ["ia", "eo"], [1, 3]), speaker)["linguistic"]
    place = test["lengths"].cumsum() / test["lengths"].sum()
    assert (distances[place < 0.24].max(axis=0) > 0).tolist() == [True, False]
    assert (distances[place > 0.27].max(axis=0) > 0).tolist() == [False, True]


def test_the_recogniser_of_a_language_that_the_speaker_lacks_changes_nothing(systems, examples):
    three = replace(systems["pr-norm"], analyser=PhoneAnalyser.shipped())
    speech = [
        read_speech(examples / "allison" / f"{name}.opus").cut(0, 3)
        for name in ("en-test1", "es-test1", "es-test2")
    ]

    def score(system):
        voiceprint = system.voiceprint(list(map(Enrolled, map(system.represent, speech), ["en", "es"])))
        return system.score([system.represent(speech[2])], system.stack([voiceprint]))[0, 0]

    two = three.limited_to(["en", "es", "fr"])
    assert two.analyser.recognisers == {"en": shipped("en"), "es": shipped("es")}
    assert score(three) == pytest.approx(score(two), rel=1e-4)
    three, two = (replace(one, enrolled_recognisers=False) for one in (three, two))
    assert score(three) != pytest.approx(score(two), rel=1e-4)


def test_training_takes_the_options_and_refuses_bad_ones(tmp_path_factory):
    background = [replace(one, text=None) for one in toy.background(tmp_path_factory.getbasetemp())]
    system = PrNorm.train(background, Options(smoothing=0, reading="written", distances=("unseen",)))
    assert (system.smoothing, system.reading, list(system.strengths)) == (0, "written", ["unseen"])
    for bad in [{"smoothing": -1}, {"smoothing": np.nan}, {"reading": "sum"}, {"distances": ("far",)}]:
        with pytest.raises(ModelError, match=r"must lie|choose from"):
            PrNorm.train(background, Options(**bad))


@pytest.mark.parametrize("name", ["lid-norm", "pr-norm"])
def test_train_enrol_and_identify_from_the_command_line(samevoice, shared, examples, tmp_path, name):
    """On real speech, since the detector takes much of the toy languages for noise."""
    if name == "pr-norm" and not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    _, background = write_tiny_corpora(shared, tmp_path / "corpora")
    model, gallery = tmp_path / "model", tmp_path / "gallery"
    trained = samevoice("train", name, "--manifest", background, "--output", model)
    assert trained.status == 0, trained.err

    clips = {"june": "june/fr", "carlo": "carlo/it"}
    for speaker, labels in [("june", ["--language", "fr"]), ("carlo", [])]:
        clip = examples / f"{clips[speaker]}-enrol1.opus"
        enrolled = samevoice("enroll", gallery, "--speaker", speaker, "--model", model, *labels, clip)
        assert enrolled.status == 0, enrolled.err
    found = samevoice(
        "identify", gallery, *(examples / f"{one}-test1.opus" for one in clips.values()), "--json"
    )
    assert [json.loads(line)["candidates"][0]["speaker"] for line in found.out.splitlines()] == list(clips)
