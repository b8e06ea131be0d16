import csv
import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import top_k_accuracy_score

from samevoice.audio import RATE
from samevoice.cache import digest
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.errors import ListError, SamevoiceError
from samevoice.evaluation import experiment, metrics
from samevoice.evaluation.bootstrap import Bootstrap
from samevoice.evaluation.experiment import evaluate
from samevoice.evaluation.leaks import AudioIndex
from samevoice.evaluation.measures import Measurer
from samevoice.evaluation.plan import Plan, make_plan
from samevoice.evaluation.protocol import Protocol, Split
from samevoice.evaluation.representing import cached_model
from samevoice.evaluation.scoring import Scored
from samevoice.language.phones import PhoneAnalyser
from samevoice.models.decision import NOBODY
from samevoice.models.loading import load_model
from samevoice.models.model import Model
from samevoice.systems.base import System

QUICK = Protocol(enrol_seconds=6, token_seconds=2, resamples=50)
REFUSED = -99


@dataclass(frozen=True)
class Spectrum(System):
    """Compares mean spectra. It notes what it hears, and refuses to score a test that it was tuned on."""

    name = "spectrum"
    version: float
    heard: list = field(default_factory=list)
    tuned_on: frozenset = frozenset()

    @classmethod
    def train(cls, background, options):
        raise NotImplementedError

    def represent(self, speech):
        self.heard.append(speech)
        frames = speech.samples[: len(speech.pcm) // 512 * 512].reshape(-1, 512)
        return {"spectrum": np.log(np.abs(np.fft.rfft(frames)).mean(axis=0) + 1e-6) * self.version}

    def voiceprint(self, recordings):
        return {"spectrum": np.mean([one.arrays["spectrum"] for one in recordings], axis=0)}

    def stack(self, voiceprints):
        return np.array([one["spectrum"] for one in voiceprints])

    def score(self, tests, voiceprints):
        scores = -np.std(self.stack(tests)[:, None] - voiceprints, axis=2) + 10 * bool(self.tuned_on)
        scores[[digest(one["spectrum"]) in self.tuned_on for one in tests]] = REFUSED
        return scores

    def tuned(self, tests, voiceprints, truth):
        assert np.mean(self.score(tests, self.stack(voiceprints)).argmax(axis=1) == truth) > 0.4
        return replace(self, tuned_on=frozenset(digest(one["spectrum"]) for one in tests))

    def state(self):
        return {}, {}

    @classmethod
    def from_state(cls, settings, arrays):
        raise NotImplementedError


def spectrum(version=1.0):
    return Model("spectrum", Spectrum(version), None)


@pytest.fixture(scope="module")
def corpus(examples):
    return read_manifest(examples)


@pytest.fixture(scope="module")
def bilingual(corpus):
    """The same recordings with no roles, relabelled so that everyone speaks two languages."""
    return [replace(one, role=None, language=["en", "es"][n % 2]) for n, one in enumerate(corpus)]


def test_the_default_splits_share_the_enrolment_time(bilingual):
    plan = make_plan(bilingual, QUICK)
    assert [str(split) for split in plan.enrolments] == ["en", "es", "en+es"]
    for split, enrolments in plan.enrolments.items():
        for tokens in enrolments.values():
            for language, share in split.shares:
                seconds = sum(one.speech().seconds for one in tokens if one.language == language)
                assert seconds == pytest.approx(6 * share, abs=0.5)
    assert {round(token.speech().seconds, 2) for token in plan.tests[:5]} == {2}


def test_a_speaker_who_is_short_of_speech_gets_the_same_under_every_split(corpus):
    listed = [one for one in corpus if one.speaker != corpus[0].speaker and "enrol3" not in one.path.stem]
    short = [
        replace(
            one, language="en" if "1" in one.path.stem else "es", end=4 if "enrol1" in one.path.stem else None
        )
        for one in listed
    ]
    plan = make_plan(short, Protocol(splits=["en", "es", "en+es", "en:25+es:75"]))
    for speaker in plan.speakers:
        seconds = [sum(one.seconds for one in by[speaker]) for by in plan.enrolments.values()]
        assert 2 < seconds[0] <= 4
        assert seconds == pytest.approx([seconds[0]] * 4, abs=0.02)
    assert "to enrol in a language: 3" in plan.notes[0]


def test_mixed_tests_join_one_speakers_languages_and_change_no_other_result(bilingual):
    found, without = (
        evaluate(bilingual, {"tuned": spectrum()}, protocol=replace(QUICK, mixed_tests=one))
        for one in (True, False)
    )
    for token in found.plan.mixed:
        assert len({clip.recording.speaker for clip in token.clips}) == 1
        halves = [sum(clip.seconds for clip in token.clips if clip.language == one) for one in ("en", "es")]
        assert halves == pytest.approx([1, 1])
    rows = found.to_json()["results"]
    mixed = [row for row in rows if row["test"] == "en+es"]
    assert [(row["split"], row["condition"]) for row in mixed] == [
        (one, "mixed-language") for one in ("en", "es", "en+es")
    ]
    assert [row for row in rows if row not in mixed] == without.to_json()["results"]
    summary, plain = found.summaries["tuned"], without.summaries["tuned"]
    assert summary.keys() - plain.keys() == {"accuracy_mixed", "eer_mixed"}
    assert all(summary[name].value == figure.value for name, figure in plain.items())


def test_pooled_figures_take_in_multilingual_enrolment(bilingual):
    found = evaluate(bilingual, models=[spectrum()], protocol=QUICK)
    single = [one.only(~one.mixed) for one in found.scored["spectrum"]]

    def eer(splits):
        sides = (np.concatenate([one.scores[one.target == side] for one in splits]) for side in (True, False))
        return 100 * metrics.eer(*sides)

    assert found.summaries["spectrum"]["eer"].value == pytest.approx(eer(single))
    assert found.summaries["spectrum"]["eer_multi"].value == pytest.approx(eer(single[2:]))


def test_speech_can_be_detected_by_phones(corpus):
    two = [replace(one, end=4) for one in corpus if one.language in ("en", "it") and "1" in one.path.stem]
    ordinary, by_phones = (make_plan(two, Protocol(detector=one)).tests[0] for one in ("network", "phones"))
    expected = PhoneAnalyser.shipped().limited_to(["en"]).detect_speech(ordinary.speech())
    assert by_phones.speech().active.tolist() == expected.active.tolist() != ordinary.speech().active.tolist()


def test_one_person_under_two_names_is_pointed_out(corpus):
    renamed = [
        replace(one, speaker="Alias") if one.path.stem in ("fr-enrol2", "fr-test2") else one for one in corpus
    ]
    (june,) = {one.speaker for one in corpus if one.language == "fr"}
    protocol = replace(QUICK, token_seconds=30)
    assert evaluate(corpus, models=["builtin"], protocol=protocol).same_people == []
    found = evaluate(renamed, models=["builtin"], protocol=protocol)
    assert [one["speakers"] for one in found.to_json()["same_people"]] == [["Alias", june]]
    assert "probably one person" in found.notes[-1]


def test_every_trial_is_written_and_names_stay_text(bilingual, tmp_path):
    named = [replace(one, speaker=f'={one.speaker}, "x"') for one in bilingual]
    found = evaluate(named, models=[spectrum()], protocol=QUICK)
    for _ in range(2):  # an earlier table is replaced
        found.write_scores(tmp_path / "scores.csv")
    with (tmp_path / "scores.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == sum(one.scores.size for one in found.scored["spectrum"])
    assert all(row["speaker"].startswith("'=") for row in rows)
    assert all((row["speaker"] == row["enrolled"]) == (row["target"] == "1") for row in rows)
    for result in found.results:
        own = [row for row in rows if (row["split"], row["test"]) == (result.split, result.test)]
        sides = ([float(row["score"]) for row in own if row["target"] == side] for side in "10")
        assert 100 * metrics.eer(*sides) == pytest.approx(result.figures["eer"].value)
    (tmp_path / "mine.csv").write_text("path,speaker\n")
    with pytest.raises(SamevoiceError, match="would be overwritten"):
        found.write_scores(tmp_path / "mine.csv")


def test_variants_of_a_system_share_only_the_work_that_they_can(corpus):
    stored = load_model(Path(__file__).parents[1] / "models/stored/format-1/fusion")
    sample = corpus[0].speech().cut(0, 1)
    base, reweighed, smoothed, larger, segmented = (
        cached_model(replace(stored, system=replace(stored.system, **changes)), sample, "en")[1:]
        for changes in [
            {},
            {"biases": {"es": 1}},
            {"smoothing": 0},
            {"components": 64},
            {"reading": "segment"},
        ]
    )
    assert [list(np.equal(base, one)) for one in (reweighed, smoothed, larger, segmented)] == [
        [True, True, False],
        [True, False, False],
        [True, False, False],
        [False, False, False],
    ]


def test_scores_are_those_of_the_model(corpus):
    model = load_model("builtin")
    found = evaluate(corpus, models=[model], protocol=replace(QUICK, token_seconds=30))
    enrolments = found.plan.enrolments[Split()].values()
    voiceprints = [
        model.voiceprint([(model.represent(one.speech(), enrolling=True), one.language) for one in e])
        for e in enrolments
    ]
    tests = [model.represent(one.speech()) for one in found.plan.tests]
    (scored,) = found.scored["builtin"]
    scored = scored.only(~scored.mixed)
    assert len(tests) == sum(one.role == "test" for one in corpus)
    assert scored.scores == pytest.approx(model.score(tests, model.batch(voiceprints)), abs=1e-2)
    for half in (0, 1):
        scores = model.score(tests, model.batch(voiceprints[half::2]))
        named = np.where(
            scores.max(axis=1) >= model.threshold(scores.shape[1]), 2 * scores.argmax(axis=1) + half, NOBODY
        )
        assert scored.named[half].tolist() == named.tolist()
    assert found.result("builtin", "first", "es").condition == "cross-lingual"


@pytest.mark.parametrize("listed_development", [False, True])
def test_every_token_is_tested_by_a_system_tuned_on_others(corpus, listed_development):
    if listed_development:
        corpus = [replace(one, role="dev") if one.path.stem.endswith("test1") else one for one in corpus]
    found = evaluate(corpus, {"tuned": spectrum()}, {"ready": spectrum()}, protocol=QUICK)
    (tuned,), (ready,) = found.scored.values()
    assert bool(found.plan.development) == listed_development
    assert len(ready.scores) == len(found.plan.tests + found.plan.mixed)
    assert tuned.scores == pytest.approx(ready.scores + 10, abs=1e-5)


def test_a_second_run_is_cached_but_a_changed_model_is_not(bilingual):
    first, again, changed = spectrum(2.0), spectrum(2.0), spectrum(4.0)
    runs = [evaluate(bilingual, models=[one], protocol=QUICK) for one in (first, again, changed)]
    assert len(again.system.heard) == 1 < len(first.system.heard) == len(changed.system.heard)
    assert runs[0].to_json() == runs[1].to_json()
    assert runs[2].scored["spectrum"][0].scores == pytest.approx(2 * runs[0].scored["spectrum"][0].scores)


def test_a_condition_reaches_the_tests_alone(corpus):
    clean = evaluate(corpus, models=[spectrum(3.0)], protocol=QUICK)
    for condition, changed in [
        ("telephone", lambda speech: speech.bandwidth < 4500),
        (lambda speech: speech.cut(0, 0.7), lambda speech: len(speech.pcm) == 0.7 * RATE),
        (lambda speech: speech.cut(0, 0.8), lambda speech: len(speech.pcm) == 0.8 * RATE),
    ]:
        model = spectrum(3.0)
        evaluate(corpus, models=[model], protocol=replace(QUICK, condition=condition, mixed_tests=False))
        assert [changed(speech) for speech in model.system.heard[1:]] == [True] * len(clean.plan.tests)


def test_without_a_background_no_test_audio_is_trained_on(corpus, monkeypatch):
    trained_on = []
    monkeypatch.setattr(
        experiment, "train_model", lambda _, audio, __: trained_on.extend(audio) or spectrum()
    )
    one_file_each = [replace(one, role=None) for one in corpus if one.path.stem.endswith("enrol1")]
    found = evaluate(one_file_each, ["gmm"], protocol=replace(QUICK, enrol_seconds=3))
    heard = AudioIndex(trained_on)
    assert not any(
        heard.overlapping(clip.as_recording()) for token in found.plan.tests for clip in token.clips
    )
    assert [one.speech().seconds for one in trained_on] == pytest.approx([3] * len(one_file_each), abs=0.4)
    assert any("no background" in note for note in found.notes)
    assert any("one session" in note for note in found.notes)


def test_two_speakers_are_too_few_to_calibrate_on_but_are_still_measured(corpus):
    two = [one for one in corpus if one.language in ("en", "it")]
    found = evaluate(two, ["gmm"], protocol=QUICK)
    assert found.summaries["gmm"]["accuracy"].value > 90
    assert "cllr" not in found.summaries["gmm"]
    assert "not calibrated" in found.notes[-1]


def test_a_background_with_test_speakers_or_audio_is_refused(corpus, tmp_path):
    with pytest.raises(ListError, match=r"shares speakers with the test \(1: Allison Smith\)"):
        evaluate(corpus, ["gmm"], background=corpus[:1])
    copy = Recording(shutil.copy(corpus[3].path, tmp_path / "renamed.opus"), "somebody else", start=1, end=2)
    with pytest.raises(ListError, match=r"renamed\.opus has the same audio as the test's"):
        evaluate(corpus, ["gmm"], background=[copy])


def test_the_same_audio_cannot_be_on_both_sides(corpus, bilingual, tmp_path):
    copy = replace(corpus[0], path=shutil.copy(corpus[0].path, tmp_path / "copy.opus"))
    with pytest.raises(ListError, match=r"copy\.opus \(test\) has the same audio"):
        make_plan([*corpus, replace(copy, role="test")], QUICK)
    plan = make_plan([*bilingual, replace(copy, role=None)], QUICK)
    assert len(plan.tests) == len(make_plan(bilingual, QUICK).tests)
    assert "repeating the audio of another: 1" in plan.notes[0]


def test_what_cannot_be_used_is_reported(corpus, bilingual, tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    plan = make_plan([*corpus, replace(corpus[3], path=tmp_path / "text.wav")], QUICK)
    assert "text.wav: cannot be decoded" in plan.notes[0]
    with pytest.raises(ListError, match="lower --enrol-seconds"):
        make_plan(bilingual, Protocol(enrol_seconds=500))
    with pytest.raises(ListError, match="the split fr needs two speakers"):
        make_plan(corpus, Protocol(splits=["fr"]))


def test_a_corpus_with_no_languages_and_no_calibration(corpus):
    found = evaluate([replace(one, language=None) for one in corpus], models=[spectrum()], protocol=QUICK)
    (row,) = json.loads(json.dumps(found.to_json(), allow_nan=False))["results"]
    assert (row["enrol"], row["test"], row["cllr"], row["language_accuracy"]) == (["und"], "und", None, None)


def test_each_figure_is_taken_from_the_right_trials():
    rng = np.random.default_rng(0)
    speakers, languages = np.arange(6).repeat(20), np.tile(["en", "zh"], 60)
    target, same = speakers[:, None] == np.arange(6), np.tile((languages == "en")[:, None], 6)
    scores = rng.normal(size=(120, 6)) + 2 * target + same
    named = np.where(np.arange(2)[:, None] == speakers % 2, speakers, NOBODY)
    named[:, :12] = [[2], [1]]  # speaker 0 is twice taken for another, twelve times over
    heard = np.where(np.arange(120) < 90, languages, "")
    scored = Scored(Split.even("en"), np.arange(6), speakers, languages, same, scores, named, heard)
    figures = Measurer(Plan([], {}, [], [], [], []), Bootstrap(6, 10, 0), 0.01, True).summary([scored])

    def accuracy(language):
        return 100 * top_k_accuracy_score(speakers[languages == language], scores[languages == language], k=1)

    def eer(targets, impostors):
        return 100 * metrics.eer(scores[target & targets], scores[~target & impostors])

    expected = {
        "accuracy_same": accuracy("en"),
        "accuracy_cross": accuracy("zh"),
        "eer_same": eer(same, same),
        "eer_cross": eer(~same, ~same),
        "eer_hard": eer(~same, same),
        "eer_easy": eer(same, ~same),
        "cllr": metrics.cllr(scores[target], scores[~target]),
        "members_named": 90,
        "strangers_accepted": 10,
        "language_accuracy": 75,
    }
    assert {name: figures[name].value for name in expected} == pytest.approx(expected)
